"""Well-known ids, with small stand-ins for the packages that register them."""

import sys
from pathlib import Path

import gymnasium
import pytest

import playfield
from playfield.games.gym.packages import PACKAGES, package_of
from tests.helpers import HERE, quick_train

FLAPPY = """
import gymnasium
from tests.probes import Counter

def Bird(use_lidar=True):
    return Counter({True: 3, False: 5}[use_lidar])

gymnasium.register("FlappyBird-v0", "flappy_bird_gymnasium:Bird")
"""
MINATAR = """
import gymnasium, numpy as np
from types import SimpleNamespace
from tests.probes import Echo

class BaseEnv(Echo):
    def __init__(self):
        super().__init__(1)
        self.game = SimpleNamespace(random=np.random.RandomState(), last_action=0)
        self.game.env = SimpleNamespace()

    def reset(self, seed=None, options=None):
        self.game.seed(seed)
        return super().reset()

    def step(self, action):
        paid, self.game.last_action = self.game.last_action + self.game.env.random.rand(), action
        return super().step(paid)

def register_envs():
    gymnasium.register("MinAtar/Breakout-v1", "minatar.gym:BaseEnv")
"""


@pytest.fixture
def install(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    modules, ids = [], set(gymnasium.registry)

    def write(module, text):
        path = Path(*module.split(".")).with_suffix(".py")
        path.parent.mkdir(exist_ok=True)
        (path.parent / "__init__.py").touch()
        path.write_text(text)
        modules.extend([module, module.partition(".")[0]])

    yield write
    for module in modules:
        sys.modules.pop(module, None)
    for name in set(gymnasium.registry) - ids:
        del gymnasium.registry[name]


def test_an_id_trains_resumes_and_scores_with_no_trust_and_only_workers_import_it(cli, install):
    install("flappy_bird_gymnasium", FLAPPY)
    small = ["--game.copies", 2, "--game.workers", 1, "--algo.rollout", 16, "--algo", "ppo"]
    asked = ["FlappyBird-v0", "--game.arg", "use_lidar=false", "--steps", 32, "--out", "run"]
    assert cli("train", *asked, *small).status == 0
    assert "flappy_bird_gymnasium" not in sys.modules
    assert cli("resume", "run", "--steps", 64, "--game.workers", 0).status == 0
    scored = cli("eval", "run", "--episodes", 1, "--game.workers", 0, "--json")
    assert scored.json["results"][0]["scores"] == [5]


def test_a_wrong_version_of_an_installed_id_is_corrected(install):
    install("flappy_bird_gymnasium", FLAPPY)
    with pytest.raises(playfield.PlayfieldError, match="Did you mean FlappyBird-v0"):
        playfield.evaluate("random", "FlappyBird-v7", game_settings=HERE)


def test_minatar_follows_its_seed_alone(install):
    install("minatar.gym", MINATAR)
    options = {"episodes": 40, "seed": 0, "game_settings": HERE}  # two games a copy
    scores = playfield.evaluate("random", "MinAtar/Breakout-v1", **options).scores
    assert len(set(scores)) == 40
    assert max(scores) < 1


@pytest.mark.parametrize("package", [p for p in PACKAGES if not p.extra], ids=lambda p: p.top)
def test_a_missing_package_is_named(package, monkeypatch):
    monkeypatch.setitem(sys.modules, package.top, None)
    with pytest.raises(playfield.PlayfieldError, match=f'pip install "{package.requirement}"'):
        playfield.evaluate("random", package.example)


def test_no_pattern_claims_one_of_gymnasiums_own_ids():
    own = [n for n, x in gymnasium.registry.items() if str(x.entry_point).startswith("gymnasium.")]
    assert own
    assert not any(map(package_of, own))


def test_an_unknown_id_is_shown_with_its_module(cli):
    assert "my_package:Dragon-v2" in cli("train", "Dragon-v2").err
    assert "Did you mean FlappyBird-v0" in cli("train", "flappybird").err


def test_a_run_does_not_go_on_with_another_id_of_the_same_spaces(install):
    install("flappy_bird_gymnasium", FLAPPY + FLAPPY.replace("-v0", "-v1"))
    run = quick_train("FlappyBird-v0", 64).path
    with pytest.raises(playfield.PlayfieldError, match="cannot go on with FlappyBird-v1"):
        playfield.resume(run, game="FlappyBird-v1", steps=128)
