"""A reported score is the score of the agent that the user gets."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Discrete

import playfield
from playfield.algos.ppo.learner import PPO
from playfield.runs import final_eval
from playfield.runs.store.history import read_history
from tests import probes
from tests.helpers import HERE, assert_same_runs, quick_train, rows

pytestmark = pytest.mark.evaluates


class Doors(gymnasium.Env):
    """One of two doors is locked, and nothing shows which. A try costs 1."""

    observation_space, action_space = Discrete(1), Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.open = self.np_random.integers(2)
        return 0, {}

    def step(self, action):
        return 0, -1.0, bool(action == self.open), False, {}


class Bandit(Doors):
    def step(self, action):
        return 0, float(action), True, False, {}


class ShortOrLong(Doors):
    """Half of the games last a step and pay 100. The others last 40 and pay -100."""

    def reset(self, *, seed=None, options=None):
        self.steps = 0
        return super().reset(seed=seed)

    def step(self, action):
        self.steps += 1
        over = bool(self.open) or self.steps == 40
        return 0, over * (100.0 if self.open else -100.0), over, False, {}


def test_an_agent_that_would_stall_is_saved_sampling():
    run = quick_train(Doors, 2048, evaluate=True)
    assert -3.5 < run.evaluation.mean < -1
    assert playfield.evaluate(run.path, Doors, episodes=200, game_settings=HERE).mean > -3


@pytest.mark.parametrize("algo", ["ppo", "pqn", "qtable"])
def test_an_agent_that_gains_by_it_is_saved_greedy(algo, tmp_path):
    noisy = {"entropy": 1, "lr": 0.01} if algo == "ppo" else {"epsilon_end": 0.8}
    (tmp_path / "c.toml").write_text("choose_rule = true\n[algo]\ngreedy = false")
    run = playfield.train(
        Bandit, algo, steps=2000, seed=0, config="c.toml", game_settings=HERE, algo_settings=noisy
    )
    assert (run.evaluation.mean, run.evaluation.ci95) == (1, (1, 1))
    assert run.score < 0.9
    assert 0.1 < run.evaluation.random < 0.9
    assert playfield.evaluate(run.path, Bandit, game_settings=HERE).mean == 1


def test_the_users_own_rule_is_kept_also_when_the_run_is_repeated():
    run = quick_train(Bandit, 2048, evaluate=True, algo_settings={"greedy": False, "entropy": 9})
    assert run.evaluation.mean < 0.9
    again = playfield.train(Bandit, config=run.path / "config.toml")
    assert again.evaluation == run.evaluation


def test_the_evaluation_takes_about_a_twentieth_of_the_steps_and_is_not_counted(monkeypatch):
    played, close = [], final_eval.Evaluator.close
    monkeypatch.setattr(final_eval.Evaluator, "close", lambda e: (played.append(e), close(e)))
    run = quick_train(probes.Counter, 12_800, evaluate=True, game_settings={"copies": 100})
    assert (run.steps, run.evaluation.mean) == (12_800, 3)
    assert played[0].steps_played == pytest.approx(640, rel=0.1)
    assert quick_train(probes.Counter, 64, evaluate=True).evaluation.games == 5


def test_a_resumed_run_ends_with_the_same_agent_and_evaluation():
    options = {"evaluate": True, "game_settings": {"max_steps": 50}}
    whole = quick_train(Doors, 512, **options)
    quick_train(Doors, 512, **options, out="run", callback=lambda now: now.steps < 200)
    assert playfield.resume("run", game=Doors).evaluation == whole.evaluation
    assert_same_runs(whole.path, "run")


def test_the_command_ends_with_the_agents_score_and_gives_it_as_json(cli):
    words = "train", "cartpole", "--steps", 1, "--game.copies", 8, "--seed", 1
    assert cli(*words).out.splitlines()[-1].startswith("The saved agent scores ")
    assert set(cli(*words, "--json").json["evaluation"]) == {"mean", "ci95", "games", "random"}


def test_until_stops_only_when_the_saved_agent_has_the_score():
    """Sampling scores -2 in training, and the greedy agent that the user asked for stalls."""
    rules = {"max_steps": 50}
    stalls = quick_train(Doors, 1024, until=-3, game_settings=rules, algo_settings={"greedy": True})
    assert (stalls.status, stalls.score > -3) == ("finished", True)
    assert quick_train(Doors, 1024, until=-3, game_settings=rules).status == "reached"


def test_the_first_scores_are_not_those_of_the_short_games():
    seen = []
    settings = {"game_settings": {"copies": 100}, "algo_settings": {"rollout": 4}}
    run = quick_train(ShortOrLong, 12_000, callback=lambda now: seen.append(now.score), **settings)
    assert seen[0] is None
    assert max(abs(score) for score in seen if score is not None) < 35
    assert abs(read_history(run.path).curve[0, 2]) < 35


def test_logged_losses_are_means_over_the_update(monkeypatch):
    entropies, loss = [], PPO._loss

    def noted(self, *batch):
        total, parts = loss(self, *batch)
        entropies.append(float(parts[2].detach().mean()))
        return total, parts

    monkeypatch.setattr(PPO, "_loss", noted)
    settings = {"epochs": 4, "minibatch": 16, "lr": 0.03, "fused": False, "overlap": False}
    run = quick_train(Bandit, 64, algo_settings=settings)
    assert np.ptp(entropies) > 0.01
    assert float(rows(run.path / "metrics.csv")[0]["entropy"]) == pytest.approx(np.mean(entropies))
