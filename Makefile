# Each target sets up what it needs: only Python 3.11 to 3.13 and Java 17 or 21 must be there.
PYTHON ?= python3
BIN := .venv/bin
# The release that the tests are run with. Left open, pip takes the newest CUDA build.
TORCH ?= torch==2.13.0

.PHONY: demo test check wheel-test

demo: .venv/installed
	$(BIN)/wmil demo

test: .venv/installed-dev
	$(BIN)/pytest

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

wheel-test: .venv/installed
	sh .ci/try-wheel

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]' $(TORCH)
	touch $@ .venv/installed
