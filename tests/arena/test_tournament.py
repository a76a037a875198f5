from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.arena.statistics import ELO, ratings
from playfield.arena.tournament import round_robin


@given(st.integers(2, 5), st.integers(2, 4))
def test_every_agent_sits_in_every_seat_equally_often(agents, seats):
    lineups = round_robin(agents, seats, 2 * seats)
    counts = [np.bincount(column, minlength=agents).tolist() for column in lineups.T]
    assert counts == [counts[0]] * seats
    assert min(counts[0]) > 0


def test_the_last_agent_fills_the_spare_seats():
    assert np.sort(round_robin(2, 4, 4)).tolist() == [[0, 1, 1, 1]] * 4


@given(st.lists(st.floats(-400, 400), min_size=2, max_size=5))
def test_ratings_recover_the_strengths_behind_the_results(strengths):
    true = np.array(strengths) - np.mean(strengths)
    assert ratings(1e7 / (1 + np.exp((true - true[:, None]) / ELO))) == pytest.approx(true, abs=0.1)


def test_a_match_gives_each_agents_record_in_the_order_given(cli):
    words = ("match", "connect-four", "random", "search", "search:2", "--games", 40, "--json")
    weak, strong, middling = agents = cli(*words).json["agents"]
    assert [agent["agent"] for agent in agents] == ["random", "search", "search:2"]
    assert {a["wins"] + a["draws"] + a["losses"] for a in agents} == {80}
    assert sum(a["wins"] for a in agents) == sum(a["losses"] for a in agents)
    assert weak["ci95"][1] < middling["ci95"][0] < middling["rating"] < strong["rating"]
    assert cli(*words).json["agents"] == agents


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("raise ValueError('oops')", "raised ValueError('oops')"),
        ("raise SystemExit", "raised SystemExit"),
        ("return 4", "illegal action 4"),
        ("return 'left'", "not an action"),
        ("while True: pass", "took over 0.2 s"),
    ],
)
def test_an_agent_that_fails_forfeits_and_is_named(cli, body, fault):
    Path("bad.py").write_text(f"def act(obs):\n    {body}\n")
    words = ("match", "tictactoe", "bad.py", "random", "--games", 4, "--game.timeout", 0.2)
    result = cli(*words)
    assert result.status == 0
    assert "bad.py forfeited 4" in result.out
    assert fault in result.out
    assert [agent["wins"] for agent in cli(*words, "--json").json["agents"]] == [0, 4]


def test_a_class_gets_an_instance_for_each_seat_and_hears_how_each_game_ended():
    Path("mine.py").write_text(
        "class Mine:\n"
        "    def reset(self): self.total = 0\n"
        "    def act(self, obs, facts): return facts.legal[0]\n"
        "    def reward(self, r): self.total += r\n"
        "    def finish(self): print(self.total, file=open('totals', 'a'))\n"
    )
    playfield.match("tictactoe", ["mine.py", "mine.py:Mine"], games=2)
    assert sorted(map(float, Path("totals").read_text().split())) == [-1, -1, 1, 1]


@pytest.mark.parametrize("game", ["tictactoe", "connect-four"])
def test_deterministic_agents_play_varied_games(cli, game):
    Path("first.py").write_text("def act(obs, facts): return facts.legal[0]")
    Path("last.py").write_text("def act(obs, facts): return facts.legal[-1]")
    result = playfield.match(game, ["first.py", "last.py", "random"])
    assert (result.random_openings, result.games) == (100, 300)
    assert result.distinct > 130
    assert not any(record.forfeits for record in result.agents)
    few = playfield.match(game, ["first.py", "last.py"], game_settings={"workers": 0})
    assert few.distinct > 50
    assert few == playfield.match(game, ["first.py", "last.py"], game_settings={"workers": 0})
    # Each opening is played from both seats, so none favours either of two equals.
    one, other = playfield.match(game, ["first.py", "first.py"]).agents
    assert (one.wins, one.ci95[0] < 0 < one.ci95[1]) == (other.wins, True)


def test_a_clean_sweep_has_jeffreys_interval():
    Path("bad.py").write_text("def act(obs): raise ValueError")
    record = playfield.match("tictactoe", ["random", "bad.py"]).agents[0]
    assert record.wins == 100
    assert record.ci95[0] == pytest.approx(ELO / 2 * np.log(0.9753 / 0.0247), abs=25)
    assert record.ci95[0] < record.rating < record.ci95[1]


def test_a_game_too_short_for_an_opening_counts_once():
    Path("mine.py").write_text(
        "from gymnasium.spaces import Discrete\n"
        "from pettingzoo import ParallelEnv\n"
        "class Higher(ParallelEnv):\n"
        "    metadata, possible_agents = {}, ['a', 'b']\n"
        "    observation_space = action_space = lambda self, agent: Discrete(2)\n"
        "    def all(self, value): return dict.fromkeys('ab', value)\n"
        "    def reset(self, seed=None, options=None):\n"
        "        self.agents = ['a', 'b']\n"
        "        return self.all(0), self.all({})\n"
        "    def step(self, actions):\n"
        "        self.agents = []\n"
        "        return self.all(0), actions, self.all(True), self.all(False), self.all({})\n"
        "low, high = lambda obs: 0, lambda obs: 1\n"
    )
    agents = ["mine.py:high", "mine.py:low"]
    result = playfield.match("mine.py:Higher", agents, game_settings={"workers": 0})
    assert (result.agents[0].wins, result.distinct, result.random_openings) == (100, 2, 0)
    assert result.agents[0].ci95[0] < 0 < result.agents[0].rating
