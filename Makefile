PYTHON ?= python3
# More than a small machine has cores: many tests wait for a server or a browser.
TEST_PROCESSES ?= 3
BIN := .venv/bin
PYTEST = $(BIN)/pytest --numprocesses $(TEST_PROCESSES) --dist loadgroup --no-loadscope-reorder
ENGINES := $(basename $(notdir $(wildcard tests/warehouses/engines/*.py)))
PAGE_SOURCES := $(shell find frontend -type f -not -path '*/node_modules/*')

.PHONY: setup demo test test-slow test-warehouses test-pyspark lint lock wheel api-types

setup: .venv/installed static/app/built

.venv/installed: pyproject.toml requirements.txt constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Walkback needs Python 3.11+: make PYTHON=python3.11")'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet -r requirements.txt
	touch $@

.venv-dbt/installed: tests/ingest/dbt/requirements.txt tests/ingest/dbt/constraints.txt
	test -x .venv-dbt/bin/pip || $(PYTHON) -m venv .venv-dbt
	.venv-dbt/bin/pip install --quiet -r $< -c $(word 2,$^)
	touch $@

# conda-forge's Trino brings the Java that Spark uses too. fakesnow needs an older sqlglot and connector.
.venv-warehouses/installed: pyproject.toml tests/warehouses/requirements.txt tests/warehouses/constraints.txt
	test -x .venv-warehouses/bin/pip || $(PYTHON) -m venv .venv-warehouses
	.venv-warehouses/bin/pip install --quiet -r $(word 2,$^) -c $(word 3,$^)
	test -d .venv-warehouses/trino || micromamba create --yes --quiet --prefix $(CURDIR)/.venv-warehouses/trino --channel conda-forge trino-server=434
	test -d .venv-warehouses/fakesnow || $(PYTHON) -m venv .venv-warehouses/fakesnow
	.venv-warehouses/fakesnow/bin/python -m pip install --quiet 'fakesnow[server]==0.12.1' snowflake-connector-python==4.8.1
	touch $@

frontend/node_modules/installed: frontend/package-lock.json
	cd frontend && npm ci --no-audit --no-fund
	touch $@

static/app/built: frontend/node_modules/installed $(PAGE_SOURCES)
	cd frontend && npm run build
	touch $@

demo: setup
	$(BIN)/walkback demo $(if $(PORT),--port $(PORT))

test: setup .venv-dbt/installed
	cd frontend && npm test
	$(PYTEST) -m 'not slow'

test-slow: setup .venv-dbt/installed
	$(PYTEST) -m slow

# The drivers' suite on every engine, or on one, as in `make test-on-trino`. With CI set, nothing skips.
test-warehouses: $(ENGINES:%=test-on-%)

test-on-%: .venv-warehouses/installed
	CI=true WALKBACK_TEST_ENGINES=$* .venv-warehouses/bin/pytest --quiet tests/warehouses

# The real PySpark, on loopback, against the lineage that is read from the same code.
test-pyspark: setup .venv-warehouses/installed
	JAVA_HOME=$(CURDIR)/.venv-warehouses/trino/lib/jvm SPARK_LOCAL_IP=127.0.0.1 PYSPARK_PYTHON=$(CURDIR)/.venv-warehouses/bin/python \
		$(BIN)/python -m benchmarks.python_oracle spark --seeds 2 --python .venv-warehouses/bin/python

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/deptry .
	cd frontend && npm run lint && npm run typecheck

# Pins the newest versions that pyproject.toml allows. Run it after changing a dependency.
lock:
	$(call pin,-e .[dev],constraints.txt)
	$(call pin,-r tests/ingest/dbt/requirements.txt,tests/ingest/dbt/constraints.txt)
	$(call pin,-r tests/warehouses/requirements.txt,tests/warehouses/constraints.txt)

define pin
	$(PYTHON) -m venv --clear .venv-lock
	.venv-lock/bin/pip install --quiet $(1)
	.venv-lock/bin/pip list --format freeze --exclude-editable --exclude pip --exclude setuptools > $(2)
	rm -r .venv-lock
endef

wheel: setup
	$(BIN)/python -m build --wheel

# Run after changing what the REST API takes or returns.
api-types: .venv/installed frontend/node_modules/installed
	$(BIN)/walkback spectacular --format openapi-json --file frontend/node_modules/openapi.json
	cd frontend && npx openapi-typescript node_modules/openapi.json --output src/api/schema.d.ts
