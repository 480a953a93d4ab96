PYTHON ?= python3
# The version that trained the packaged bundle.
TORCH ?= torch==2.13.0
BIN := .venv/bin

.PHONY: demo test lint bench

demo: .venv/.base
	$(BIN)/edgeiris demo

# One worker more than CI has cores, as many tests wait on real time.
test: .venv/.dev
	$(BIN)/pytest -q --numprocesses 3 --dist worksteal

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Real images are read from $EDGEIRIS_DATA. PARTS='stages search' runs only those.
bench: .venv/.dev .venv-open-iris/.ready .venv-faiss/.ready
	$(BIN)/python -m tests.peers --open-iris .venv-open-iris/bin/python --faiss .venv-faiss/bin/python \
		$(if $(PARTS),--parts $(PARTS))

.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

# The independent OSDP panel has the same module name as libosdp, so it gets a folder of its own.
.venv/.dev: .venv/.base
	$(BIN)/pip install --quiet '$(TORCH)' --editable '.[dev,export]'
	$(BIN)/pip install --quiet --upgrade --target .venv/osdp-panel osdp==1.6
	touch $@

# Each peer has an environment of its own: open-iris pins a NumPy that is too old for a current FAISS.
.venv-open-iris/.ready: PEER := open-iris==1.11.*
.venv-faiss/.ready: PEER := faiss-cpu
.venv-%/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet '$(PEER)'
	touch $@
