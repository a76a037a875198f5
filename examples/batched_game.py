"""The Game contract and `register_game`: many walkers, moved at once with NumPy.

Each starts somewhere on a line, and earns 1 for stepping onto its middle.

python examples/batched_game.py
"""

import numpy as np
from gymnasium import spaces

import playfield

CELLS = 11


class Walk(playfield.Game):
    def __init__(self, copies: int) -> None:
        self.spec = playfield.GameSpec(
            name="walk",
            observation_space=spaces.Discrete(CELLS),
            action_space=spaces.Discrete(2),
            copies=copies,
            max_steps=CELLS,
        )
        self.place = np.zeros(copies, np.int64)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> playfield.Step:
        self.place[which] = (CELLS // 2 + 1 + seeds[which] % (CELLS - 1)) % CELLS
        return self.look()

    def step(self, actions: np.ndarray, active: np.ndarray) -> playfield.Step:
        moved = (self.place + 2 * actions[:, 0, 0] - 1).clip(0, CELLS - 1)
        self.place[active] = moved[active]
        return self.look()

    def look(self) -> playfield.Step:
        now = playfield.Step.blank(self.spec)
        now.obs["obs"][:, 0] = self.place
        now.reward[:, 0, 0] = now.terminated[:, 0] = self.place == CELLS // 2
        return now

    def render(self, copy: int) -> np.ndarray:
        picture = np.full((1, CELLS, 3), 24, np.uint8)
        picture[0, self.place[copy]] = (255, 200, 60)
        return picture

    def state(self) -> dict:
        return {"place": self.place.copy()}

    def restore(self, state: dict) -> None:
        self.place[:] = state["place"]


if __name__ == "__main__":
    playfield.register_game("walk", Walk)
    run = playfield.train("walk", "qtable", steps=20_000, seed=0)
    print(playfield.evaluate(run.path).mean)
