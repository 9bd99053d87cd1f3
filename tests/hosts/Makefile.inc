EXTRA_DIST += tests/hosts/aarch64 tests/hosts/brief.sh tests/hosts/impi.sh tests/hosts/matrix \
	tests/hosts/mpich5.sh tests/hosts/ompi5.c tests/hosts/ompi5.sh \
	tests/hosts/packages tests/hosts/side_by_side.sh tests/hosts/slurm

# make check-hosts [HOSTS='mpich5 impi']
check-hosts:
	$(srcdir)/tests/hosts/matrix $(HOSTS)

check-aarch64:
	$(srcdir)/tests/hosts/aarch64

check-conda check-deb: check-%: dist
	$(srcdir)/tests/hosts/packages $* $(distdir).tar.gz
