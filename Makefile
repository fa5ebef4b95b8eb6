PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# cython-lint and auditwheel look for their tools on the path.
export PATH := $(abspath $(BIN)):$(PATH)
BUILD_INPUTS := pyproject.toml setup.py $(wildcard src/_kernels/*/*)
# Peers get their best BLAS.
BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python

.PHONY: demo test lint docs bench bench-large sanitize wheel wheel-windows test-windows compile-macos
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

bench-large: $(VENV)/built build/0.2.0
	$(BENCH) -m bench.large
	$(BENCH) -m bench.released build/0.2.0 $(ONLY)

build/0.2.0: | $(BIN)/pip
	mkdir -p build
	git archive --prefix=congruo/ --output=$@.tar.gz 7f9a58f
	$(BIN)/pip install -q --no-deps --target $@ $@.tar.gz

# Python is built without AddressSanitizer, so its runtime must be loaded first.
sanitize: $(VENV)/group-test
	CONGRUO_SANITIZE=1 $(BIN)/pip install -q --no-deps --upgrade --target build/sanitize/site .
	PYTHONPATH=build/sanitize/site PYTHONMALLOC=malloc ASAN_OPTIONS=detect_leaks=0 \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	$(BIN)/pytest -q --capture=sys -m "not resources and not rates" $(ARGS)

wheel: $(VENV)/group-wheel
	rm -rf dist wheelhouse
	$(BIN)/python -m build
	$(BIN)/auditwheel repair dist/*.whl
	$(BIN)/twine check --strict dist/*.tar.gz

# Other platforms, from Linux. Each gets conda-forge's Python in a folder named as conda names the platform.
CROSS ?= build/cross
VERSION := $(shell cat .python-version)
ABI := $(subst .,,$(VERSION))
ZIG_CC := $(BIN)/python -m ziglang cc
WINDOWS := $(abspath $(CROSS))/win-64
# Wine 8's own C runtime lacks functions that NumPy calls, its WMI crashes Python's `platform` module, and Python
# cannot start with its output in a file.
WINE_PYTHON := WINEPREFIX=$(WINDOWS)/wine WINEDEBUG=-all WINEDLLOVERRIDES="ucrtbase=n,b;wbemprox,mscoree,mshtml=" \
	bash -o pipefail -c 'wine "$$0" "$$@" 2>&1 | cat' $(WINDOWS)/python.exe

wheel-windows: $(VENV)/group-cross $(WINDOWS)/group-test
	printf '[build_ext]\ninclude_dirs = %s:%s\nlibrary_dirs = %s\nlibraries = python$(ABI)\n' \
	$(WINDOWS)/include $(WINDOWS)/Lib/site-packages/numpy/_core/include $(WINDOWS)/libs > $(WINDOWS)/setup.cfg
	rm -rf $(WINDOWS)/dist
	_PYTHON_HOST_PLATFORM=win-amd64 SETUPTOOLS_EXT_SUFFIX=.cp$(ABI)-win_amd64.pyd DIST_EXTRA_CONFIG=$(WINDOWS)/setup.cfg \
	$(BIN)/python -m build -q --wheel --no-isolation --outdir $(WINDOWS)/dist

test-windows: wheel-windows $(WINDOWS)/bcryptprimitives.dll
	$(WINE_PYTHON) -m pip uninstall -q -y congruo
	$(WINE_PYTHON) -m pip install -q $(WINDOWS)/dist/*.whl
	$(WINE_PYTHON) -m pytest -q $(ARGS)
	CONGRUO_SIMD=v3 $(WINE_PYTHON) -m pytest -q -m kernel $(ARGS)
	CONGRUO_SIMD=baseline $(WINE_PYTHON) -m pytest -q -m kernel $(ARGS)

compile-macos: compile-macos-arm64 compile-macos-x86_64
compile-macos-arm64: $(abspath $(CROSS))/osx-arm64/conda-meta
compile-macos-x86_64: $(abspath $(CROSS))/osx-64/conda-meta

# Nothing here can run the result, so it is not optimised.
compile-macos-arm64 compile-macos-x86_64: compile-macos-%: | $(VENV)/group-cross
	$(BIN)/pip install -q --upgrade --no-compile --only-binary :all: --platform macosx_14_0_$* --target $(<D)/site numpy
	export CC="$(ZIG_CC) --target=$(subst arm64,aarch64,$*)-macos" && \
	_PYTHON_HOST_PLATFORM=macosx-11.0-$* CFLAGS="-Xclang -O0" LDSHARED="$$CC -s -shared -undefined dynamic_lookup" \
	$(BIN)/python setup.py -q build_ext --include-dirs $(<D)/include/python$(VERSION):$(<D)/site/numpy/_core/include

$(WINDOWS)/group-test: pyproject.toml | $(WINDOWS)/conda-meta
	$(WINE_PYTHON) -m pip install -q --no-warn-script-location --group test
	touch $@

$(WINDOWS)/%.dll: tests/%.c | $(VENV)/group-cross $(WINDOWS)/conda-meta
	$(ZIG_CC) --target=x86_64-windows-gnu -O2 -s -shared $< -o $@

$(abspath $(CROSS))/%/conda-meta:
	CONDA_OVERRIDE_OSX=11.0 micromamba create -q -y -p $(@D) --platform $* -c conda-forge python=$(VERSION) pip

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q "pip>=25.1"

$(VENV)/built: $(BUILD_INPUTS) | $(BIN)/pip
	$(BIN)/pip install -q --editable .
	touch $@

$(VENV)/group-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q --group $*
	touch $@
