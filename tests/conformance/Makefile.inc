EXTRA_DIST += tests/conformance/fetch.sh tests/conformance/run.py tests/conformance/suites.py \
	tests/conformance/programs.sh tests/conformance/programs/kmeans.py \
	tests/conformance/programs/poisson.py tests/conformance/programs/water.nw \
	tests/conformance/programs/catalog.sh tests/conformance/programs/ratios.py \
	tests/conformance/programs/melt.lammps tests/conformance/programs/water.mdp \
	tests/conformance/programs/water.top tests/conformance/programs/hpccinf.txt \
	tests/conformance/programs/cavity

.PHONY: check-conformance check-programs

# make check-conformance [CONFORMANCE='--lazy coll']
check-conformance: libpgshim.la
	PYTHONDONTWRITEBYTECODE=1 $(srcdir)/tests/conformance/run.py $(CONFORMANCE)

# make check-programs [RUNS='--turns 1 nwchem:6']
check-programs: libpgshim.la
	$(srcdir)/tests/conformance/programs.sh $(RUNS)
