# Each target makes its own virtual environment, and installs the package into it as a user would.
PYTHON ?= python3
SOURCES := pyproject.toml $(shell find src -type f -not -path '*/__pycache__/*')

# The extras to test with. Add train for the tests of 3DFill's networks, which skip without it.
EXTRAS ?= dev,cluster,raw

.PHONY: demo models test lint clean

demo: .venv-demo/installed
	.venv-demo/bin/viewfill demo -o demo

# The tests of recognition use the real models.
models: .venv-test/installed
	.venv-test/bin/viewfill models

test: .venv-test/installed
	OPENBLAS_NUM_THREADS=1 PATH="$(CURDIR)/.venv-test/bin:$$PATH" pytest -n auto --dist worksteal $(TESTS)

lint: .venv-test/installed
	.venv-test/bin/ruff check .
	.venv-test/bin/ruff format --check .
	.venv-test/bin/mypy
	.venv-test/bin/lint-imports

clean:
	rm -rf .venv-demo .venv-test demo

.venv-demo/installed: $(SOURCES)
	$(PYTHON) -m venv .venv-demo
	.venv-demo/bin/pip install --quiet .
	touch $@

.venv-test/installed: $(SOURCES)
	$(PYTHON) -m venv .venv-test
	.venv-test/bin/pip install --quiet $(PINS) '.[$(EXTRAS)]'
	touch $@
