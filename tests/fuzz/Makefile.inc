EXTRA_DIST += tests/fuzz/fuzz.h tests/fuzz/run tests/fuzz/settings.c tests/fuzz/tuning.c \
	tests/fuzz/words

FUZZ_SECONDS = 10
check-fuzz: libengine.la
	$(srcdir)/tests/fuzz/run $(FUZZ_SECONDS) -I. $(AM_CPPFLAGS) .libs/libengine.a $(HWLOC_LIBS)
