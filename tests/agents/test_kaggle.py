"""Kaggle-style files, coming in and going out."""

import subprocess
import sys
from pathlib import Path

import pytest

import playfield
from playfield.policies.user import kaggle
from tests.helpers import packages_imported_by, quick_train

AS_PEOPLE_WRITE_THEM = """
from kaggle_environments.envs.hungry_geese.hungry_geese import (
    Action, Configuration, GreedyAgent, Observation, row_col
)
steps, seats, brain = [], set(), None

def anything(obs_dict, config_dict):
    global brain
    observation, configuration = Observation(obs_dict), Configuration(config_dict)
    steps.append(observation.step)
    seats.add(obs_dict["index"])
    assert steps == list(range(len(steps))) and len(seats) == 1, "globals are shared"
    assert row_col(observation.geese[observation.index][0], configuration.columns)[0] < 7
    brain = brain or GreedyAgent(configuration)
    return Action[brain(observation)].name
"""


def test_each_copy_and_seat_of_a_kaggle_file_has_its_own_globals():
    Path("main.py").write_bytes(AS_PEOPLE_WRITE_THEM.replace("\n", "\r\n").encode("utf-8-sig"))
    _, theirs = playfield.match("hungry-geese", ["random", "main.py"], games=40).agents
    assert (theirs.forfeits, theirs.fault) == (0, "")
    assert theirs.wins >= 38
    assert quick_train("hungry-geese", opponents=["main.py", "greedy"]).status == "finished"


@pytest.mark.parametrize(
    ("algo", "game", "settings"),
    [
        ("ppo", {}, {}),
        ("ppo", {"egocentric": False, "normalise": True}, {"shared": False, "centre": True}),
        ("ppo", {"normalise": True}, {"memory": "lstm", "activation": "tanh", "layer_norm": False}),
        ("rainbow", {}, {"learn_after": 64}),
    ],
)
@pytest.mark.slow
def test_the_exported_file_chooses_as_the_agent_does_from_every_seat(cli, algo, game, settings):
    options = {"game_settings": {"copies": 8, **game}, "algo_settings": settings, "seed": 0}
    run = playfield.train("hungry-geese", algo, steps=1000, **options).path
    assert cli("export", run, "--format", "kaggle", "--out", "main.py").status == 0
    exec(Path("main.py").read_text(), namespace := {})
    exported = [value for value in namespace.values() if callable(value)][-1]
    agent, env = playfield.load(run), playfield.make_pettingzoo("hungry-geese", parallel=True)
    chosen = set()
    for seed in range(16):
        own, (obs, _) = f"player_{seed % 4}", env.reset(seed=seed)
        agent.reset()
        while own in env.agents:
            chosen.add(action := agent.act(obs[own]))
            assert kaggle.number_of(exported(*kaggle.arguments(obs[own], {}))) == action
            obs = env.step(dict.fromkeys(env.agents, 1) | {own: action})[0]
    assert len(chosen) > 1 or not game.get("egocentric", True)


def test_the_exported_file_needs_only_numpy(cli):
    cli("export", quick_train("hungry-geese").path, "--format", "kaggle", "--out", "main.py")
    assert packages_imported_by("main.py") == {"numpy"}
    subprocess.run([sys.executable, "main.py"], check=True)


def test_export_refuses_what_it_cannot_write_and_never_replaces_its_input(cli):
    goose, other = quick_train("hungry-geese").path, quick_train("cartpole").path
    for agent, out, cure in [
        (other, "main.py", "is for hungry-geese"),
        (goose, goose / "agent.safetensors", "such as main.py"),
        (goose, "gone/main.py", "There is no folder"),
    ]:
        result = cli("export", agent, "--format", "kaggle", "--out", out)
        assert (result.status, cure in result.err) == (2, True)
    assert not Path("main.py").exists()
    assert playfield.load(goose).game == "hungry-geese"
