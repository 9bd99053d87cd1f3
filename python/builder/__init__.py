"""What setup.py builds the package's binaries with. It needs a C compiler, but no Autotools."""
