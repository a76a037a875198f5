import numpy as np
import pytest

import playfield
from playfield.core.errors import CannotRestoreError
from playfield.runs.store.checkpoints import CHECKPOINT
from tests.helpers import obs, quick_train, reset, ruled, step


@pytest.mark.parametrize("name", ["qbert", "amidar"])
def test_a_game_plays_the_same_on_a_new_emulator_as_on_a_used_one(name):
    game, played = ruled(name, frame_skip=1, noops=0, emulator="ale"), []
    for _ in range(2):
        reset(game)
        played.append([hash(obs(step(game, t % 6)).tobytes()) for t in range(100)])
    assert played[0] == played[1]


def source_of(state):
    """The innermost game's part."""
    if isinstance(state, dict) and "emulators" not in state:
        return next(filter(None, map(source_of, state.values())), None)
    return state if isinstance(state, dict) else None


@pytest.mark.parametrize(
    "change",
    [
        lambda saved: saved[:-8],
        lambda saved: saved[4:],
        lambda saved: np.append(saved, saved[:8]),
        lambda saved: np.insert(saved, 200, [0] * 4),
        lambda saved: saved[:0],
    ],
)
def test_a_snapshot_in_another_layout_cannot_be_restored_and_play_goes_on(change):
    game = ruled("pong", observation="ram", emulator="ale")
    first = obs(reset(game))
    source = source_of(state := game.state())
    source["emulators"] = [change(source["emulators"][0])]
    del source["stamps"]  # as in the first release
    with pytest.raises(CannotRestoreError, match="emulator has changed"):
        game.restore(state)
    assert np.array_equal(obs(reset(game)), first)


def test_a_run_from_another_emulator_resumes_with_new_games_and_says_so(warnings):
    run = quick_train("pong", 64, game_settings={"observation": "ram", "emulator": "ale"}).path
    tree = CHECKPOINT.read(newest := max((run / "checkpoints").glob("*.safetensors")))
    source_of(tree)["stamps"] = source_of(tree)["stamps"] + 1
    CHECKPOINT.write(newest, tree)
    assert playfield.resume(run, steps=128).status == "finished"
    assert "emulator has changed since the checkpoint, so new games begin" in warnings()


def test_a_built_in_game_whose_state_has_changed_cannot_be_restored():
    game = ruled("cartpole")
    state = game.state()
    del state["inner"]["inner"]["motion"]
    with pytest.raises(CannotRestoreError):
        game.restore(state)
