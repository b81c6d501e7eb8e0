PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
FLOORS ?= .venv-floors

.PHONY: demo test browser floors lint docs bench

demo: $(VENV)/.base
	$(BIN)/nearkin top examples/data/cars.csv --id car --like 3 -k 3 --weight mileage=2 --where 'price<15000' --explain

test: $(VENV)/.dev
	$(BIN)/pytest -n auto --dist loadfile

# The page, in the `chromium` that is on PATH.
browser: $(VENV)/.dev
	$(BIN)/pytest tests/browser

# The tests again, on the lowest declared version of every dependency. Another numba needs another kernel cache.
floors: $(FLOORS)/.lowest
	PATH="$(abspath $(FLOORS))/bin:$$PATH" NUMBA_CACHE_DIR=$(abspath $(FLOORS))/kernels pytest -n auto --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.base
	$(BIN)/python docs/build_reference.py

# `make bench ONLY="speed quality"` runs some of them.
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

$(FLOORS)/.lowest: pyproject.toml
	$(PYTHON) -m venv $(FLOORS)
	$(FLOORS)/bin/python -m pip install --quiet uv
	$(FLOORS)/bin/uv pip compile --quiet --python $(FLOORS)/bin/python --resolution lowest-direct --only-binary :all: \
		--extra all pyproject.toml > $(FLOORS)/lowest.txt
	$(FLOORS)/bin/uv pip install --quiet --python $(FLOORS)/bin/python --constraints $(FLOORS)/lowest.txt --editable '.[dev]'
	touch $@
