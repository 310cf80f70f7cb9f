PYTHON_VERSION := $(shell cat .python-version)
PYTHON ?= python$(PYTHON_VERSION)
BIN := .venv/bin

.PHONY: install demo test lint constraints

install: .venv/installed

.venv/installed: setup.cfg constraints.txt .python-version
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt uv
	$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --constraint constraints.txt --editable '.[dev]'
	$(BIN)/python -m pipelines.faces.weights
	touch $@

demo: install
	$(BIN)/python -m training.demo

test: install
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Keeps the versions already listed; delete a line to move that package on.
constraints:
	$(BIN)/uv pip compile --quiet --python-version $(PYTHON_VERSION) --extra dev --extra gcp --no-header --no-annotate --output-file constraints.txt setup.cfg
