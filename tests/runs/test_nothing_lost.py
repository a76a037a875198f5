"""Resuming never loses an agent, nor passes one game's run off as another's."""

import shutil
from pathlib import Path

import pytest

import playfield
from tests.helpers import quick_train

GAME = """
import gymnasium

class Game(gymnasium.Env):
    observation_space, action_space = gymnasium.spaces.Discrete(1), gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 1.0, True, False, {}
"""


def agent_bytes(name="agent"):
    return Path(f"run/{name}.safetensors").read_bytes()


def test_an_agent_that_is_newer_than_the_checkpoint_is_kept(warnings):
    quick_train("cartpole", out="run")
    trained = agent_bytes()
    max(Path("run/checkpoints").iterdir()).unlink()
    assert playfield.resume("run", callback=lambda _: False).steps == 64
    assert agent_bytes() == agent_bytes("agent-256") == trained
    assert "the agent is of step 256" in warnings()


def test_more_steps_keep_the_earlier_agent_too():
    quick_train("cartpole", out="run")
    earlier = agent_bytes()
    playfield.resume("run", steps=512)
    assert agent_bytes("agent-256") == earlier != agent_bytes()


def test_fewer_steps_than_are_done_are_refused_but_the_same_command_is_not():
    quick_train("cartpole", 200, out="run")
    config = Path("run/config.toml").read_bytes()
    with pytest.raises(playfield.PlayfieldError, match="has done 256 steps already"):
        playfield.resume("run", steps=100)
    assert Path("run/config.toml").read_bytes() == config
    assert quick_train("cartpole", 200, out="run", resume=True).status == "finished"


@pytest.fixture
def own_run():
    Path("project").mkdir()
    Path("project/mine.py").write_text(GAME)
    quick_train("project/mine.py:Game", 64, out="run")


@pytest.mark.usefixtures("own_run")
@pytest.mark.parametrize("other", ["project/other.py", "mine.py"])
def test_another_game_cannot_continue_a_run(other):
    Path(other).write_text(GAME.replace("1.0", "2.0"))
    with pytest.raises(playfield.PlayfieldError, match="cannot go on with"):
        quick_train(f"{other}:Game", 128, out="run", resume=True)
    assert playfield.load("run").steps == 64


@pytest.mark.usefixtures("own_run")
def test_a_moved_game_goes_on_and_an_edited_one_is_noticed(warnings):
    shutil.move("project", "moved")
    assert playfield.resume("run", game="moved/mine.py:Game", steps=128).steps == 128
    assert not warnings()
    Path("moved/mine.py").write_text(GAME.replace("1.0", "2.0"))
    playfield.resume("run", trust_code=True, steps=192)
    assert "mine.py changed since step 128" in warnings()


@pytest.mark.usefixtures("own_run")
def test_a_changed_space_and_an_emptied_config_are_named():
    Path("project/mine.py").write_text(GAME.replace("Discrete(2)", "Discrete(3)"))
    with pytest.raises(
        playfield.PlayfieldError, match=r"has changed.*Discrete\(2\).*Discrete\(3\)"
    ):
        playfield.resume("run", trust_code=True)
    Path("run/config.toml").write_text("")
    with pytest.raises(playfield.PlayfieldError, match="emptied"):
        playfield.resume("run")
