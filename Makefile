# Each target sets up what it needs in .venv. PYTHON must be 3.11 or later.
PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint benchmark

demo: .venv/.has-core
	$(BIN)/eukern demo

test: .venv/.has-test
	$(BIN)/pytest -q -n auto --maxprocesses 4 --dist loadfile

lint: .venv/.has-test .venv/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# make benchmark NAME=molecules DATA=path/to/data
NAME ?= molecules
DATA ?= data
benchmark: .venv/.has-benchmark
	$(BIN)/python -m benchmarks $(NAME) --data $(DATA)

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.has-core: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

.venv/.has-%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e ".[$*]"
	touch $@
