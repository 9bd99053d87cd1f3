bin_SCRIPTS += pgshim-report
dist_man_MANS += tools/report/pgshim-report.1
EXTRA_DIST += tools/report/pgshim-report.in tools/report/ruff.toml
CLEANFILES += pgshim-report tools/report/sources

reportdir = $(pkgdatadir)/pgshim_report
dist_report_DATA = tools/report/pgshim_report/__init__.py tools/report/pgshim_report/charts.py \
	tools/report/pgshim_report/command.py tools/report/pgshim_report/comparison.py \
	tools/report/pgshim_report/findings.py tools/report/pgshim_report/markup.py \
	tools/report/pgshim_report/page.py tools/report/pgshim_report/run.py \
	tools/report/pgshim_report/sort.js tools/report/pgshim_report/style.css \
	tools/report/pgshim_report/symbols.py tools/report/pgshim_report/text.py \
	tools/report/pgshim_report/words.py

# The link lets the command run in the build tree.
pgshim-report: tools/report/pgshim-report.in Makefile
	$(AM_V_GEN)$(MKDIR_P) tools/report && \
		ln -sfn '$(abs_srcdir)/tools/report' tools/report/sources && \
		sed -e 's|[@]pkgdatadir@|$(pkgdatadir)|' -e 's|[@]VERSION@|$(VERSION)|' $< >$@ && chmod +x $@
