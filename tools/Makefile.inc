bin_PROGRAMS += pgshim-run
pgshim_run_SOURCES = tools/run.c tools/compare.c tools/compare.h \
	tools/program_abi.c tools/program_abi.h
pgshim_run_LDADD = core/error.lo core/settings/file.lo core/settings/settings.lo \
	core/settings/sources.lo core/settings/values.lo
dist_man_MANS += tools/pgshim-run.1

noinst_LTLIBRARIES += tools/libtuning_writer.la
tools_libtuning_writer_la_SOURCES = tools/tuning_writer.c tools/tuning_writer.h

abiexec_PROGRAMS += pgshim-info
pgshim_info_SOURCES = tools/info.c tools/info_gpu.c tools/info_gpu.h
pgshim_info_LDADD = tools/libtuning_writer.la libengine.la
dist_man_MANS += tools/pgshim-info.1

noinst_PROGRAMS += tools/settings-man
tools_settings_man_SOURCES = tools/settings_man.c
tools_settings_man_LDADD = libengine.la

EXTRA_DIST += tools/check-includes
.PHONY: lint
lint:
	$(AM_V_at)$(srcdir)/tools/check-includes

# Builds for several ABIs share a prefix: each has its own directory, $(abiexecdir), and links to
# its commands that end in its name. The plain names belong to the one that was installed first.
EXTRA_DIST += tools/link-abi
LINK_ABI = $(SHELL) $(srcdir)/tools/link-abi $(PGS_ABI) '$(DESTDIR)$(abiexecdir)' \
	'$(DESTDIR)$(bindir)' '$(DESTDIR)$(libdir)'

install-exec-hook:
	$(LINK_ABI) add $(abiexec_PROGRAMS)

uninstall-hook:
	$(LINK_ABI) remove $(abiexec_PROGRAMS)
