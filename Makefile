PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# cython-lint and auditwheel look for their tools on the path.
export PATH := $(abspath $(BIN)):$(PATH)
BUILD_INPUTS := pyproject.toml setup.py $(wildcard src/_kernels/*/*)
# Peers get their best BLAS.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python

.PHONY: demo test lint docs bench bench-large sanitize wheel
.PRECIOUS: $(VENV)/group-%

demo: $(VENV)/built $(VENV)/group-demo
	$(BIN)/python examples/compare_partitions.py
	$(BIN)/python examples/place_data.py
	$(BIN)/python examples/paper_experiment.py

test: $(VENV)/built $(VENV)/group-test
	$(BIN)/pytest -q
	CONGRUO_SIMD=v3 $(BIN)/pytest -q -m kernel
	CONGRUO_SIMD=baseline $(BIN)/pytest -q -m kernel

lint: $(VENV)/built $(VENV)/group-test $(VENV)/group-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/cython-lint src/_kernels/*/*
	$(BIN)/mypy

docs: $(VENV)/built $(VENV)/group-docs
	$(BIN)/sphinx-build -W -q docs build/html

bench: $(VENV)/built $(VENV)/group-test $(VENV)/group-bench
	$(BENCH) -m pytest -q bench --benchmark-quiet $(if $(ONLY),-k "$(ONLY)")

bench-large: $(VENV)/built
	$(BENCH) -m bench.large

# Python is built without AddressSanitizer, so its runtime must be loaded first.
sanitize: $(VENV)/group-test
	CONGRUO_SANITIZE=1 $(BIN)/pip install -q --no-deps --upgrade --target build/sanitize/site .
	PYTHONPATH=build/sanitize/site PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	$(BIN)/pytest -q --capture=sys -m "not resources" $(ARGS)

wheel: $(VENV)/group-wheel
	rm -rf dist wheelhouse
	$(BIN)/python -m build
	$(BIN)/auditwheel repair dist/*.whl

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"

$(VENV)/built: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install -q --editable .
	touch $@

$(VENV)/group-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --group $*
	touch $@
