PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --constraint constraints.txt

.PHONY: train test test-all scoreboard any-game benchmarks

train: .venv/.installed
	$(BIN)/playfield train pong

test: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m "not slow"

test-all: test
	$(BIN)/pytest --numprocesses 2 --dist worksteal -m slow

scoreboard: .venv/.installed-benchmarks .venv/sample-factory
	$(BIN)/python -m benchmarks.scoreboard

any-game: .venv/other-games
	PYTHONPATH=.venv/other-games $(BIN)/python -m benchmarks.any_game

# Kept apart, as they are not ours to depend on, and some ask for another pygame.
.venv/other-games: .venv/.installed-benchmarks
	$(INSTALL) scipy pandas seaborn
	$(BIN)/pip install --quiet --no-deps --target $@ \
		flappy-bird-gymnasium==0.4.0 highway-env==1.12.2 minatar==1.0.15 vizdoom==1.3.3

benchmarks: scoreboard any-game .venv/kaggle
	$(BIN)/playfield sweep atari-5
	$(BIN)/python -m benchmarks.basics
	$(BIN)/python -m benchmarks.scores
	$(BIN)/python -m benchmarks.control HalfCheetah-v5 Hopper-v5 Walker2d-v5 Ant-v5 BipedalWalker-v3
	$(BIN)/python -m benchmarks.search 'openspiel:hex(board_size=7)'
	$(BIN)/python -m benchmarks.imitation clones LunarLander-v3
	$(BIN)/python -m benchmarks.imitation routes
	for part in values rivals geese tracks contest evolution people; do \
		GLOO_SOCKET_IFNAME=lo $(BIN)/python -m benchmarks.$$part || exit; done

.venv/kaggle: .venv/.installed-benchmarks
	$(BIN)/pip install --quiet --no-deps --target $@ kaggle-environments==1.33.2

# It needs an older Gymnasium and ale-py, which ships no ROMs.
.venv/sample-factory: .venv/.installed
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet torch==2.13.0
	$@/bin/pip install --quiet "sample-factory==2.1.1" "ale-py==0.8.1" "shimmy==0.2.1"
	$@/bin/ale-import-roms .venv/lib/python*/site-packages/ale_py/roms >/dev/null

# torch goes first and alone, so that a CPU build that is at hand is not passed over.
.venv/.installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable .
	touch $@

.venv/.installed-%: .venv/.installed
	$(INSTALL) --editable ".[$*]"
	touch $@
