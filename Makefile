BIN := .venv/bin
INSTALLED := .venv/installed
# Threads that spin while they wait would take the cores from the other worker.
PYTEST := OMP_WAIT_POLICY=PASSIVE $(BIN)/pytest --numprocesses 2 --dist worksteal
PINNED := $(shell cat .python-version)

# The pinned Python if it is installed, else the usual one. That is asked for from outside the checkout, where a
# version manager does not insist on the pin.
RECENT := -c 'import sys; sys.version_info >= (3, 14) and print(sys.executable)' 2>/dev/null | grep .
ifndef PYTHON
PYTHON := $(shell python$(PINNED) $(RECENT) || (cd / && python3 $(RECENT)) || python3.15 $(RECENT))
endif
RELEASE := -c 'import sysconfig; print(sysconfig.get_python_version())' 2>/dev/null
WANTED := $(shell "$(PYTHON)" $(RELEASE))
# onnxruntime has no build for a later Python.
ifeq ($(WANTED),$(PINNED))
EXTRAS ?= dev,onnx
endif
EXTRAS ?= dev

.PHONY: install environment quickstart lint check test bench

install: $(INSTALLED)

ifneq ($(shell $(BIN)/python $(RELEASE) || echo none),$(WANTED))
$(INSTALLED): environment
endif

environment:
	@test -n "$(WANTED)" || { echo "isogloss needs Python $(PINNED) or later; install it, or give PYTHON=" >&2; exit 1; }
	"$(PYTHON)" -m venv --clear .venv

$(INSTALLED): pyproject.toml constraints.txt
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[$(EXTRAS)]"
	touch $@

quickstart: $(INSTALLED)
	$(BIN)/python train.py experiment=quickstart

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check: lint
	$(PYTEST) -m "not slow"

test: lint
	$(PYTEST)

bench: $(INSTALLED)
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/time_to_score.py
	$(BIN)/python benchmarks/encoding.py
	$(BIN)/python benchmarks/mining.py exact
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/filter_speed.py
