# Each target installs what it needs into .venv first.
PYTHON ?= python3
BIN := .venv/bin
LOWEST := build/lowest
LOWEST_TESTS ?= tests/fx2d_gym tests/fx2d_sim/render tests/fx2d_sim/runtime/test_cache.py tests/fx2d_sim/spec \
	tests/fx2d_sim/trace tests/envs/test_reproducible.py tests/test_stored_formats.py

.PHONY: demo test test-lowest lint docs figures bench

demo: .venv/compare.installed
	rm -rf runs/demo
	$(BIN)/fx2d compare Arm --out runs/demo

test: .venv/dev.installed
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

# Holds each dependency to the lowest version that pyproject.toml allows, except those in constraints.txt.
test-lowest:
	$(PYTHON) -m venv --clear $(LOWEST)
	sed -n '/^dependencies/,/^tensorboard/p' pyproject.toml | grep -oE '[a-z0-9-]+>=[0-9.]+' | sed 's/>=/==/' > $(LOWEST)/lowest.txt
	$(LOWEST)/bin/pip install --quiet --constraint constraints.txt --constraint $(LOWEST)/lowest.txt --editable ".[dev]"
	OMP_NUM_THREADS=1 $(LOWEST)/bin/pytest -q -m "not slow" $(LOWEST_TESTS)

lint: .venv/dev.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/docs.installed
	$(BIN)/mkdocs build --strict

# Writes the stored results into the manual, and lists those that are out of date. It measures nothing.
figures: .venv/docs.installed
	$(BIN)/python docs/make_task_pages.py
	$(BIN)/python benchmarks/figures.py

bench: .venv/bench.installed
	$(BIN)/python benchmarks/figures.py speed

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/%.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[$*]"
	touch $@
