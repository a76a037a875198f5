"""A game of your own: move a paddle to catch a falling ball.

playfield check examples/catch.py:Catch
playfield train examples/catch.py:Catch --steps 50k
"""

from typing import Any

import gymnasium
import numpy as np

WIDTH, HEIGHT = 7, 8


class Catch(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}
    # The ball's column and row, and the paddle's column.
    observation_space = gymnasium.spaces.MultiDiscrete([WIDTH, HEIGHT, WIDTH])
    action_space = gymnasium.spaces.Discrete(3, start=-1)

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.column, self.row, self.paddle = self.np_random.integers(WIDTH), 0, WIDTH // 2
        return np.array([self.column, self.row, self.paddle]), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        self.paddle = min(max(self.paddle + action, 0), WIDTH - 1)
        self.row += 1
        landed = self.row == HEIGHT - 1
        reward = float(landed and self.paddle == self.column)
        return np.array([self.column, self.row, self.paddle]), reward, landed, False, {}

    def render(self) -> np.ndarray:
        picture = np.full((HEIGHT, WIDTH, 3), 24, np.uint8)
        picture[-1, self.paddle] = (90, 160, 255)
        picture[self.row, self.column] = (255, 200, 60)
        return picture
