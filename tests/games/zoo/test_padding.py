"""Seats with spaces of their own."""

from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from pettingzoo import ParallelEnv
from pettingzoo.utils import parallel_to_aec

import playfield
from playfield.api.games import check
from playfield.core.actions import ActionLayout
from playfield.games.zoo.padding import SeatPadding, common_spaces, is_padded
from tests.helpers import HERE, assert_same_runs, quick_train, reset, rows, ruled
from tests.probes import box

SEEN = {"fox": box(3), "hen": box(1), "chick": box(1)}
MOVES = {"fox": spaces.Discrete(4), "hen": spaces.Discrete(2), "chick": box(2, low=-1, high=1)}


class Farm(ParallelEnv):
    """Pays for action 1, and refuses what is not in an agent's own space."""

    metadata, render_mode, possible_agents = {"name": "farm"}, None, list(SEEN)

    def __init__(self, moves=MOVES, masked=False):
        self.moves, self.masked = moves, masked

    def observation_space(self, agent):
        return SEEN[agent]

    def action_space(self, agent):
        return self.moves[agent]

    def reset(self, seed=None, options=None):
        self.agents, self.t = list(SEEN), 0
        return self.show()

    def show(self):
        obs = {agent: np.full(SEEN[agent].shape, 1 + self.t, np.float32) for agent in SEEN}
        infos = {agent: {"letters": len(agent)} for agent in SEEN}
        infos["fox"] |= {"action_mask": np.array([1, 1, 0, 0], np.int8)} if self.masked else {}
        return obs, infos

    def step(self, actions):
        assert all(self.moves[agent].contains(action) for agent, action in actions.items())
        assert not self.masked or actions["fox"] < 2
        self.t += 1
        over = dict.fromkeys(SEEN, self.t == 3)
        self.agents = [] if self.t == 3 else self.agents
        paid = {agent: float(np.all(action == 1)) for agent, action in actions.items()}
        return self.show()[0], paid, over, dict.fromkeys(SEEN, False), self.show()[1]


def in_turns(**options):
    return parallel_to_aec(Farm(**options))


@given(st.lists(st.integers(1, 3), min_size=2, max_size=12))
def test_each_seat_gets_its_own_space_back_from_the_keys(sizes):
    own = [spaces.Discrete(size) for size in sizes]
    observations, actions = common_spaces(own, own)
    assert is_padded(observations) == (len(set(sizes)) > 1)
    for seat, size in enumerate(sizes * is_padded(observations)):
        padding = SeatPadding(seat, observations, ActionLayout(actions))
        assert padding.actions.space == own[seat]
        assert padding.mask(None).sum() == size + len(set(sizes)) - 1
        assert observations.contains(padding.observation(np.int64(size - 1)))


def test_a_seat_shows_which_it_is_and_has_a_choice_only_in_its_own_actions():
    now = reset(ruled(partial(Farm, masked=True)))
    assert {name: part[0].tolist() for name, part in now.obs.items()} == {
        "seat": np.eye(3).tolist(),
        "seats_0": [[1, 1, 1], [0, 0, 0], [0, 0, 0]],
        "seats_1-2": [[0], [1], [1]],
    }
    assert now.legal[0].tolist() == [[1, 1, 0, 0, 1, 0], [1, 0, 0, 0, 1, 1], [1, 0, 0, 0, 1, 0]]


def test_the_same_actions_need_no_mask():
    spec = ruled(partial(Farm, dict.fromkeys(SEEN, spaces.Discrete(2)))).spec
    assert (spec.action_space, spec.masked) == (spaces.Discrete(2), False)


@pytest.mark.parametrize("game", [Farm, partial(in_turns, masked=True)])
def test_it_conforms_and_resumes_exactly(game):
    assert "failed" not in {finding.result for finding in check(game, HERE)}
    broken = quick_train(game, 128, out="broken", callback=lambda now: now.steps < 50).path
    playfield.resume(broken, game=game)
    assert_same_runs(broken, quick_train(game, 128, out="whole").path)
    logged = {(row["seat"], row["letters"]) for row in rows(broken / "episodes.csv")}
    assert logged == {("0", "3.0"), ("1", "3.0"), ("2", "5.0")}


def test_an_agent_takes_and_gives_what_its_seat_does():
    agent, obs = playfield.load(quick_train(Farm, 64).path), Farm().reset()[0]
    for seat, name in enumerate(SEEN):
        agent.reset(seat=seat)
        assert MOVES[name].contains(agent.act(obs[name]))
    with pytest.raises(playfield.PlayfieldError, match=r"gives seat 2.*reset\(seat=N\)"):
        agent.act(obs["fox"])
    with pytest.raises(playfield.PlayfieldError, match="no seat 3"):
        agent.reset(seat=3)
    agent.reset(seat=0)
    assert agent.act(obs["fox"], [0, 0, 1, 0]) == 2
    exported = playfield.make_pettingzoo(Farm, parallel=True, game_settings=HERE)
    assert exported.action_space("player_1").contains(agent.act(exported.reset()[0]["player_1"]))
