# Needs only Python 3.11 or later. Everything is installed into .venv, at the locked versions.
PYTHON ?= python3
ARGS ?= --preset degree13
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint requirements.lock --editable

.PHONY: run test lint bench lock

run: .venv/installed
	$(BIN)/mwm-tui $(ARGS)

# Many tests start the command anew, and each start would compile its Python if that is not kept.
test: .venv/installed-dev
	PYTHONDONTWRITEBYTECODE= $(BIN)/pytest --numprocesses 2

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=.src $(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python benchmarks/speed.py

lock: $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --all-extras --python-version 3.11 --no-header \
		--no-annotate pyproject.toml --output-file requirements.lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/installed-%: pyproject.toml requirements.lock | $(BIN)/python
	$(INSTALL) ".[$*]"
	touch $@
