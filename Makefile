PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install quickstart lint test bench

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable ".[dev,onnx]"
	touch $@

quickstart: $(INSTALLED)
	$(BIN)/python train.py experiment=quickstart

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(BIN)/pytest

bench: $(INSTALLED)
	$(BIN)/pip install --constraint constraints.txt --editable ".[bench]"
	$(BIN)/python benchmarks/training.py
	$(BIN)/python benchmarks/time_to_score.py
	$(BIN)/python benchmarks/encoding.py
	$(BIN)/python benchmarks/mining.py exact
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/filter_speed.py
