"""The Policy and Learner contracts and `register_algo`: hill climbing on a linear policy.

python examples/own_learner.py
"""

from typing import Any

import numpy as np

import playfield


class Linear(playfield.Policy):
    def __init__(self, state: dict) -> None:
        self.weights = state["weights"]

    def start(self, rows: int) -> dict:
        return {}  # it remembers nothing

    def act(self, sight: Any, memory: dict) -> playfield.Decision:
        return playfield.Decision((sight.obs["obs"] @ self.weights).argmax(axis=1), memory)

    def state(self) -> dict:
        return {"weights": self.weights}


class Climber(playfield.Learner):
    """Each copy tries its own change to the weights, and the one that fails least is kept."""

    metric_names = ("failures",)

    def __init__(self, player: Any, settings: Any, seed: int) -> None:
        self.player, self.settings = player, settings
        self.weights = np.zeros((player.obs["obs"].shape[1], player.spec.action_space.n))
        self.random = np.random.default_rng(seed)

    def advance(self, done: float) -> Any:
        player, copies = self.player, self.player.spec.copies
        tried = self.random.normal(self.weights, self.settings.noise, (copies, *self.weights.shape))
        tried[0], failures = self.weights, np.zeros(copies)
        for _ in range(self.settings.trial):
            actions = np.einsum("ni,nia->na", player.obs["obs"], tried).argmax(axis=1)
            failures += player.step(actions).terminated[:, 0]
        self.weights = tried[failures.argmin()]
        return player.report({"failures": failures.min()})

    def policy(self) -> Linear:
        return Linear({"weights": self.weights.copy()})

    def state(self) -> dict:
        return {"weights": self.weights.copy(), "random": self.random.bit_generator.state}

    def restore(self, state: dict) -> None:
        self.weights, self.random.bit_generator.state = state["weights"], state["random"]


playfield.register_algo("climb", Climber, Linear, {"noise": 0.5, "trial": 500})

if __name__ == "__main__":
    run = playfield.train("cartpole", "climb", steps=200_000, seed=0)
    print(playfield.evaluate(run.path).mean)
