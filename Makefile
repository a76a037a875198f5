PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: train test benchmarks

train: .venv/.installed
	$(BIN)/playfield train pong

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses 2 --dist worksteal

benchmarks: .venv/kaggle
	$(BIN)/python -m benchmarks.atari
	$(BIN)/python -m benchmarks.peers
	$(BIN)/python -m benchmarks.scores
	for part in values rivals geese tracks contest evolution people; do \
		GLOO_SOCKET_IFNAME=lo $(BIN)/python -m benchmarks.$$part || exit; done

.venv/kaggle: .venv/.installed-benchmarks
	$(BIN)/pip install --quiet --no-deps --target $@ kaggle-environments==1.33.2

# torch goes first and alone, so that a CPU build that is at hand is not passed over.
.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable .
	touch $@

.venv/.installed-%: .venv/.installed
	$(INSTALL) --editable ".[$*]"
	touch $@
