# Where Debian's Environment Modules looks, if the prefix is /usr.
moduledir = $(datadir)/modules/modulefiles
module_DATA = packaging/pgshim
CLEANFILES += packaging/pgshim

packaging/pgshim: packaging/modulefile.in Makefile
	$(AM_V_GEN)$(MKDIR_P) packaging && \
	sed -e 's|@BINDIR@|$(bindir)|' -e 's|@LIBDIR@|$(libdir)|' \
		-e 's|@RELEASE@|$(VERSION)|' $(srcdir)/packaging/modulefile.in >$@

# Both build from the tarball, and write to packages/.
.PHONY: deb conda
deb conda: dist
	$(srcdir)/packaging/build $@ $(distdir).tar.gz packages

EXTRA_DIST += packaging/build packaging/modulefile.in packaging/settings.conf \
	packaging/conda/recipe.yaml packaging/conda/variants.yaml \
	packaging/debian/changelog packaging/debian/control packaging/debian/copyright \
	packaging/debian/docs packaging/debian/install packaging/debian/rules \
	packaging/debian/source/format packaging/spack/spack_repo/pgshim/repo.yaml \
	packaging/spack/spack_repo/pgshim/packages/pgshim/package.py
