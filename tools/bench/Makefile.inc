EXTRA_DIST += tools/packages.sh tools/peers.sh
