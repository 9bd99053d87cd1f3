TESTS += tests/python/suite.sh
EXTRA_DIST += tests/python/conftest.py tests/python/cuda_driver.py tests/python/environment.sh \
	tests/python/install.sh tests/python/jobs.py tests/python/lint.sh tests/python/newest.sh \
	tests/python/packaging_check.py \
	tests/python/rank.py tests/python/spawned.py tests/python/workers.py \
	tests/python/suite.sh \
	tests/python/test_buffers.py tests/python/test_collectives.py tests/python/test_groups.py \
	tests/python/test_launch.py tests/python/test_messages.py tests/python/test_torch.py \
	tests/python/test_torch_cuda.py tests/python/test_torch_gpu.py tests/python/test_torch_op.py \
	tests/python/test_torch_backend.py tests/python/test_torch_threads.py tests/python/upstream.py
EXTRA_DIST += tests/python/recipes_check.py tests/python/test_host.py tests/python/torchrun.py

python_suite = $(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/python/suite.sh

.PHONY: check-python-package check-torch check-newest-torch lint-python
check-python-package: libpgshim.la
	$(AM_V_at)$(python_suite) packaging_check.py recipes_check.py $(PYTEST_FLAGS)

check-torch: libpgshim.la
	$(AM_V_at)$(python_suite) upstream.py $(PYTEST_FLAGS)

check-newest-torch: libpgshim.la
	$(AM_V_at)$(AM_TESTS_ENVIRONMENT) bash $(srcdir)/tests/python/newest.sh $(PYTEST_FLAGS)

lint-python:
	$(AM_V_at)bash $(srcdir)/tests/python/lint.sh
