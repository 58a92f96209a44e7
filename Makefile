PYTHON ?= python3
BIN = .venv/bin
IS_RECENT = import sys; sys.exit(sys.version_info < (3, 11))

.PHONY: lab test lint notebooks

# OPTIONS go to JupyterLab, as in `make lab OPTIONS=--no-browser`.
lab: .venv/has-bowlab
	$(BIN)/bowlab lab $(OPTIONS)

test: .venv/has-test
	$(BIN)/pytest --numprocesses=logical --maxprocesses=4 --durations=10

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Renews the committed outputs, from the toy data.
notebooks: .venv/has-bowlab
	$(BIN)/python notebooks/refresh.py notebooks/0*.ipynb

# An environment that an older Python made, or that has no pip, is made again.
.venv/has-python:
	@$(BIN)/python -c 'import pip; $(IS_RECENT)' 2>/dev/null || { \
	    $(PYTHON) -c '$(IS_RECENT)' || { \
	        echo 'bowlab needs Python 3.11 or later. Name one, as in: make lab PYTHON=python3.12' >&2; \
	        exit 1; }; \
	    $(PYTHON) -m venv --clear .venv; }
	touch $@

.venv/has-bowlab: pyproject.toml | .venv/has-python
	$(BIN)/pip install --prefer-binary -e .
	touch $@

.venv/has-%: pyproject.toml | .venv/has-python
	$(BIN)/pip install --prefer-binary -e '.[$*]'
	touch $@
