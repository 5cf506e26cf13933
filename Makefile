# Each target sets up what it needs in a virtual environment. Choose another Python with `make test PYTHON=python3.13`.
PYTHON ?= python3
VENV ?= .venv
PYMC_VENV ?= .venv-pymc
BENCH_VENV ?= .venv-bench
LOWEST_VENV ?= .venv-lowest

.PHONY: demo test test-pymc test-lowest bench

demo: $(VENV)/.installed
	$(VENV)/bin/counterprior example paragon-hf --out paragon-hf.html

test: $(VENV)/.installed-test
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/pytest -q -n auto --maxprocesses 4 --dist worksteal

# The import comes first, since the tests would skip without it.
test-pymc: $(PYMC_VENV)/.installed
	$(PYMC_VENV)/bin/python -c "import bambi"
	$(PYMC_VENV)/bin/pytest -q tests/kinds/draws/test_draws_pymc.py tests/kinds/draws/test_draws_bambi.py

# The suite on the lowest versions that pyproject.toml allows. Their wheels need Python 3.11 or 3.12.
test-lowest:
	$(PYTHON) -m venv $(LOWEST_VENV)
	sed -En '/^(dependencies|dask) =/,/]$$/s/.*"([a-z0-9-]+)(\[.*\])?>=([0-9.]+)".*/\1==\3/p' pyproject.toml > $(LOWEST_VENV)/constraints.txt
	$(LOWEST_VENV)/bin/python -m pip install --quiet --constraint $(LOWEST_VENV)/constraints.txt --editable ".[test]"
	$(LOWEST_VENV)/bin/pytest -q -n auto --maxprocesses 4 --dist worksteal

# TOPICS picks some of benchmarks/bench_*.py, as in `make bench TOPICS="trial draws"`.
bench: $(BENCH_VENV)/.installed
	$(BENCH_VENV)/bin/python -m compileall -q src
	$(BENCH_VENV)/bin/python benchmarks/run.py $(TOPICS)

$(VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt --editable .
	touch $@

$(VENV)/.installed-test: $(VENV)/.installed
	$(VENV)/bin/python -m pip install --quiet --constraint constraints.txt --editable ".[test]"
	touch $@

$(PYMC_VENV)/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(PYMC_VENV)
	sed 's/^matplotlib==.*/matplotlib==3.10.9/' constraints.txt > $(PYMC_VENV)/constraints.txt
	$(PYMC_VENV)/bin/python -m pip install --quiet --constraint $(PYMC_VENV)/constraints.txt --editable ".[test-pymc]"
	touch $@

# No constraints: the peers are timed at their current versions.
$(BENCH_VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(BENCH_VENV)
	$(BENCH_VENV)/bin/python -m pip install --quiet --editable ".[bench]"
	touch $@
