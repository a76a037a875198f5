"""Tiny games, each with a known answer or one fault."""

import os
import time
from pathlib import Path

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode


def box(*shape, low=-np.inf, high=np.inf, dtype=np.float32):
    return spaces.Box(low, high, shape, dtype)


class Counter(gymnasium.Env):
    """Shows its step count, pays `rewards` in turn, and ends after `length` steps."""

    observation_space, action_space = box(1), spaces.Discrete(2)

    def __init__(self, length=3, cut=False, rewards=(1.0,), offset=0.0):
        self.length, self.cut, self.rewards, self.offset = length, cut, rewards, offset

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.observe(), self.info()

    def step(self, action):
        self.t, self.action = self.t + 1, action
        over = self.t == self.length
        reward = self.rewards[(self.t - 1) % len(self.rewards)]
        return self.observe(), reward, over and not self.cut, over and self.cut, self.info()

    def observe(self):
        return np.array([self.t + self.offset], np.float32)

    def info(self):
        return {}


class Treadmill(Counter):
    """One state that pays 1 a step."""

    def observe(self):
        return np.zeros(1, np.float32)


class Echo(Counter):
    """Pays the number of the action that it was given."""

    action_space = spaces.Discrete(100)

    def step(self, action):
        obs, _, *rest = super().step(action)
        return obs, float(action), *rest


class ThreeLives(Counter):
    """Each life lasts two steps and pays 10."""

    def __init__(self):
        super().__init__(6, rewards=(10.0, 0.0))

    def info(self):
        return {"lives": 3 - self.t // 2}


class Flicker(Counter):
    """A picture whose row t is lit at step t, on a plain colour."""

    observation_space = box(16, 20, 3, low=0, high=255, dtype=np.uint8)

    def observe(self):
        image = np.full((16, 20, 3), (200, 40, 90), np.uint8)
        image[self.t % 16] = 255
        return image


class Pad(Flicker):
    """Pays the number whose bits are the buttons held."""

    buttons = ["B", "A", "MODE", "START", "UP", "DOWN", "LEFT", "RIGHT", "C", "Y", "X", "Z"]
    action_space = spaces.MultiBinary(12)

    def step(self, action):
        obs, _, *rest = super().step(action)
        return obs, float(action @ 2 ** np.arange(12)), *rest


class TwoObjectives(Counter):
    reward_space, objectives = box(2), ("gold", "time")

    def __init__(self):
        super().__init__(3, rewards=(np.array([2.0, -1.0]),))


class Faulty(Counter):
    """Goes wrong on its `at`-th step in all, for as long as the file `flag` exists."""

    def __init__(self, fault, at=10, flag=__file__):
        super().__init__(7)
        self.fault, self.at, self.flag, self.total = fault, at, Path(flag), 0

    def reset(self, **options):
        if self.fault == "hang in reset" and self.flag.exists():
            time.sleep(1000)
        return super().reset(**options)

    def step(self, action):
        obs, reward, *rest = super().step(action)
        self.total += 1
        if self.total == self.at and self.flag.exists():
            match self.fault:
                case "raise":
                    raise ZeroDivisionError("the dragon ate the board")
                case "exit":
                    os._exit(3)
                case "hang":
                    time.sleep(1000)
                case "nan":
                    obs = obs * np.nan
                case "nan reward":
                    reward = float("nan")
                case "shape":
                    obs = np.zeros(5, np.float32)
        return obs, reward, *rest


class Unseeded(Counter):
    def observe(self):
        return np.random.default_rng().random(1, np.float32)


class OutOfBounds(Counter):
    observation_space = box(1, low=0, high=1)


class SharedState(Counter):
    hits = [0]

    def reset(self, **options):
        self.hits[0] = 0
        return super().reset(**options)

    def observe(self):
        self.hits[0] += 1
        return np.array(self.hits, np.float32)


class OldStyle:
    """The API of Gym before 0.26: seed(), a bare observation, four values and render(mode)."""

    observation_space = box(24, 32, 3, low=0, high=255, dtype=np.uint8)
    action_space = spaces.MultiDiscrete([3, 2])

    def seed(self, seed):
        self.rng = np.random.RandomState(seed)

    def reset(self):
        self.t = 0
        return self.render()

    def step(self, action):
        self.t += 1
        self.image = self.rng.randint(256, size=(24, 32, 3), dtype=np.uint8)
        return self.image, 1, self.t == 12, {"TimeLimit.truncated": self.t == 12}

    def render(self, mode="human"):
        return np.full((24, 32, 3), 10 * self.t, np.uint8)


def counters(mode="NextStep", copies=2):
    return gymnasium.vector.SyncVectorEnv([Counter] * copies, autoreset_mode=AutoresetMode(mode))


def wrapped_counters(mode="NextStep", copies=2):
    """Like a simulator, it restarts its copies in its own time."""
    return gymnasium.vector.VectorWrapper(counters(mode, copies))


def cartpoles(render_mode=None):
    return gymnasium.make_vec("CartPole-v1", 8, render_mode=render_mode)


class CueRecall(gymnasium.Env):
    """Shows a cue, then nothing for `delay` steps, then pays for naming it."""

    observation_space, action_space = spaces.Discrete(4), spaces.Discrete(2)

    def __init__(self, delay=4):
        self.delay = delay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t, self.cue = 0, int(self.np_random.integers(2))
        return self.cue, {}

    def step(self, action):
        self.t += 1
        over = self.t > self.delay
        return 2 + (self.t >= self.delay), float(over and action == self.cue), over, False, {}

    def render(self):
        return np.full((16, 16, 3), 20 * self.t, np.uint8)


class Quiz(gymnasium.Env):
    """Ten questions, in each of which the observation shows the right action."""

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return self.next_question(), {}

    def next_question(self):
        self.answer = int(self.np_random.integers(4))
        return self.ask(self.answer)

    def step(self, action):
        assert self.action_space.contains(action), action
        self.t += 1
        reward = 0.1 * bool(self.is_right(action, self.answer))
        return self.next_question(), reward, self.t == 10, False, {}


class NestedQuiz(Quiz):
    observation_space = spaces.Dict(
        noise=box(2, 3),
        deep=spaces.Tuple(
            [spaces.Discrete(2, start=-1), spaces.Dict(bits=spaces.MultiBinary([1, 2]))]
        ),
        words=spaces.Text(9),
    )
    action_space = spaces.Tuple(
        [spaces.Discrete(2, start=5), spaces.Dict(bit=spaces.MultiBinary(1))]
    )

    def ask(self, answer):
        bits = np.array([[answer // 2, 0]], np.int8)
        noise = self.np_random.normal(size=(2, 3)).astype(np.float32)
        return {"noise": noise, "deep": (answer % 2 - 1, {"bits": bits}), "words": "hello"}

    def is_right(self, action, answer):
        return action[0] - 5 + 2 * action[1]["bit"][0] == answer


class PictureQuiz(Quiz):
    """Floats, channels first."""

    observation_space = box(2, 16, 24, low=0, high=1)
    action_space = spaces.MultiDiscrete([[2, 3]], start=[[1, -1]])

    def ask(self, answer):
        image = np.zeros((2, 16, 24), np.float32)
        image[answer % 2, 4:12, 12 * (answer // 2) :][:, :12] = 1
        return image

    def is_right(self, action, answer):
        return action.tolist() == [[1 + answer % 2, answer // 2]]


class FarQuiz(Quiz):
    """Observations near 1000, and lopsided continuous actions."""

    observation_space = box(1, dtype=np.float64)
    action_space = spaces.Box(np.array([10.0]), np.array([18.0]), dtype=np.float64)

    def ask(self, answer):
        return np.array([1000.0 + answer])

    def is_right(self, action, answer):
        return abs(action[0] - (11 + 2 * answer)) < 1


class MixedQuiz(Quiz):
    observation_space = spaces.OneOf([spaces.Discrete(2), box(1, low=0, high=1)])
    action_space = spaces.Dict(
        push=box(1, low=-1, high=1), key=box(1, low=3, high=4, dtype=np.int32)
    )

    def ask(self, answer):
        return (0, answer) if answer < 2 else (1, np.array([answer - 2], np.float32))

    def is_right(self, action, answer):
        return (action["push"][0] > 0) == (answer >= 2) and action["key"][0] == 3 + answer % 2


class MaskedQuiz(Quiz):
    observation_space = spaces.Dict(
        cue=spaces.MultiDiscrete([2, 2]), action_mask=spaces.MultiBinary(5)
    )
    action_space = spaces.Discrete(5)

    def ask(self, answer):
        self.mask = self.np_random.integers(2, size=5, dtype=np.int8)
        self.mask[answer] = 1
        return {"cue": np.array(divmod(answer, 2)), "action_mask": self.mask.copy()}

    def is_right(self, action, answer):
        assert self.mask[action], "an illegal move"
        return action == answer


class Everything(MaskedQuiz):
    """A picture, numbers, categories and a mask in; a choice and a continuous value out."""

    observation_space = spaces.Dict(
        **MaskedQuiz.observation_space.spaces, picture=box(14, 14, low=0, high=255, dtype=np.uint8)
    )
    action_space = spaces.Tuple([box(2, low=0, high=1), spaces.Discrete(5)])

    def ask(self, answer):
        return {**super().ask(answer), "picture": np.full((14, 14), 60 * answer, np.uint8)}

    def is_right(self, action, answer):
        return super().is_right(action[1], answer)


class NoLegalMove(Counter):
    def action_masks(self):
        return [self.t < 2, False]


def shaping(before, after, reward):
    return 100 * float(after[0] - before[0]) + reward


class Corridor(gymnasium.Env):
    """Cells 0 to 4. The actions are left and right, and reaching 4 pays 1."""

    observation_space, action_space = spaces.Discrete(5), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        return 0, {}

    def step(self, action):
        self.cell = max(0, self.cell + 2 * int(action) - 1)
        return self.cell, float(self.cell == 4), self.cell == 4, False, {}


class Wheel(Counter):
    """Counts round `states` states, and pays each one's reward as it is left."""

    def __init__(self, rewards=(1.0,), length=5, cut=True):
        super().__init__(length, cut, rewards)
        self.observation_space = spaces.Discrete(len(rewards))

    def observe(self):
        return self.t % len(self.rewards)


class Lottery(gymnasium.Env):
    """One step: action 0 pays 1, and action 1 pays -5 or 5."""

    observation_space, action_space = spaces.Discrete(1), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return 0, {}

    def step(self, action):
        return 0, float(self.np_random.choice([-5, 5]) if action else 1), True, False, {}


class Shop(Lottery):
    """Action 0 pays in gold, action 1 in fame, and action 2 nearly as much in both."""

    action_space, reward_space, objectives = spaces.Discrete(3), box(2), ("gold", "fame")

    def step(self, action):
        return 0, np.array([(1, 0), (0, 1), (0.7, 0.7)])[action], True, False, {}

    def render(self):
        return np.zeros((16, 16, 3), np.uint8)


class Haystack(Lottery):
    action_space = spaces.Discrete(666)

    def step(self, action):
        return 0, float(action == 600), True, False, {}


class Catch(gymnasium.Env):
    """A ball falls for six steps onto one of seven columns. A catch pays 1 and a miss -1."""

    observation_space, action_space = (
        box(28, 28, low=0, high=255, dtype=np.uint8),
        spaces.Discrete(3),
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.row, self.ball, self.paddle = 0, self.np_random.integers(7), 3
        return self.picture(), {}

    def step(self, action):
        self.row, self.paddle = self.row + 1, min(max(self.paddle + action - 1, 0), 6)
        over = self.row == 6
        return self.picture(), over * (2.0 * (self.ball == self.paddle) - 1), over, False, {}

    def picture(self):
        cells = np.zeros((7, 7), np.uint8)
        cells[6, self.paddle], cells[self.row, self.ball] = 140, 255
        return cells.repeat(4, axis=0).repeat(4, axis=1)
