from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import playfield
from playfield.algos.tamer.credit import credit
from tests.helpers import REPOSITORY, rows


def test_credit_follows_the_coachs_delay():
    shares = [credit(0, 1, heard, 0.2, 4) for heard in (0.1, 2, 4.5, 6)]
    assert shares == pytest.approx([0, 0.2632, 0.1316, 0], abs=1e-4)


@given(st.floats(4, 20), st.floats(0.05, 3))
def test_the_credit_for_a_signal_sums_to_one(heard, length):
    began = np.arange(0, 25, length)
    assert credit(began, began + length, heard, 0.2, 4).sum() == pytest.approx(1)


QUIZ = """
import gymnasium

class Quiz(gymnasium.Env):
    # It pays for the opposite of what the coach likes.
    observation_space, action_space = gymnasium.spaces.Discrete(4), gymnasium.spaces.Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.state = 0
        return 0, {}

    def step(self, action):
        reward, self.state = float(action != self.state % 2), int(self.np_random.integers(4))
        return self.state, reward, False, False, {}

def act(obs):
    return obs % 2
"""


def test_it_learns_what_a_late_coach_likes_and_not_the_reward(cli):
    Path("quiz.py").write_text(QUIZ)
    words = [
        "--coach",
        "quiz.py:act",
        "--steps",
        3000,
        "--seed",
        0,
        "--algo.epsilon",
        1,
        "--algo.pace",
        2,
    ]
    result = cli(
        "teach", "quiz.py:Quiz", *words, "--algo.lr", 0.0003, "--game.workers", 0, "--json"
    ).json
    assert list(map(playfield.load(result["run"]).act, range(4))) == [0, 1, 0, 1]
    assert result["coach"] == "scripted"
    assert {row["coach"] for row in rows(Path(result["run"], "feedback.csv"))} == {"scripted"}


def test_a_lesson_goes_on_exactly_where_it_stopped(cli):
    words = [
        "teach",
        "MountainCar-v0",
        "--coach",
        REPOSITORY / "examples/mountain_car.py",
        "--seed",
        0,
    ]
    for out, steps in (("whole", 400), ("broken", 150), ("broken", 400)):
        assert cli(*words, "--out", out, "--steps", steps).status == 0
    assert (
        Path("broken/agent.safetensors").read_bytes()
        == Path("whole/agent.safetensors").read_bytes()
    )
    assert rows("broken/feedback.csv") == rows("whole/feedback.csv") != []
