EXTRA_DIST += tests/hosts/brief.sh tests/hosts/matrix tests/hosts/side_by_side.sh

# make check-hosts [HOSTS='mpich5 impi']
check-hosts:
	$(srcdir)/tests/hosts/matrix $(HOSTS)
