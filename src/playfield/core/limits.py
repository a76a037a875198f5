"""Every fixed limit, set well above real use. docs/limits.md lists them."""

COPIES = 1_000_000
EVALUATION_GAMES = 1_000_000
SPACE_VALUES = 16_000_000
"""Numbers in one observation, or choices in one action."""
FLAT_ACTIONS = 4096
"""Combinations of the parts of an action, for a learner that values each."""
OBJECTIVES = 64
INFO_METRICS = 64
"""Different numbers that are taken from a game's `info`."""
INFO_NAME_LENGTH = 64
SPACE_DEPTH = 16
CONFIG_BYTES = 1_000_000
TRACK_FILE_BYTES = 50_000_000
LOG_BYTES = 200_000_000
ROM_BYTES = 1_000_000
CONSOLE_ROM_BYTES = 2**25
"""Also of what a movie holds, once unpacked."""
MESSAGE_BYTES = 1_000_000
ARRAY_BYTES = 128_000_000
"""These two are of the contest protocol."""
MESSAGE_SECONDS = 10
"""To send a message, or to get the rest of one that has begun."""
SERVER_START_SECONDS = 20

REPLAYED_ACTIONS = 20_000
"""A game with no snapshots is restored by replaying at most this many actions."""
EVALUATION_STEPS = 50_000
"""Evaluation cuts a game off here, unless the game has a limit of its own."""
SEARCHED_GAME_STEPS = 1000
"""In search and its self-play, a game with no limit of its own is judged by its scores here."""
SIMULATIONS = 100_000
CLUSTER_SECONDS = 8
"""To reach a scheduler."""

HELD_FILE_SECONDS = 10
"""To wait for another program to let go of a file."""
TRACKER_SECONDS = 60
"""At the end of a run, for a tracking service to take what is left."""

CLIP_SECONDS = 300
"""Of a game that is filmed during training."""

SWEEP_RUNS = 100_000

WORKER_START_SECONDS = 30
"""Added to the timeout while a worker imports and builds its game."""
