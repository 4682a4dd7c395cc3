# Each target sets up .venv on first use. Pass options with ARGS, as in: make book ARGS="--set seeds=0"
PYTHON ?= python3
BIN := .venv/bin

.PHONY: book read lab test lint

book: .venv/.installed
	$(BIN)/instability book $(ARGS)

read: .venv/.installed
	$(BIN)/instability book --params reference --out _build/reference $(ARGS)

lab: .venv/.installed
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab notebooks/explore.ipynb $(if $(filter 0,$(shell id -u)),--allow-root) $(ARGS)

test: .venv/.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or newer is needed: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable ".[dev]"
	touch $@
