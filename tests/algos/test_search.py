"""Tree search, AlphaZero, and the games that they can and cannot copy."""

import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import AECEnv

import playfield
from playfield.algos.alphazero.games import value_targets
from playfield.algos.alphazero.symmetries import find_symmetries
from playfield.games.simulator import OVER, Positions
from playfield.policies.search import tree
from playfield.policies.search.search import halving_schedule, search
from tests.algos.test_self_play import losses
from tests.helpers import HERE, extras_of, packages_imported_by, ruled

SMALL = {"hidden": "32", "simulations": 8, "minibatch": 32}


def train(game, steps=200, **options):
    options = {"game_settings": HERE | {"copies": 8}, "algo_settings": SMALL, "seed": 0} | options
    return playfield.train(game, "alphazero", steps=steps, **options).path


class ByHand:
    """A position is its moves. Each has its mover and its value, or OVER and the outcome."""

    def __init__(self, positions):
        self.positions, self.slots = positions, {0: ""}

    def at(self, slot):
        mover, value = self.positions[self.slots[slot]]
        outcome = np.float32([value * (mover == OVER)])
        return Positions({}, np.ones((1, 2), bool), np.int8([mover]), outcome)

    def play(self, rows, origins, actions, slot):
        self.slots[slot] = self.slots[origins[0]] + "ab"[actions[0]]
        return self.at(slot)

    def estimate(self, positions, rows, slot):
        return np.zeros((1, 2), np.float32), np.float32([self.positions[self.slots[slot]][1]])

    def search(self, simulations, rule):
        return search(self, self.at(0), self.estimate, simulations, rule)


def test_gumbel_search_improves_the_policy_as_worked_by_hand():
    # For seat 0, a is worth -0.5, as seat 1 moves next, and b 0.25, as it has an extra turn.
    found = ByHand({"": (0, 0), "a": (1, 0.5), "b": (0, 0.25)}).search(2, tree.GUMBEL)
    odds = np.exp((50 + 1) * 0.1)
    assert (found.move[0], found.visits[0].tolist()) == (1, [1, 1])
    assert found.policy[0] == pytest.approx([1 / (1 + odds), odds / (1 + odds)])
    assert found.value[0] == pytest.approx((0.25 * odds - 0.5) / (1 + odds))


def test_puct_visits_as_worked_by_hand():
    """Its scores are 1 and 1; 1.21 and 1.66; 1.37 and 0.87; then 1.00 and 1.00 less a little."""
    game = ByHand({"": (0, 0), "a": (1, -0.5), "b": (1, 0.1), "aa": (0, -0.1)})
    assert game.search(3, tree.PUCT).visits[0].tolist() == [2, 1]
    assert list(game.slots.values()) == ["", "a", "b", "aa"]


@pytest.mark.parametrize("rule", [tree.GUMBEL, tree.PUCT, tree.UCT])
def test_a_proof_overrules_the_network(rule):
    ends = {"aa": (OVER, 1), "ab": (OVER, -1), "ba": (OVER, 0), "bb": (OVER, 1)}
    found = ByHand({"": (0, 0), "a": (1, -0.9), "b": (1, 0.9), **ends}).search(30, rule)
    assert (found.move[0], found.value[0]) == (1, 0)


def test_sequential_halving_keeps_half_of_the_moves_for_each_phase():
    assert halving_schedule(4, 16) == [0] * 4 + [1] * 4 + [2, 2, 3, 3, 4, 4, 5, 5]


def test_value_targets_do_not_look_past_a_random_move():
    targets = value_targets(np.array([0.2, 0.4, 0.0]), np.array([True, False, False]), 1, 0.5)
    assert targets == pytest.approx([0.2, 0.45, 0.5])


@pytest.mark.parametrize(
    ("name", "count"), [("tictactoe", 7), ("connect-four", 1), ("openspiel:hex(board_size=4)", 1)]
)
def test_it_finds_a_boards_symmetries(name, count):
    with ruled(name) as game:
        assert len(find_symmetries(game.simulator(1), game.spec)) == count


def test_it_never_loses_at_tic_tac_toe():
    run = playfield.train("tictactoe", steps=20_000, seed=0).path
    assert [losses(run, seat) for seat in (0, 1)] == [0, 0]


class Nim(AECEnv):
    """Take one to three of the stones. Whoever takes the last one wins."""

    metadata, possible_agents, render_mode = {"render_modes": ["ansi"]}, ["a", "b"], None

    def __init__(self, dice=False):
        self.dice = dice

    def observation_space(self, agent):
        return spaces.Discrete(11)

    def action_space(self, agent):
        return spaces.Discrete(3)

    def reset(self, seed=None, options=None):
        self.agents, self.agent_selection, self.stones = ["a", "b"], "a", 10
        self.rewards, self._cumulative_rewards = {"a": 0, "b": 0}, {"a": 0, "b": 0}
        self.terminations, self.truncations = {"a": False, "b": False}, {"a": False, "b": False}
        self.infos = {"a": {}, "b": {}}

    def observe(self, agent):
        return self.stones

    def step(self, action):
        if self.terminations[mover := self.agent_selection]:
            return self._was_dead_step(action)
        self.stones = max(0, self.stones - 1 - action - self.dice * random.randrange(2))
        self.agent_selection = "b" if mover == "a" else "a"
        if not self.stones:
            self.rewards = {mover: 1, self.agent_selection: -1}
            self.terminations = {"a": True, "b": True}
        return self._accumulate_rewards()

    def render(self):
        return "o" * self.stones

    def close(self):
        pass


def test_a_game_of_ones_own_is_searched_through_deep_copies():
    options = {"game_settings": HERE, "opponents": ["mcts:50"], "episodes": 4}
    assert playfield.evaluate(train(Nim), Nim, **options).scores[::2] == [1, 1]


@pytest.mark.parametrize(
    ("game", "arg", "reason"),
    [
        (Nim, {"dice": True}, "chance"),
        ("pettingzoo:classic/connect_four_v3", {}, "deep copy"),
        ("openspiel:kuhn_poker", {}, "hidden information"),
        ("racing", {}, "same time"),
        ("cartpole", {}, "two seats"),
    ],
)
def test_a_game_that_cannot_be_searched_is_refused_naming_ppo(game, arg, reason):
    with pytest.raises(playfield.PlayfieldError, match=f"(?s){reason}.*--algo ppo"):
        train(game, game_settings=HERE | {"copies": 2, "arg": arg})
    assert not list(Path().glob("runs/*"))


@pytest.mark.parametrize(
    ("name", "learner"), [("tic_tac_toe", "alphazero"), ("kuhn_poker", "ppo"), ("goofspiel", "ppo")]
)
def test_openspiels_games_train_with_the_learner_that_suits_them(name, learner):
    run = playfield.train(f"openspiel:{name}", steps=64, game_settings=HERE | {"copies": 4})
    assert (run.status, f"-{learner}-" in run.path.name) == ("finished", True)


def test_plain_search_beats_random_play():
    ours, _ = playfield.match("connect-four", ["mcts:50", "random"], games=4, cores=1).agents
    assert ours.wins == 4


def test_a_convolutional_agent_is_refused_for_connectx(cli):
    run = train("connect-four", 16, game_settings={"copies": 8}, algo_settings={"network": "board"})
    assert "default network" in cli("export", run, "--format", "kaggle", "--out", "main.py").err


@pytest.mark.parametrize("network", ["tuples", "small"])
def test_the_connectx_export_is_the_network_and_searches_with_only_numpy(cli, network):
    game = {"copies": 8, "normalise": True}
    run = train("connect-four", 400, game_settings=game, algo_settings={"network": network})
    assert cli("export", run, "--format", "kaggle", "--out", "main.py").status == 0
    assert packages_imported_by("main.py") == {"numpy"}

    exported, planes = runpy.run_path("main.py"), np.zeros((2, 6, 7), np.int8)
    planes[0, 5, 6] = planes[0, 4, 2] = planes[1, 5, 2] = planes[1, 5, 3] = 1
    logits, value = exported["estimate"](1 << 42 | 1 << 15, 1 << 14 | 1 << 21)
    ours = extras_of(run, planes, simulations=0)
    assert np.exp(logits) / np.exp(logits).sum() == pytest.approx(ours["probs"][0], abs=1e-5)
    assert value == pytest.approx(ours["value"], abs=1e-4)

    rules = {"rows": 6, "columns": 7, "inarow": 4, "actTimeout": 60}
    for bottom, mark, moves in [([1, 1, 1, 0, 2, 2, 0], 1, [3]), ([2, 0, 0, 1, 1, 0, 2], 1, [2])]:
        assert exported["agent"]({"board": [0] * 35 + bottom, "mark": mark}, rules) in moves


def test_a_connectx_submission_is_an_agent():
    Path("main.py").write_text(
        "def mine(observation, configuration):\n"
        "    assert observation.board.count(observation.mark) == observation.step // 2\n"
        "    return observation.board[: configuration.columns].index(0)\n"
    )
    theirs, _ = playfield.match("connect-four", ["main.py", "random"], games=4, cores=1).agents
    assert (theirs.forfeits, theirs.fault) == (0, "")
