PYTHON ?= python3
BIN := .venv/bin
COMPILE := uv pip compile --quiet --universal --generate-hashes --no-header --python-version 3.11 pyproject.toml

.PHONY: repro test lint schemas lock

repro: .venv/runtime
	$(BIN)/python -m fineval_repro repro

# One worker more than there are cores, since many tests wait for a process or a server.
test: .venv/dev
	$(BIN)/python -m pytest -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist worksteal

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m fineval_repro.format.schemas --check

schemas: .venv/runtime
	$(BIN)/python -m fineval_repro.format.schemas

lock:
	$(COMPILE) --group build --extra dask --extra s3 --extra ssh --group dev -o requirements/dev.txt
	$(COMPILE) --group build --constraint requirements/dev.txt --no-annotate -o requirements/runtime.txt
	$(COMPILE:pyproject.toml=) --group audit --constraint requirements/dev.txt --no-annotate -o requirements/audit.txt

.venv/runtime .venv/dev: .venv/%: requirements/%.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --require-hashes --no-deps -r $<
	$(BIN)/python -m pip install --quiet --no-deps --no-build-isolation --editable .
	$(BIN)/python -m compileall -q fineval_repro
	touch .venv/runtime $@
