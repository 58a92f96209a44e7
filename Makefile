PYTHON ?= python3
BIN = .venv/bin

.PHONY: lab test lint notebooks

# OPTIONS go to JupyterLab, as in `make lab OPTIONS=--no-browser`.
lab: .venv/has-bowlab
	$(BIN)/bowlab lab $(OPTIONS)

test: .venv/has-test
	$(BIN)/pytest

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Renews the committed outputs, from the toy data.
notebooks: .venv/has-bowlab
	$(BIN)/python notebooks/refresh.py notebooks/*.ipynb

.venv:
	$(PYTHON) -m venv .venv

.venv/has-bowlab: pyproject.toml | .venv
	$(BIN)/pip install --prefer-binary -e .
	touch $@

.venv/has-%: pyproject.toml | .venv
	$(BIN)/pip install --prefer-binary -e '.[$*]'
	touch $@
