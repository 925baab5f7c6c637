# Needs Python 3.11+ and make. Every target builds .venv/ first if it is missing or out of date.
PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

# The task reaches the command through the environment, unexpanded, so quotes and $ stay text.
unexport TASK
export WORKBENCH_MAKE_TASK := $(value TASK)

.PHONY: setup run lab test test-quick test-live lint bench reference check-wheel pins

setup: $(READY)

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Workbench needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet uv

# pip is the fallback because uv does not read pip's configuration (mirrors, certificates).
$(READY): pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --quiet --native-tls --python $(BIN)/python --compile-bytecode -c constraints.txt -e '.[science,dev]' \
		|| $(BIN)/python -m pip install --quiet -c constraints.txt -e '.[science,dev]'
	@$(BIN)/python -m compileall -q workbench
	@touch $@

run: $(READY)
	@if [ -n "$$WORKBENCH_MAKE_TASK" ]; then $(BIN)/workbench run --report -- "$$WORKBENCH_MAKE_TASK"; \
	else $(BIN)/workbench run --example; fi

lab: $(READY)
	$(BIN)/workbench lab

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A third worker keeps two cores busy while tests wait for kernels and the browser.
test: lint
	$(BIN)/pytest -n 3 --dist loadgroup

test-quick: lint
	$(BIN)/pytest -n auto --maxprocesses 4 --dist loadgroup --quick -r fE

# Small paid calls to each provider that is set up.
test-live: $(READY)
	$(BIN)/pytest -q tests/live/check_providers.py

bench: $(READY)
	$(BIN)/python -m benchmarks $(ONLY)

reference: $(READY)
	$(BIN)/python -m workbench.cli.reference

check-wheel: | $(BIN)/uv
	$(BIN)/python .ci/check-wheel

pins: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet --native-tls --universal --python-version 3.11 --all-extras --no-header --no-annotate \
		pyproject.toml -o constraints.txt
