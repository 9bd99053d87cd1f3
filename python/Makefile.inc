# `make python-package` assembles the package in python/site, for the tests and the kit.
# pip builds it with python/builder, which reads the sources and flags from these Makefiles.
PYTHON = python3

python_native = python/native/arguments.c python/native/collectives.c python/native/errors.c \
	python/native/group.c python/native/launcher.c python/native/library.c python/native/loan.c \
	python/native/memory.c python/native/messages.c python/native/module.c python/native/view.c \
	python/native/lanes.c python/native/torch_op.c python/native/torch_shortcut.c \
	python/native/signals.c python/native/torch_tensor.c python/native/work.c
python_headers = python/native/dlpack.h python/native/native.h
python_modules = python/pgshim/__init__.py python/pgshim/_errors.py python/pgshim/_foreign.py \
	python/pgshim/_group.py python/pgshim/_launch.py python/pgshim/_memory.py \
	python/pgshim/_native.pyi python/pgshim/_pmi.py python/pgshim/_waiting.py \
	python/pgshim/_watcher.py python/pgshim/py.typed python/pgshim/_torch/__init__.py \
	python/pgshim/_torch/backend.py python/pgshim/_torch/options.py python/pgshim/_torch/sparse.py \
	python/pgshim/_torch/ops.py \
	python/pgshim/_torch/agreement.py python/pgshim/_torch/collectives.py \
	python/pgshim/_torch/order.py python/pgshim/_torch/profiling.py python/_pgshim_rendezvous.py \
	python/pgshim/_torch/staging.py python/pgshim/_torch/startup.py python/pgshim/_torch/work.py

EXTRA_DIST += pyproject.toml setup.py MANIFEST.in python/benchmarks/allreduce.py examples/ddp.py \
	$(python_native) $(python_headers) \
	$(python_modules)
EXTRA_DIST += python/builder/__init__.py python/builder/automake.py python/builder/binaries.py \
	python/builder/compiler.py python/builder/dependencies.py python/pgshim/_host.py
EXTRA_DIST += examples/tensor_parallel.py examples/trainer.py

python_site = python/site/pgshim
python_cflags = -I$(srcdir) -I$(srcdir)/include $(MPI_CFLAGS) $(AM_CFLAGS)

$(python_site)/libpgshim.so.0: libpgshim.la
	$(AM_V_GEN)$(MKDIR_P) $(@D) && rm -f $@ && cp .libs/libpgshim.so.0 $@

# One compiler run, because the extension is small and the stable ABI makes it fit every Python.
$(python_site)/_native.abi3.so: $(python_native) $(python_headers) include/pg.h \
		$(python_site)/libpgshim.so.0
	$(AM_V_CCLD)$(CC) -shared -fPIC $(python_cflags) $(CPPFLAGS) \
		-isystem "$$('$(PYTHON)' -c 'import sysconfig; print(sysconfig.get_path("include"))')" \
		$(CFLAGS) $$(printf '$(srcdir)/%s ' $(python_native)) \
		$(LDFLAGS) $(python_site)/libpgshim.so.0 -Wl,-rpath,'$$ORIGIN' -o $@

.PHONY: python-package clean-python
python-package: $(python_site)/_native.abi3.so
	$(AM_V_at)cp -Rsf '$(abs_srcdir)/python/pgshim' \
		'$(abs_srcdir)/python/_pgshim_rendezvous.py' python/site

clean-local: clean-python
clean-python:
	rm -rf python/site
