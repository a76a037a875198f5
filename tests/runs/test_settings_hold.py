"""A setting does what it says, or is refused."""

import re
import threading
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

import pytest
import torch

import playfield
from playfield.algos.common.learner_thread import LearnerThread
from playfield.algos.context import Context
from playfield.algos.registry import ALGOS
from playfield.core.learner import StepReport
from playfield.core.settings import parse
from playfield.experiments.sweeps.plans import Setting
from playfield.games.settings import GameSettings
from playfield.nets import tensors
from playfield.runs import presets, time_budget
from playfield.runs.config import device
from playfield.runs.config.resolve import resolve_config
from playfield.runs.config.settings import RunSettings
from playfield.runs.config.sources import ConfigSource
from tests.helpers import quick_train

SWITCHES = {"double", "dueling", "prioritised", "n_step", "distributional", "noisy"}


def resolved(game, algo, **run):
    return resolve_config(ConfigSource(run=run, game={"name": game}, algo={"name": algo}), [])[0]


@pytest.mark.parametrize("name", playfield.names("presets"))
def test_every_table_of_a_preset_is_valid_for_every_learner_that_it_names(name):
    for tags, layer in presets.tables_of(name):
        parse(RunSettings, layer.run, "")
        GameSettings.parse(layer.game, "atari")
        of_learners = tags - set(presets.TAGS)
        learners = [algo for key, algo in ALGOS.items() if of_learners <= {key, *algo.kinds}]
        assert learners, tags
        for algo in learners:
            parse(algo.settings, layer.algo, "algo.")


def test_an_unknown_tag_is_an_error(monkeypatch):
    monkeypatch.setattr(presets, "_read", lambda _: {"when": {"ppo pictuers": {}}})
    with pytest.raises(playfield.PlayfieldError, match=r"'pictuers'\. Did you mean pictures"):
        list(presets.tables_of("mine"))


PAPER_NETWORK = {
    "network": "nature",
    "channels": (),
    "hidden": (),
    "waves": 0,
    "activation": "relu",
    "layer_norm": False,
    "memory": "none",
    "bfloat16": False,
    "overlap": False,
    "warmup": 0,
    "decay": 0,
    "gamma": 0.99,
    "optimiser": "adam",
    "lr": 0.00025,
    "normalise_reward": False,
}
PLAIN_PPO = PAPER_NETWORK | {
    "shared": True,
    "centre": False,
    "policy_gain": 1,
    "combinations": 1,
    "distributional": False,
    "kl_weight": 0,
    "precondition": False,
    "persistence": 1,
    "temperature": 1,
    "advantage_floor": 1e-8,
    "lam": 0.95,
    "entropy": 0.01,
    "epochs": 4,
    "minibatch": 256,
}
PLAIN_DQN = PAPER_NETWORK | dict.fromkeys(SWITCHES, False) | {"n_step": 1, "gap": 0, "huber": True}
PLAIN_DQN |= {"minibatch": 32, "update_every": 4, "schedule": "constant"}
ZOO_DQN = PLAIN_DQN | {"lr": 0.0001, "buffer": 100_000, "learn_after": 100_000, "explore": 0.1}
ZOO_DQN |= {"target_every": 1000, "epsilon_end": 0.01, "max_grad_norm": 10}
MNIH_DQN = PLAIN_DQN | {"optimiser": "rmsprop", "buffer": 1_000_000, "learn_after": 50_000}
MNIH_DQN |= {"target_every": 10_000, "epsilon_end": 0.1, "explore": 0.02}
ALL_ON = dict.fromkeys(SWITCHES, True) | {"n_step": 3}
NOT_FOR_THE_PAPERS = ("level-generator", "sac", "alphazero", "go-explore")
GOLDEN = {
    ("deepmind", "ppo"): PLAIN_PPO | {"rollout": 128, "clip": 0.1, "value_weight": 0.5},
    ("deepmind", "dqn"): ZOO_DQN,
    ("deepmind", "rainbow"): ZOO_DQN | ALL_ON,
    ("deepmind", "pqn"): PAPER_NETWORK | {"layer_norm": True, "lam": 0.65, "epochs": 2},
    ("deepmind", "decision-values"): PAPER_NETWORK | {"lr": 0.0001},
    ("deepmind", "clone"): PAPER_NETWORK,
    ("nature", "clone"): PAPER_NETWORK,
    ("nature", "ppo"): PLAIN_PPO,
    ("nature", "dqn"): MNIH_DQN,
    ("nature", "rainbow"): MNIH_DQN | ALL_ON,
    ("nature", "pqn"): PAPER_NETWORK | {"layer_norm": True},
    ("nature", "decision-values"): PAPER_NETWORK | {"optimiser": "rmsprop"},
}


@pytest.mark.parametrize("preset", ["deepmind", "nature"])
@pytest.mark.parametrize("algo", [name for name in ALGOS if name not in NOT_FOR_THE_PAPERS])
def test_the_papers_presets_resolve_to_the_papers_settings(preset, algo):
    config = resolved("pong", algo, preset=preset)
    game, learner = config.game_config.settings.values(), asdict(config.algo_settings)
    paper = {"frame_skip": 4, "max_pool": True, "noops": 30, "max_frames": 108_000, "stagger": 0}
    paper |= {"grey": True, "width": 84, "height": 84, "stack": 4, "pixels": "unit", "sticky": 0}
    assert {key: game[key] for key in paper} == paper
    assert game["fire_reset"] == (preset == "deepmind")
    assert learner.get("network", "nature") == "nature"
    golden = {key: v for key, v in GOLDEN.get((preset, algo), {}).items() if key in learner}
    assert {key: learner[key] for key in golden} == golden
    assert golden or "gradient" not in ALGOS[algo].kinds


@pytest.mark.parametrize("game", ["pong", "LunarLander-v3", "billiards", "connect-four"])
def test_dqn_and_rainbow_differ_only_by_the_switches(game):
    dqn, rainbow = (resolved(game, algo, seed=0) for algo in ("dqn", "rainbow"))
    theirs = asdict(rainbow.algo_settings)
    assert {
        key for key, value in asdict(dqn.algo_settings).items() if value != theirs[key]
    } <= SWITCHES
    assert replace(dqn, algo="", algo_settings=None) == replace(
        rainbow, algo="", algo_settings=None
    )


def test_a_run_names_its_switches_and_its_device(cli):
    said = cli("train", "cartpole", "--algo", "dqn", "--steps", 1, "--algo.noisy", "true").err
    assert "dqn (double, noisy, 3-step)" in said
    assert "device cpu" in said


@pytest.mark.parametrize(
    ("algo", "game", "learner"),
    [
        ("es", {"position_bonus": 0.1}, {}),
        ("jerk", {"reward_scale": 2}, {}),
        ("tamer", {"pixel_bonus": 0.1}, {}),
        ("ppo", {"grey": True}, {}),
        ("ppo", {"per_seat": True}, {}),
        ("ppo", {}, {"network": "board"}),
    ],
)
def test_a_setting_that_could_do_nothing_is_refused(algo, game, learner):
    with pytest.raises(playfield.PlayfieldError, match=r"Leave out --(game|algo)\."):
        resolve_config(
            ConfigSource(game={"name": "cartpole", **game}, algo={"name": algo, **learner}), []
        )


def test_init_inherits_the_function_that_the_weights_belong_to():
    network = {"activation": "tanh", "policy_gain": 2.0, "hidden": (8,), "layer_norm": False}
    first = quick_train("CartPole-v1", 64, game_settings={"stack": 2}, algo_settings=network)
    config = resolved("cartpole", "ppo", init=str(first.path))
    assert {key: getattr(config.algo_settings, key) for key in network} == network
    assert config.game_config.settings.view.stack == 2
    assert resolved("cartpole", "rainbow", init=str(first.path)).algo_settings.distributional


def test_minutes_are_fitted_to_the_speed_at_which_a_replay_learner_learns(monkeypatch):
    class Replaying:
        """1,000 steps a second until step 5,000, and then 100."""

        metric_names, now, steps = ("learn_seconds",), 0.0, 0
        state = restore = lambda *_: None

        def monotonic(self):
            return self.now

        def advance(self, done):
            self.steps += 100
            self.now += 1 if self.steps > 5000 else 0.1
            metrics = {"learn_seconds": 1} if self.steps > 5000 else {}
            return StepReport(steps=100, frames=100, finished=[], metrics=metrics)

    monkeypatch.setattr(time_budget, "time", learner := Replaying())
    steps, minutes = time_budget.fit_budget(learner, 1)
    assert 0.85 < (5 + (steps - 5000) / 100) / (60 * minutes) <= 1


def test_auto_takes_a_gpu_for_pictures_and_never_moves_a_run_that_has_begun(monkeypatch):
    assert resolved("pong", "ppo").run.device == "cpu"
    monkeypatch.setattr(device, "_cuda_works", lambda: True)
    assert resolved("cartpole", "ppo").run.device == resolved("pong", "es").run.device == "cpu"
    config = resolved("pong", "ppo")
    assert (config.run.device, config.algo_settings.subsample) == ("cuda", 1)
    assert resolved("pong", "ppo", device="cpu").algo_settings.subsample < 1

    in_a_sweep = Setting("ppo", {}).flags(ConfigSource(game={"name": "pong"}), 0)
    assert resolve_config(in_a_sweep, [])[0].run.device == "cpu"

    (file := Path("config.toml")).write_text(config.with_run(device="auto").to_toml())
    assert resolve_config(ConfigSource(), [file], resuming=True)[0].run.device == "cpu"
    assert resolve_config(ConfigSource(), [file], own_network=True)[0].run.device == "cpu"


@pytest.mark.parametrize(("network", "threads"), [("small", 2), ("nature", 8)])
def test_only_a_large_network_learns_on_many_threads(network, threads):
    settings = ALGOS["ppo"].settings(network=network, minibatch=256, overlap=True)
    assert [settings.threads(cores, images=True) for cores in (2, 16)] == [1, threads]


def test_each_rank_takes_its_own_card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 4)
    monkeypatch.setenv("LOCAL_RANK", "2")
    monkeypatch.setattr(torch, "ones", lambda *_, device: torch.zeros(1))
    assert tensors.choose_device("cuda") == torch.device("cuda:2")


def test_metal_is_driven_from_one_thread():
    context = Context(game_config=None, game_info=None, seed=0, cores=2, device="mps")
    with closing(LearnerThread(context, True, torch.device("mps"), compiled=False)) as thread:
        learning = thread.submit(lambda: {"thread": threading.get_ident()})
        assert learning.result()["thread"] == threading.get_ident()


def test_help_says_where_each_value_comes_from_and_its_usual_name(cli):
    text = " ".join(cli("train", "pong", "--algo.clip", 0.3, "--help").out.split())
    assert re.search(r"--steps [0-9]+ \[preset pong", text)
    assert re.search(r"--algo.lam [^\[]*Elsewhere: gae_lambda\. \[preset ", text)
    assert re.search(r"--algo.clip 0.3 [^\[]*\[a flag\]", text)


def test_the_atari_recipe_grows_with_the_budget_and_leaves_a_named_network_its_width():
    def width(**flags):
        return resolved("pong", "ppo", **flags).algo_settings.widths(convolved=True)

    assert [width(minutes=minutes) for minutes in (2, 20, 120)] == [(128,), (256,), (512,)]
    flags = ConfigSource(game={"name": "pong"}, algo={"network": "nature"})
    assert resolve_config(flags, [])[0].algo_settings.widths(convolved=True) == (512,)
