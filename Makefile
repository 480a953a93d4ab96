PYTHON ?= python3
# The version that trained the packaged bundle.
TORCH ?= torch==2.13.0
BIN := .venv/bin

IMAGES := build/image
DEBIAN := $(IMAGES)/debian$(if $(SCREEN),-screen).tar
SOURCES := pyproject.toml $(shell find edgeiris device export systemd -type f ! -name '*.pyc')
export SETUP SIGNER SCREEN PYTHON
# Bytecode is made as modules are first imported, and the tests start hundreds of processes.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-all lint bench image fill test-image

demo: .venv/.base
	$(BIN)/edgeiris demo

# One worker more than CI has cores, as many tests wait on real time.
test test-all: .venv/.dev
	$(BIN)/pytest -q --numprocesses 3 --dist worksteal $(if $(filter test,$@),-m 'not slow')

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Real images are read from $EDGEIRIS_DATA. PARTS='stages search' runs only those.
bench: .venv/.dev .venv-open-iris/.ready .venv-faiss/.ready
	$(BIN)/python -m tests.peers --open-iris .venv-open-iris/bin/python --faiss .venv-faiss/bin/python \
		$(if $(PARTS),--parts $(PARTS))

# These three need root; docs/image.md has their settings.
image: $(DEBIAN) $(IMAGES)/wheels-3.11/target.json
	image/build.sh $(DEBIAN) $(IMAGES)/wheels-3.11 $(IMAGES)/edgeiris.img

fill: VERSION = $(patsubst python%,%,$(notdir $(shell readlink '$(ROOT)/usr/bin/python3')))
fill:
	@test -n '$(and $(ROOT),$(VERSION))' || { echo 'name a mounted root that has /usr/bin/python3: make fill ROOT=/mnt' >&2; exit 1; }
	$(MAKE) $(IMAGES)/wheels-$(VERSION)/target.json
	image/fill.sh '$(ROOT)' $(IMAGES)/wheels-$(VERSION)

test-image: .venv/.dev $(IMAGES)/test.img $(IMAGES)/releases.img $(IMAGES)/python3.10/.ready
	$(BIN)/pytest -v -rP --numprocesses 2 --dist loadfile $(or $(TESTS),tests/image)

$(IMAGES)/debian.tar: image/debian.sh image/packages.txt
$(IMAGES)/debian-screen.tar: image/debian.sh image/packages.txt image/packages-screen.txt
$(IMAGES)/debian.tar $(IMAGES)/debian-screen.tar:
	mkdir -p $(@D)
	image/debian.sh $@ $(filter %.txt,$^)

$(IMAGES)/wheels-%/target.json: $(SOURCES)
	rm -rf $(@D)
	$(PYTHON) systemd/release.py wheels --python $* --machine aarch64 $(@D)

$(IMAGES)/test-key:
	mkdir -p $(@D)
	ssh-keygen -q -t ed25519 -N '' -C test -f $@

$(IMAGES)/test.img: $(IMAGES)/debian-screen.tar $(IMAGES)/wheels-3.11/target.json $(IMAGES)/test-key \
		$(shell find image -type f)
	SETUP= SCREEN=1 SIGNER=$(IMAGES)/test-key.pub image/build.sh $< $(IMAGES)/wheels-3.11 $@

$(IMAGES)/releases.img: $(IMAGES)/wheels-3.11/target.json $(IMAGES)/test-key tests/image/releases.py | .venv/.dev
	$(BIN)/python -m tests.image.releases $(IMAGES)/wheels-3.11 $(IMAGES)/test-key $@

# Debian has no Python 3.10, so JetPack's is stood in for by conda-forge's. This machine makes the bytecode,
# which some packages' templates fail.
$(IMAGES)/python3.10/.ready: $(IMAGES)/wheels-3.10/target.json | .venv/.dev
	rm -rf $(@D)
	micromamba create --yes --quiet --prefix $(abspath $(@D))/python --platform linux-aarch64 -c conda-forge python=3.10
	$(BIN)/pip install --quiet --target $(@D)/packages --no-compile --no-warn-conflicts --only-binary :all: --python-version 3.10 \
		$(foreach tag,2014 _2_24 _2_26 _2_27 _2_28 _2_31 _2_34 _2_35,--platform manylinux$(tag)_aarch64) \
		$(IMAGES)/wheels-3.10/*.whl pytest hypothesis exceptiongroup
	micromamba create --yes --quiet --prefix $(abspath $(IMAGES))/compiler -c conda-forge python=3.10
	-$(IMAGES)/compiler/bin/python -m compileall -qq -j 0 $(@D)
	touch $@

# Python compiles what it imports, which is a small part of what is installed.
.venv/.base: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --no-compile --editable .
	touch $@

# The independent OSDP panel has the same module name as libosdp, so it gets a folder of its own.
.venv/.dev: .venv/.base
	$(BIN)/pip install --quiet --no-compile '$(TORCH)' --editable '.[dev,export]'
	$(BIN)/pip install --quiet --upgrade --target .venv/osdp-panel osdp==1.6
	touch $@

# Each peer has an environment of its own: open-iris pins a NumPy that is too old for a current FAISS.
.venv-open-iris/.ready: PEER := open-iris==1.11.*
.venv-faiss/.ready: PEER := faiss-cpu
.venv-%/.ready:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet '$(PEER)'
	touch $@
