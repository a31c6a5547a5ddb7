# Needs Python 3.11 or later, make and a C compiler. Everything is installed under .venv.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
NATIVE := $(shell find fastcore hw -name '*.pyx' -o -name '*.pxd' -o -name '*.h')
# Only the run-time packages are byte-compiled in advance. The tools are compiled as they are imported.
export PIP_COMPILE := 0
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo test lint bench calibration clean

setup: $(VENV)/.test

demo: $(VENV)/.built
	$(BIN)/neurovalue demo

test: $(VENV)/.test
	$(BIN)/python -m pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

lint: $(VENV)/.test $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PATH="$(abspath $(BIN)):$$PATH" cython-lint $(filter-out %.h,$(NATIVE)) examples/*.pyx
	$(BIN)/lint-imports

bench: $(VENV)/.test
	$(BIN)/python -m pytest bench --benchmark-columns=min,median,rounds

calibration: $(VENV)/.test
	$(BIN)/python bench/calibration.py
	$(BIN)/python bench/calibration_decoys.py
	$(BIN)/python bench/calibration_power.py
	$(BIN)/python bench/calibration_risk.py
	$(BIN)/python bench/calibration_social.py

clean:
	rm -rf $(VENV) build
	find fastcore hw -name '*.so' -delete

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.built: pyproject.toml setup.py $(NATIVE) | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --compile --editable .
	touch $@

# An extra's packages are installed by name, so that the kernels are not compiled again.
define LIST_EXTRA
import sys, tomllib
extras = tomllib.load(open("pyproject.toml", "rb"))["project"]["optional-dependencies"]
waiting = list(extras[sys.argv[1]])
for name in waiting:
    if name.startswith("neurovalue["):
        waiting += [package for extra in name[11:-1].split(",") for package in extras[extra]]
    else:
        print(name)
endef
export LIST_EXTRA

$(VENV)/.test $(VENV)/.lint: $(VENV)/.%: $(VENV)/.built
	$(BIN)/python -c "$$LIST_EXTRA" $* > $@.txt
	$(BIN)/python -m pip install --quiet --requirement $@.txt
	touch $@
