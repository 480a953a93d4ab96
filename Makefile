PYTHON ?= python3
# The version that trained the packaged bundle.
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.base
	$(BIN)/edgeiris demo

test: .venv/.dev
	$(BIN)/pytest -q --numprocesses 2

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.base .venv-peers/.ready
	$(BIN)/python tests/peers/template_speed.py .venv-peers/bin/python $(IMAGES)

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# The independent OSDP panel has the same module name as libosdp, so it gets a folder of its own.
.venv/.dev: .venv/.base
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[dev,export]'
	$(BIN)/pip install --quiet --upgrade --target .venv/osdp-panel osdp==1.6
	touch $@

.venv-peers/.ready:
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet 'open-iris==1.11.*'
	touch $@
