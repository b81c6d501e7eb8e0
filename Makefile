PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs bench

demo: $(VENV)/.base
	$(BIN)/nearkin top examples/data/cars.csv --id car --like 3 -k 3 --weight mileage=2 --where 'price<15000' --explain

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.base
	$(BIN)/python docs/build_reference.py

# `make bench ONLY="plain sets"` runs some of them.
bench: $(VENV)/.bench
	$(BIN)/python -m benchmarks $(ONLY)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/.dev $(VENV)/.bench: $(VENV)/.%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	touch $@
