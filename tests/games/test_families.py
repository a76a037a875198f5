"""Every family and preset trains briefly, evaluates and writes a video."""

import pytest

import playfield
from playfield.games.names import look_up
from tests.helpers import PROBES, frames_of, quick_train, rows

CASES = [
    ("Acrobot-v1", None, {}),
    ("Blackjack-v1", None, {}),
    ("Taxi-v4", None, {"copies": 1}),
    ("Taxi-v4", None, {"copies": 4}),
    ("LunarLander-v3", None, {}),
    ("CarRacing-v3", None, {"copies": 1}),
    ("Reacher-v5", None, {}),
    ("dm.cartpole.balance", None, {}),
    ("MiniGrid-DoorKey-5x5-v0", None, {}),
    ("MiniGrid-DoorKey-5x5-v0", None, {"observation": "map"}),
    ("envpool:CoinrunEasy-v0", None, {}),
    ("cartpole", None, {}),
    ("billiards", None, {"observation": "pixels"}),
    ("ice-lake", None, {}),
    ("ice-lake", None, {"observation": "pixels"}),
    ("pong", None, {"observation": "ram"}),
    ("pong", None, {"observation": "palette"}),
    ("breakout", "deepmind", {}),
    ("bowling", "rudder", {}),
    (f"{PROBES}:OldStyle", "n64", {}),
    (f"{PROBES}:Pad", "retro", {"buttons": "sonic", "arg": {"length": 99}}),
]


@pytest.mark.parametrize(("game", "preset", "settings"), CASES)
@pytest.mark.slow
def test_it_trains_evaluates_and_records(game, preset, settings):
    settings = {"max_steps": 12, "workers": None, **settings}
    run = quick_train(game, 32, preset=preset, game_settings=settings)
    assert run.status == "finished"
    assert rows(run.path / "episodes.csv")
    scored = playfield.evaluate(run.path, episodes=2, trust_code=True, cores=1)
    watched = playfield.watch(run.path, video="clip.mp4", trust_code=True)
    assert watched.lengths == scored.lengths[:1]
    frames = frames_of("clip.mp4")
    assert len(frames) == watched.lengths[0] + 1
    assert frames[0].std() > 0 or frames[-1].any()


def test_a_vector_environment_trains_evaluates_and_records():
    run = quick_train(f"{PROBES}:cartpoles", 1000, game_settings={"workers": None})
    assert {row["copy"] for row in rows(run.path / "episodes.csv")} == set("01234567")
    assert len(playfield.evaluate(run.path, episodes=11, trust_code=True).scores) == 11
    watched = playfield.watch(run.path, video="clip.mp4", trust_code=True)
    assert len(frames_of("clip.mp4")) == watched.lengths[0] + 1


def test_minigrids_text_is_dropped_with_a_notice(warnings):
    env = playfield.make_gymnasium("MiniGrid-DoorKey-5x5-v0")
    assert "'mission'" in warnings()
    assert env.observation_space["image"].nvec[0, 0].tolist() == [11, 6, 4]


def test_minigrids_map_has_a_plane_for_each_kind_of_object():
    for game, planes in (("Empty", 4), ("DoorKey", 6)):
        env = playfield.make_gymnasium(
            f"MiniGrid-{game}-5x5-v0", game_settings={"observation": "map"}
        )
        image = env.reset(seed=0)[0]["image"]
        assert image.shape == (5, 5, planes)
        assert (image.sum(axis=2) == 1).all()
        assert image.sum(axis=(0, 1))[:2].tolist() == [1, 1]  # one agent, one goal


@pytest.mark.parametrize(
    ("typed", "name", "rules"),
    [
        ("Space-Invaders", "space_invaders", {}),
        ("spaceinvaders", "space_invaders", {}),
        ("ICE_LAKE", "ice-lake", {}),
        ("ALE/Pong-v5", "pong", {"sticky": 0.25}),
        ("PongNoFrameskip-v4", "pong", {"sticky": 0.0}),
    ],
)
def test_names(typed, name, rules):
    assert (look_up(typed).name, look_up(typed).rules) == (name, rules)
