PYTHON ?= python3
VENV ?= .venv

# Or each of the tests' processes would compile every module again.
unexport PYTHONDONTWRITEBYTECODE

.DELETE_ON_ERROR:
.PHONY: run install test chaos bench bench-scale lint requirements

run: install  ## Start everything. Pass options as in: make run ARGS="--port 8080"
	@exec $(VENV)/bin/python manage.py up $(ARGS)

install: $(VENV)/installed

test: $(VENV)/installed-dev  ## On SQLite, or on the PostgreSQL server at TEST_DATABASE_URL
	$(VENV)/bin/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder $(ARGS)

chaos: $(VENV)/installed-dev  ## Runs under faults; see docs/explanation/chaos.md. A quick one: make chaos ARGS=short
	@exec $(VENV)/bin/python -m chaos $(ARGS)

bench: $(VENV)/installed-dev $(VENV)-peers/installed  ## Beside DBOS and LangGraph; see docs/performance.md
	@exec $(VENV)/bin/python -m benchmarks $(abspath $(VENV)-peers)/bin/python $(ARGS)

bench-scale: $(VENV)/installed-dev
	@exec $(VENV)/bin/python -m benchmarks.scale $(ARGS)

lint: $(VENV)/installed-dev
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(VENV)/bin/python manage.py makemigrations --check --dry-run --settings tests.settings

requirements: $(VENV)/installed-dev  ## Pin again, after a change to pyproject.toml
	$(VENV)/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --output-file requirements.txt
	$(VENV)/bin/uv pip compile --quiet --universal --python-version 3.11 --no-header --no-annotate \
		pyproject.toml --extra dev --constraint requirements.txt --output-file requirements-dev.txt

$(VENV)/bin/python:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Countersign needs Python 3.11 or later. Name one: make run PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: requirements.txt | $(VENV)/bin/python
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --requirement requirements.txt
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --no-deps --editable .
	@touch $@

$(VENV)/installed-dev: requirements-dev.txt $(VENV)/installed
	$(VENV)/bin/python -m pip install --quiet --disable-pip-version-check --requirement requirements-dev.txt
	@touch $@

$(VENV)-peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv $(VENV)-peers
	$(VENV)-peers/bin/python -m pip install --quiet --disable-pip-version-check --requirement benchmarks/peers.txt
	@touch $@
