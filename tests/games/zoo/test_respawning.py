from functools import partial

import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv

import playfield
from tests.helpers import HERE, quick_train, rows


class Respawn(ParallelEnv):
    """Each move pays 1. b misses the three steps after step `out`, of `out` + 7."""

    metadata, possible_agents = {"name": "respawn"}, ["a", "b"]

    def __init__(self, out=3):
        self.out = out

    def observation_space(self, agent):
        return spaces.Discrete(1)

    def action_space(self, agent):
        return spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        self.t, self.agents = 0, ["a", "b"]
        return dict.fromkeys(self.agents, 0), {}

    def step(self, actions):
        assert list(actions) == self.agents
        self.t += 1
        seen = self.agents + ["b"] * (self.t == self.out + 3)
        ended = {a: self.t == self.out + 7 or (a, self.t) == ("b", self.out) for a in seen}
        self.agents = [agent for agent in seen if not ended[agent]]
        paid = {agent: float(agent in actions) for agent in seen}
        return dict.fromkeys(seen, 0), paid, ended, dict.fromkeys(seen, False), {}


def test_an_agent_that_comes_back_plays_on():
    assert playfield.evaluate("random", Respawn, episodes=2, game_settings=HERE).scores == [10, 7]
    logged = rows(quick_train(Respawn).path / "episodes.csv")
    assert {float(row["score"]) for row in logged} == {10, 7}


def test_one_that_the_trial_did_not_see_come_back_is_refused():
    with pytest.raises(playfield.PlayfieldError, match="'b' came back after it was out"):
        playfield.evaluate("random", partial(Respawn, 300), episodes=1, game_settings=HERE)
