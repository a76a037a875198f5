"""Ordinary games run as their authors wrote them."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import TimeLimit

import playfield
from playfield.api.games import check
from playfield.core import limits
from playfield.games.gym.results import as_image
from tests import probes
from tests.helpers import HERE, obs, quick_train, reset, ruled, step

COUNTER = "from tests.probes import Counter\n"


def played(game, episodes=1, **settings):
    return playfield.evaluate("random", game, episodes=episodes, game_settings=HERE | settings)


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


def showing(space, *values):
    class Game(probes.Counter):
        observation_space = space

        def observe(self):
            return values[min(self.t, len(values) - 1)]

    return partial(Game, max(3, len(values)))


@pytest.fixture(autouse=True)
def _keeping_the_import_path(monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.mark.parametrize(
    ("dtype", "value", "named"),
    [
        (np.uint8, np.array([256]), "256"),
        (np.uint8, np.array([-1], np.int8), "-1"),
        (np.int8, [200], "200"),
        (np.int32, np.array([2.5]), "2.5"),
        (np.int64, np.array([np.nan]), "nan"),
        (bool, np.array([2]), "2"),
        (np.float16, np.array([1e6], np.float32), "1000000"),
        (np.float32, np.array([2**24 + 1]), "16777217"),
    ],
)
@pytest.mark.parametrize("vector", [False, True])
def test_a_value_that_its_dtype_cannot_hold_is_refused_by_name(dtype, value, named, vector):
    game = showing(spaces.Box(0, 1, (1,), dtype), *[np.zeros(1, dtype)] * 20, value)
    with pytest.raises(playfield.PlayfieldError, match=f"step 20: .* held {named}.*cannot hold"):
        played((lambda: SyncVectorEnv([game])) if vector else game)


def test_training_and_check_refuse_it_too():
    game = showing(spaces.Box(0, 255, (1,), np.uint8), np.array([512]))
    assert "held 512" in check(game, HERE)[-1].advice
    with pytest.raises(playfield.PlayfieldError, match="held 512"):
        quick_train(game)


def test_a_batched_games_values_must_fit_too():
    class Wide(playfield.Game):
        step = render = state = restore = None

        def __init__(self, copies):
            seen, pressed = spaces.Box(0, 255, (1,), np.uint8), spaces.Discrete(2)
            self.spec = playfield.GameSpec(
                name="wide", observation_space=seen, action_space=pressed, copies=copies
            )

        def reset(self, *_):
            now = playfield.Step.blank(self.spec)
            now.obs["obs"] = np.full((1, 1, 1), 300)
            return now

    with pytest.raises(playfield.PlayfieldError, match="held 300"):
        played(Wide)


def test_a_tuple_with_too_many_members_is_refused():
    with pytest.raises(playfield.PlayfieldError, match="not laid out"):
        played(showing(spaces.Tuple([spaces.Discrete(2)]), (0, 1)))


@pytest.mark.parametrize(
    ("values", "dtype"),
    [((1.7e9, 1.7e9 + 1), np.float64), ((1e3, 1e3 + 1e-6), np.float64), ((0.1, 0.2), np.float32)],
)
def test_floats_keep_their_precision_where_the_declared_one_would_merge_them(values, dtype):
    game = ruled(showing(spaces.Dict(x=probes.box(1)), *({"x": np.array([v])} for v in values)))
    seen = [now.obs["x"].ravel()[0] for now in (reset(game), step(game))]
    assert (seen, seen[0].dtype) == (list(map(dtype, values)), dtype)


class Endless(probes.Counter):
    def __init__(self):
        super().__init__(-1)


class Stopwatch(probes.Counter):
    def __init__(self):
        super().__init__(60, cut=True)
        self.max_steps = 60


class HalfSteps(gymnasium.Wrapper):
    """Each move takes two actions."""

    def reset(self, **options):
        self.waiting = False
        return super().reset(**options)

    def step(self, action):
        self.waiting = not self.waiting
        return (np.zeros(1), 0.0, False, False, {}) if self.waiting else super().step(action)


@pytest.mark.parametrize(
    "game",
    [
        lambda: TimeLimit(Endless(), 60),
        lambda: gymnasium.Wrapper(TimeLimit(TimeLimit(Endless(), 60), 90)),
        lambda: SyncVectorEnv([lambda: TimeLimit(Endless(), 60)]),
        Stopwatch,
    ],
)
def test_a_games_own_limit_beats_that_of_evaluation(game, monkeypatch):
    monkeypatch.setattr(limits, "EVALUATION_STEPS", 50)
    assert (ruled(game).spec.max_steps, played(game).scores) == (60, [60])


def test_a_limit_inside_a_wrapper_is_left_to_the_game_unless_another_is_asked_for():
    assert played(lambda: HalfSteps(TimeLimit(Endless(), 10))).lengths == [20]
    assert played(lambda: TimeLimit(Endless(), 10), max_steps=15).lengths == [15]


@pytest.mark.parametrize("lives", [[3, 3], None, "three", np.inf, {"a": 1}])
def test_lives_that_are_no_number_and_odd_metadata_are_left_alone(lives):
    class Odd(probes.Counter):
        metadata = {"render_fps": lives} if lives else None

        def info(self):
            return {"lives": lives}

    assert played(Odd).scores == [3]


@pytest.mark.parametrize("workers", [0, 1])
def test_a_game_that_quits_pygame_when_it_is_closed_can_be_made_again(workers, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    text = """
import sys, pygame
pygame.init()
class Game(Counter):
    def __init__(self):
        super().__init__()
        self.screen, self.font = pygame.display.set_mode((48, 36)), pygame.font.Font(None, 14)
    def observe(self):
        self.screen.blit(self.font.render("0", True, "white"), (0, 0))
        return super().observe()
    def close(self):
        pygame.quit()
        sys.exit()
"""
    write({"quitter.py": COUNTER + text})
    for _ in range(2 - workers):
        assert played("quitter.py:Game", 2, workers=workers).scores == [3, 3]


def test_a_script_hands_over_its_classes_and_its_ids():
    script = """
import gymnasium, playfield, pygame
class Mine(Counter):
    def render(self):
        return pygame.surfarray.array3d(pygame.Surface((9, 9)))
gymnasium.register("Mine-v0", entry_point="__main__:Mine", kwargs={"length": 4})
for game in (Mine, "Mine-v0", lambda: gymnasium.make("Mine-v0", length=5)):
    with playfield.make(game, game_settings={"workers": 1}) as made:
        now = made.reset()
        while not now.finished:
            now = made.step(0)
        print("score", now.finished.totals.item())
"""
    write({"script.py": COUNTER + script})
    path = os.pathsep.join(filter(None, sys.path))
    done = subprocess.run(
        [sys.executable, "script.py"],
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONPATH": path},
    )
    assert done.stdout.split("score ")[1:] == ["3.0\n", "4.0\n", "5.0\n"], done.stderr


@pytest.mark.parametrize("marked", [True, False], ids=["with __init__", "without"])
@pytest.mark.parametrize("project", ["first", "second"])
def test_a_file_in_a_package_has_its_relative_imports(marked, project):
    top, length = f"{project}/mygame", len(project)
    write(
        {
            f"{top}/common.py": f"LENGTH = {length}",
            f"{top}/envs/rules.py": "from ..common import LENGTH",
            f"{top}/envs/cue.py": COUNTER + "from .rules import *\nCue = lambda: Counter(LENGTH)",
        }
    )
    if marked:
        write({f"{top}/__init__.py": "", f"{top}/envs/__init__.py": "from .cue import Cue"})
    assert played(f"{top}/envs/cue.py:Cue").scores == [length]


def test_a_file_in_a_package_has_its_absolute_imports():
    files = {"__init__": "", "rules": "N = 4", "cue": COUNTER + "from whole.rules import N\n"}
    files["cue"] += "Cue = lambda: Counter(N)"
    write({f"project/whole/{name}.py": text for name, text in files.items()})
    assert played("project/whole/cue.py:Cue").scores == [4]


@pytest.mark.parametrize("file", ["spawned.py", "two words.v2.py"])
def test_spawned_children_can_make_the_users_class(file):
    text = "import gymnasium\nclass Mine(Counter): pass\n"
    text += "def game(): return gymnasium.vector.AsyncVectorEnv([Mine], context='spawn')"
    write({file: COUNTER + text})
    with playfield.make(f"{file}:game") as game:
        reset(game)
        assert obs(step(game)).item() == 1


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_game_under_a_path_that_is_not_utf8_trains_and_resumes(cli):
    folder = os.fsdecode(b"caf\xe9")
    write({f"{folder}/latin.py": COUNTER})
    run = quick_train(f"{folder}/latin.py:Counter", 64, out="run").path
    assert cli("resume", run, "--steps", 128, "--trust-code").status == 0
    assert cli("eval", run, "--trust-code", "--game.workers", 0).status == 0


def test_a_moved_game_is_asked_for_by_its_flag(cli):
    write({"old/moving.py": COUNTER})
    run = quick_train("old/moving.py:Counter", 64).path
    Path("old").rename("new")
    for command in ("eval", "resume"):
        assert "--game FILE.py:Counter" in cli(command, run, "--trust-code").err


GREY = np.full((6, 8, 3), 51, np.uint8)


@pytest.mark.parametrize(
    "drawn",
    [
        GREY / 255,
        GREY * 1.0,
        GREY.astype(int),
        GREY[..., 0],
        GREY.transpose(2, 0, 1),
        [0 * GREY, GREY],
    ],
)
def test_a_picture_is_understood_however_it_is_drawn(drawn):
    assert np.array_equal(as_image(drawn), GREY)


def test_a_subclass_that_passes_its_keywords_on_is_asked_to_draw():
    class Base(probes.Counter):
        def __init__(self, render_mode=None):
            super().__init__()
            self.render = lambda: GREY if render_mode else None

    class Derived(Base):
        def __init__(self, **options):
            super().__init__(**options)

    with playfield.make(Derived, render=True, game_settings=HERE) as game:
        game.reset()
        assert np.array_equal(game.render(0), GREY)


def test_dm_control_runs_at_its_real_speed():
    with ruled("dm_control/cartpole-swingup-v0") as game:
        assert game.spec.steps_per_second == pytest.approx(100)
