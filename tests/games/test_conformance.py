"""The suite that every game passes. A new built-in game is picked up from the registry."""

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import playfield
from playfield.api.games import check
from playfield.arena import conformance
from playfield.games.builtin.registry import BUILT_IN, kernel_of
from tests.helpers import PROBES

GAMES = [(name, {}) for name in BUILT_IN] + [
    ("billiards", {"observation": "pixels"}),
    (
        "ice-lake",
        {"observation": "pixels", "frame_skip": 3, "sticky": 0.3, "noops": 4, "max_pool": True},
    ),
    ("breakout", {"sticky": 0.25}),
    ("Blackjack-v1", {}),
    ("Taxi-v4", {}),
    ("Pendulum-v1", {}),
    ("MiniGrid-Empty-5x5-v0", {}),
    (f"{PROBES}:OldStyle", {}),
    (f"{PROBES}:Everything", {}),
]
FOR_ONE = [row for row in GAMES if row[0] not in BUILT_IN or kernel_of(row[0]).seats == 1]


@pytest.mark.parametrize(("game", "settings"), GAMES)
def test_games_conform(game, settings):
    findings = check(game, settings)
    assert [finding for finding in findings if finding.result != "ok"] == []
    assert len(findings) == 6


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("game", "settings"), FOR_ONE[:-1])  # the checker ignores masks
def test_games_pass_gymnasiums_checker(game, settings):
    with playfield.make_gymnasium(game, game_settings=settings) as env:
        check_env(env)


def test_atari_is_offered_with_its_rules_only():
    env = playfield.make_gymnasium("pong", render_mode="rgb_array")
    screen, info = env.reset(seed=0)
    assert (screen.shape, info, env.metadata["render_fps"]) == ((210, 160, 3), {"lives": 0}, 15)
    assert np.array_equal(screen, env.render())
    with pytest.raises(playfield.PlayfieldError, match="99 is not an action"):
        env.step(99)


@pytest.mark.parametrize(
    ("game", "advice"),
    [
        (["Unseeded"], "self.np_random"),
        (["OutOfBounds"], "Widen the space"),
        (["SharedState"], "not in globals"),
        (["NoLegalMove"], "allowed no action"),
        (["Faulty", "--game.arg", "fault=shape"], "shape (5,), not (1,)"),
    ],
)
def test_check_says_what_to_fix(cli, game, advice):
    result = cli("check", f"{PROBES}:{game[0]}", *game[1:])
    assert result.status == 1
    assert advice in result.out


def test_check_passes_a_sound_game_with_notes(cli):
    result = cli("check", f"{PROBES}:Counter", "--game.arg", "length=-1", "--json")
    assert result.status == 0
    assert [c["check"] for c in result.json["checks"] if c["result"] == "note"] == [
        "ending",
        "drawing",
    ]


def test_check_shows_the_value_that_is_outside_and_repeats_its_flags(cli):
    flags = ["--game.arg", "offset=1.0000001", "--game.workers=0"]
    result = cli("check", f"{PROBES}:OutOfBounds", *flags)
    assert "held 1.0000001 at [0], where its space allows 0.0 to 1.0." in result.out
    assert result.err.endswith(f"OutOfBounds {' '.join(flags)}\n")


def test_check_says_how_far_it_has_got_with_a_slow_game(cli, monkeypatch):
    monkeypatch.setattr(conformance, "_QUIET_SECONDS", 0)
    assert "Checking seeding: step 2 of at most 600." in cli("check", "cartpole").err
