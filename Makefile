# Each target sets up .venv on first use. Pass options with ARGS, as in: make book ARGS="--set seeds=0"
IS_SUPPORTED := import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11; do $$name -c '$(IS_SUPPORTED)' 2>/dev/null && echo $$name && break; done)
BIN := .venv/bin

.PHONY: book read lab test gpu lint

book: .venv/.installed
	$(BIN)/instability book $(ARGS)

read: .venv/.installed
	$(BIN)/instability book --params reference --out _build/reference $(ARGS)

# The checkout is the root, so that links from notebooks/ into book/ open.
lab: .venv/.installed
	PATH="$(CURDIR)/$(BIN):$$PATH" $(BIN)/jupyter lab notebooks/explore.ipynb --ServerApp.root_dir="$(CURDIR)" $(if $(filter 0,$(shell id -u)),--allow-root) $(ARGS)

test: .venv/.installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile $(ARGS)

gpu: .venv/.installed
	$(BIN)/python benchmarks/gpu.py $(ARGS)

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

.venv/.installed: pyproject.toml constraints.txt
	@$(or $(PYTHON),false) -c '$(IS_SUPPORTED)' || { echo "Install Python 3.11, 3.12 or 3.13, as with: uv python install 3.13. If it is not on PATH, name it with PYTHON=..."; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --disable-pip-version-check --constraint constraints.txt --editable ".[dev]"
	touch $@
