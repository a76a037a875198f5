import zlib

import numpy as np
import pytest

import playfield
from playfield.games.builtin.runner import levels, rules
from playfield.games.pads import GENESIS
from tests.helpers import quick_train, rows

ONE = np.ones(1, bool)


def pad(*presses):
    return np.array([[button in press.split("+") for button in GENESIS] for press in presses], int)


def on_the_flat():
    state = rules.allocate(1)
    state.tiles[0, 10:] = rules.ROCK
    rules.reset(state, ONE)
    return state


def hold(state, press, frames):
    """The reward, and whether the game ended."""
    total, reward, over = 0.0, np.zeros(1), np.zeros(1, bool)
    while frames and not over[0]:
        rules.step(state, pad(press), ONE, reward, over)
        total, frames = total + reward[0], frames - 1
    return total, over[0]


def test_the_levels_never_change():
    built = [levels.build(name) for name in levels.SPLITS["all"]]
    assert [len(levels.SPLITS[split]) for split in ("train", "test")] == [47, 11]
    assert len({level.tiles.tobytes() for level in built}) == 58
    assert (
        zlib.crc32(b"".join(x.tiles.tobytes() + x.enemies.tobytes() for x in built))
        == 1_805_605_676
    )


def can_be_finished(name, *options):
    """A search over these presses, eight frames at a time."""
    state, seen = rules.allocate(1), set()
    levels.lay_out(state, 0, [name])
    rules.reset(state, ONE)
    rows = [0]
    while rows and state.progress.max() < 1:
        state = rules.Runner(*(array[rows * len(options)] for array in state))
        presses, over = (
            pad(*options).repeat(len(rows), axis=0),
            np.zeros(len(options) * len(rows), bool),
        )
        for _ in range(8):
            rules.step(state, presses, ~over, np.zeros(len(over)), over)
        places = np.column_stack([state.body // (12, 12, 2, 2), state.jump_held]).tolist()
        new = {tuple(places[row]): row for row in np.flatnonzero(~over).tolist()}
        rows = [row for place, row in new.items() if place not in seen]
        seen.update(new)
    return state.progress.max() == 1


def test_every_level_can_be_finished():
    for name in levels.SPLITS["all"]:
        presses = ("RIGHT", "RIGHT+B")
        assert can_be_finished(name, *presses) or can_be_finished(name, *presses, "LEFT"), name


def test_the_reward_is_9000_for_the_distance_and_up_to_1000_for_speed():
    state = on_the_flat()
    hold(state, "RIGHT", 100)
    assert hold(state, "LEFT", 100)[0] < 0
    total = 9000 * state.progress[0] + hold(state, "RIGHT", 5000)[0]
    assert total == pytest.approx(9000 + 1000 * (1 - state.clock[0] / 18_000))


def test_it_has_momentum_and_a_jump_needs_a_new_press():
    state = on_the_flat()
    hold(state, "RIGHT", 60)
    assert hold(state, "B", 20)[0] > 100
    assert state.body[0, rules.Y] < 160 - 48
    hold(state, "B", 200)
    assert (state.body[0, rules.Y], state.body[0, rules.VX]) == (160, 0)


@pytest.mark.parametrize(("press", "dies"), [("RIGHT", True), ("DOWN", False)])
def test_an_enemy_kills_a_runner_but_not_a_roller(press, dies):
    state = on_the_flat()
    state.enemies[0, 0] = 300, 160
    hold(state, "RIGHT", 60)
    assert hold(state, press, 80)[1] == dies


@pytest.mark.slow
def test_hold_right_finishes_few_levels_and_eval_gives_a_row_for_each(cli):
    words = ["--game", "runner", "--levels", "test", "--episodes", 4, "--game.max-steps", 900]
    results = cli("eval", "hold-right", *words, "--json").json["results"]
    assert [row["level"] for row in results] == levels.SPLITS["test"]
    assert all(0 < row["metrics"]["progress"] < 0.5 for row in results)


def test_the_contests_first_step_never_sticks():
    env = playfield.make_gymnasium("runner", game_settings={"sticky": 1, "frame_skip": 1})
    env.reset()
    assert env.step(pad("RIGHT")[0])[1] > 0
    assert env.step(pad("LEFT")[0])[1] > 0


@pytest.mark.parametrize(
    ("settings", "fewest", "most"),
    [
        ({}, 15, 32),
        ({"resample": "request"}, 1, 1),
        ({"resample": "request", "request_every": 64}, 3, 4),
    ],
)
def test_levels_are_drawn_each_game_or_on_request(settings, fewest, most):
    run = quick_train(
        "runner", levels=["train"], game_settings={"copies": 1, "max_steps": 8, **settings}
    )
    assert fewest <= len({row["level"] for row in rows(run.path / "episodes.csv")}) <= most


def test_a_short_life_is_a_truncation_whose_cap_grows_and_leaves_evaluation_alone():
    settings = {"copies": 1, "short_life": 10, "buttons": "NOOP", "max_steps": 100}
    run = quick_train("runner", 128, game_settings=settings).path
    games = [(row["length"], row["truncated"]) for row in rows(run / "episodes.csv")]
    assert games[:3] == [("10", "1"), ("25", "1"), ("40", "1")]
    assert playfield.evaluate(run, episodes=1).lengths == [100]
