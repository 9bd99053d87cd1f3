EXTRA_DIST += tools/kit/bare-root tools/kit/bench tools/kit/bin/mpicc tools/kit/bin/mpiexec \
	tools/kit/bin/mpiexec.openmpi tools/kit/cpus.sh tools/kit/pack tools/kit/parts.sh tools/kit/pin \
	tools/kit/run tools/kit/tests.conf
CLEANFILES += pgshim-kit.tar.gz

.PHONY: kit check-kit
kit: $(RUNNABLE) tests.conf python-package
	$(AM_V_at)rm -rf pgshim-kit && $(MKDIR_P) pgshim-kit/build/lists
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) -s distdir distdir=pgshim-kit/source
	$(AM_V_at)printf '%s\n' $(TESTS) >pgshim-kit/build/lists/TESTS
	+$(AM_V_GEN)$(srcdir)/tools/kit/pack pgshim-kit $(RUNNABLE)

check-kit: kit
	$(srcdir)/tools/kit/bare-root pgshim-kit.tar.gz
