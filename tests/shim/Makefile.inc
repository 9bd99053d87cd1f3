TESTS += tests/shim/exports.sh
EXTRA_DIST += tests/shim/exports.sh tests/shim/exports.txt
