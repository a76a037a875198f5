import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.games.builtin.racing import geometry, levels
from tests.helpers import everyone, reset, ruled

GAS, RIGHT = 1, 3


def drive(actions, level="straight"):
    """The step on which each car retired, and the whole game."""
    game, retired = ruled("racing", levels=[level]), np.zeros(2, int)
    now = reset(game)
    while not now.finished:
        retired += now.to_act[0]
        now = game.step(np.array(actions).reshape(1, 2, 1), everyone(game))
    return retired.tolist(), now.finished


def test_at_full_gas_on_a_straight_the_cars_finish_on_steps_51_and_101():
    retired, game = drive([GAS, GAS])
    assert retired == [51, 101]
    assert game.score[0, :, 0] == pytest.approx([1 - 0.51, 1 - 1.01])
    assert game.standing[0, 0] > game.standing[0, 1]


def test_a_crashed_car_pays_while_the_race_lasts():
    retired, game = drive([GAS + RIGHT, GAS])
    assert retired[0] < 51
    assert game.score[0, 0, 0] == pytest.approx(-1 - 1.01)
    assert game.metrics["finished"].tolist() == [[0, 1]]


def test_with_no_finisher_the_further_car_wins_and_a_tie_is_a_draw():
    retired, game = drive([GAS + RIGHT, 0])
    assert (retired[1], game.truncated[0]) == (800, True)
    assert game.standing[0, 0] > game.standing[0, 1]
    assert np.ptp(drive([0, 0])[1].standing) == 0


def test_rays_start_from_behind_and_are_capped():
    seen = reset(ruled("racing", levels=["straight"])).obs["obs"][0, 0]
    assert seen[[0, 9, 18, 19]] == pytest.approx([0.01, 1, 0, 0])
    assert seen[5] == seen[13] == pytest.approx(0.05 / np.sin(np.radians(100)))


def test_a_track_that_crosses_itself_is_invalid():
    assert not geometry.is_valid(levels.narrow(np.ones(128)))
    assert geometry.is_valid(levels.narrow(np.ones(30)))
    assert geometry.is_valid(levels.narrow(np.zeros(128)))


@given(st.lists(st.floats(-1, 1), min_size=1, max_size=16))
def test_a_mirror_is_the_same_track_the_other_way(bends):
    track, mirror = (levels.narrow(side * np.repeat(bends, 8)) for side in (1, -1))
    assert geometry.survey(mirror)[0] == pytest.approx(geometry.survey(track)[0] * (-1, 1))
    assert geometry.is_valid(mirror) == geometry.is_valid(track)


def test_a_version_1_file_of_tracks_gives_levels_however_it_was_saved():
    text = Path(__file__).with_name("tracks-v1.json").read_text()
    Path("Mine.JSON").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    result = playfield.evaluate("careful", episodes=2, levels=["Mine.JSON:1", "Mine.JSON:2"])
    assert [level.metrics["finished"] for level in result.levels] == [1, 1]
    assert result.levels[0].mean != result.levels[1].mean


@pytest.mark.parametrize(
    ("content", "cure"),
    [
        ({"version": 1, "tracks": [[[1, 0]] * 128]}, "crosses itself"),
        ({"version": 1, "tracks": [[[2, 0]]]}, "pairs of curvature and width"),
        ({"version": 2, "tracks": [[[0, 0]]]}, "version"),
        ([], "not a usable file of tracks"),
    ],
)
def test_a_bad_file_of_tracks_is_refused(cli, content, cure):
    Path("t.json").write_text(json.dumps(content))
    result = cli("train", "racing", "--levels", "t.json")
    assert (result.status, cure in result.err, Path("runs").exists()) == (2, True, False)
