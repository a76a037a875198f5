"""SAC and hindsight replay."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

import playfield
from playfield.algos.common.compiled_optimiser import CompiledOptimiser
from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.replay.hindsight import Hindsight
from playfield.algos.sac.learner import _Explorer
from playfield.nets.squashed_gaussian import sample_with_log_prob
from tests import probes
from tests.helpers import HERE, assert_same_runs, rows, weights

SMALL = {"hidden": "32,32", "minibatch": 64, "learn_after": 256, "update_every": 4}


def train(game, steps, algo="sac", arg=None, settings=None, **options):
    game_settings = HERE | {"copies": 8, "arg": arg or {}, "novelty_bonus": 0}
    settings = SMALL | (settings or {})
    options = {"seed": 0, "game_settings": game_settings, "algo_settings": settings} | options
    return playfield.train(game, algo, steps=steps, **options).path


class Steered(probes.Treadmill):
    action_space = probes.box(2, low=-1, high=1)


class Unbounded(probes.Treadmill):
    action_space = probes.box(1)


class FlipBits(gymnasium.Env):
    """A random walk finds the goal in one game of a hundred."""

    BITS = 10
    observation_space = spaces.Dict(
        achieved_goal=spaces.MultiBinary(BITS), desired_goal=spaces.MultiBinary(BITS)
    )
    action_space = spaces.Discrete(BITS)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, (self.bits, self.goal) = 0, self.np_random.integers(2, size=(2, self.BITS))
        return self.see(), {}

    def see(self):
        return {"achieved_goal": self.bits.astype("i1"), "desired_goal": self.goal.astype("i1")}

    def step(self, action):
        self.t, self.bits[action] = self.t + 1, 1 - self.bits[action]
        reward = float(self.compute_reward(self.bits, self.goal, {}))
        return self.see(), reward, reward == 0, self.t == self.BITS, {"is_success": reward == 0}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -(achieved_goal != desired_goal).any(axis=-1).astype(float)


def test_the_log_prob_is_that_of_a_squashed_gaussian():
    torch.manual_seed(0)
    outputs, noise = torch.randn(50, 2).double(), torch.randn(50, 1).double().requires_grad_()
    action, log_prob = sample_with_log_prob(outputs, noise)
    (stretch,) = torch.autograd.grad(action.sum(), noise)
    expected = torch.distributions.Normal(0, 1).log_prob(noise) - stretch.log()
    torch.testing.assert_close(log_prob, expected[:, 0])


def test_it_learns_actions_within_lopsided_bounds():
    run = train(probes.FarQuiz, 4000, settings={"gamma": 0.5})
    assert playfield.evaluate(run, probes.FarQuiz, game_settings=HERE).mean > 0.95


@pytest.mark.parametrize(("cut", "value"), [(True, 2), (False, 1)])
def test_a_time_limit_is_bootstrapped_and_an_end_is_not(cut, value):
    settings = {"gamma": 0.5, "tau": 0.1, "alpha": 1e-6}
    run = train(Steered, 2000, arg={"length": 1, "cut": cut}, settings=settings)
    assert float(rows(run / "metrics.csv")[-1]["value"]) == pytest.approx(value, abs=0.1)


def test_the_compiled_gradients_are_autograds(monkeypatch):
    gradients = []

    def note_and_wander(optimiser, gradient_of, rate):
        own = [torch.as_tensor(gradient_of[p][..., : p.shape[-1]]) for p in optimiser.parameters]
        gradients.append(torch.cat([x.flatten() for x in own]))
        rng = np.random.default_rng(len(gradients))
        for parameter in optimiser.parameters:
            parameter.detach().add_(torch.tensor(rng.normal(0, 0.05, parameter.shape)))

    monkeypatch.setattr(Optimiser, "apply_gradients", note_and_wander)
    monkeypatch.setattr(CompiledOptimiser, "apply_arrays", note_and_wander)
    monkeypatch.setattr("playfield.algos.sac.learner._ROWS_DRAWN_TOGETHER", 1)
    found = []
    for fused in (True, False):
        settings = {"fused": fused, "hidden": "20,9", "minibatch": 33, "update_every": 32}
        train("Pendulum-v1", 512, settings=settings | {"overlap": False, "alpha": 0.5})
        found.append(gradients[:6])
        gradients.clear()
    assert len(found[0]) == 6
    torch.testing.assert_close(*found, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("method", ["muon", "adam"])
def test_the_compiled_optimiser_steps_as_the_plain_one_does(method, monkeypatch):
    both = []
    for name in ("compiled", "plain"):
        settings = {"optimiser": method, "hidden": "20,40", "muon_every": 2, "decay": 0.1}
        both.append(weights(train("Pendulum-v1", 384, settings=settings, out=name)))
        monkeypatch.setattr(CompiledOptimiser, "apply_arrays", _through_torch)
    for name, ours in both[0].items():
        np.testing.assert_allclose(ours, both[1][name], atol=2e-3)


def _through_torch(optimiser, gradient_of, rate):
    exact = {p: torch.tensor(x[..., : p.shape[-1]]) for p, x in gradient_of.items()}
    optimiser.apply_gradients(exact, rate)


@pytest.mark.parametrize(
    ("game", "cure"), [("cartpole", "--algo dqn"), (Unbounded, "Bound them, or use --algo ppo")]
)
def test_what_it_cannot_do_is_refused_with_the_learner_to_use(game, cure):
    with pytest.raises(playfield.PlayfieldError, match=cure):
        train(game, 100)


@pytest.mark.parametrize(("reward", "searches"), [(-1.0, True), (1.0, False)])
def test_some_copies_play_at_random_early_on_until_the_game_pays(monkeypatch, reward, searches):
    class Paying(Steered):
        def step(self, action):
            obs, _, *rest = super().step(action)
            return obs, reward, *rest

    at_random = []
    begin = _Explorer.begin_rollout
    monkeypatch.setattr(
        _Explorer, "begin_rollout", lambda *given: (at_random.append(given[3]), begin(*given))
    )
    train(Paying, 640, settings={"rollout": 8, "learn_after": 64})
    assert at_random == [8] + [2 * searches] * 2 + [0] * 7


def test_it_is_the_default_for_robots_unless_the_run_needs_ppo():
    for settings, learner in [({}, "sac"), ({"epochs": 2}, "ppo")]:
        options = {"game_settings": HERE | {"copies": 2}, "algo_settings": settings}
        assert f"-{learner}-" in playfield.train("Hopper-v5", steps=1, **options).path.name


def test_hindsight_gives_the_reward_and_the_end_of_the_new_goal_and_resumes(monkeypatch):
    samples, relabel = [], Hindsight.relabel

    def note(hindsight, sample, *rest):
        before = copy.deepcopy(sample.obs.obs["desired_goal"])
        relabel(hindsight, sample, *rest)
        samples.append((before, copy.deepcopy(sample), hindsight.ends_at_goal))

    monkeypatch.setattr(Hindsight, "relabel", note)
    monkeypatch.setattr(FlipBits, "compute_reward", lambda _, a, d, i: -1.0 * (a != d)[..., 0])
    whole = train(FlipBits, 1000, "dqn", out="whole")
    before, sample, ends_at_goal = samples[-1]
    after = sample.next_obs.obs
    reached = (after["achieved_goal"] == after["desired_goal"])[:, 0]
    assert ends_at_goal
    assert (before != after["desired_goal"]).any()
    assert (sample.obs.obs["desired_goal"] == after["desired_goal"]).all()
    assert (sample.reward[:, 0] == reached - 1.0).all()
    assert ((sample.discount == 0) == reached).all()
    broken = train(FlipBits, 1000, "dqn", out="broken", callback=lambda now: now.steps < 600)
    playfield.resume(broken, game=FlipBits)
    assert_same_runs(whole, broken)


def test_hindsight_favours_the_steps_that_change_the_achieved_goal(monkeypatch):
    class Block(gymnasium.Env):
        """It is knocked once in each game."""

        names = ("observation", "achieved_goal", "desired_goal")
        observation_space = spaces.Dict(dict.fromkeys(names, spaces.Box(0, 99, (1,))))
        action_space = spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            self.t = -1
            return self.step(0)[0], {}

        def step(self, action):
            self.t += 1
            obs = np.float32([[self.t], [self.t >= 30], [2]])
            return dict(zip(self.names, obs, strict=True)), -1.0, False, self.t == 60, {}

        def compute_reward(self, achieved, desired, info):
            return -1.0 * (achieved != desired)[..., 0]

    drawn, relabel = [], Hindsight.relabel

    def note(hindsight, sample, *rest):
        relabel(hindsight, sample, *rest)
        steps, after = sample.next_obs.obs["observation"][:, 0], sample.next_obs.obs
        plain = -1.0 * (after["achieved_goal"] != after["desired_goal"])[:, 0]
        drawn.append((steps, sample.probability, sample.reward[:, 0] - plain))

    monkeypatch.setattr(Hindsight, "relabel", note)
    train(Block, 3000, "dqn", settings={"learn_after": 600})
    steps, _, bonus = map(np.concatenate, zip(*drawn[:5], strict=True))
    assert ((bonus > 0) == (steps == 30)).all()
    assert 0.3 < bonus.max() < 1
    steps, weights, bonus = drawn[-1]
    assert not bonus.any()
    assert (weights[steps < 15] == 1).all()
    assert (abs(steps - 30) < 12).mean() > 0.8


@pytest.mark.slow
def test_hindsight_finds_goals_that_plain_replay_does_not():
    successes = []
    for settings in ({}, {"hindsight": 0}):
        run = train(FlipBits, 30_000, "dqn", settings={"hidden": "128"} | settings)
        result = playfield.evaluate(run, FlipBits, game_settings=HERE)
        successes.append(result.metrics["is_success"])
    assert successes[0] > 0.9 > 0.3 > successes[1]
