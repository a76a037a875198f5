"""The predictor learns from raced tracks, and the generator learns through the predictor."""

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.optimiser import Optimiser
from playfield.algos.common.settings import OptimSettings
from playfield.algos.level_generator.networks import (
    LATENTS,
    Generator,
    Predictor,
    generator_loss,
)
from playfield.algos.level_generator.settings import DesignSettings
from playfield.core.state import Tree
from playfield.games.builtin.racing.geometry import SEGMENTS
from playfield.nets.tensors import finite_weights, load_weights, one_thread

_REMEMBERED_TRACKS, _BATCH = 8192, 64
_MARGIN_WEIGHT = 10.0
_ADAM = OptimSettings(optimiser="adam", max_grad_norm=1.0)


class Designer:
    def __init__(self, settings: DesignSettings, seed: int) -> None:
        self._settings, self.rng = settings, np.random.default_rng(seed)
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            self._predictor, self._generator = Predictor(), Generator()
        self._networks = {"predictor": self._predictor, "generator": self._generator}
        self._optimisers = {name: Optimiser.of(net, _ADAM) for name, net in self._networks.items()}
        self._raced = np.zeros((0, SEGMENTS + 4), np.float32)
        """A row is a track, its three outcomes and its margin."""

    def propose(self, count: int, rng: np.random.Generator) -> np.ndarray:
        with torch.no_grad(), one_thread():
            return self._generator.forward(_normal(rng, count)).double().numpy().clip(-1, 1)

    def learn(
        self, tracks: np.ndarray, outcomes: np.ndarray, margin: np.ndarray, done: float
    ) -> dict[str, float]:
        """One round. `done` is the share of the rounds that is over."""
        settings, left = self._settings, max(0.0, 1 - done)
        rows = np.column_stack([tracks, outcomes, margin]).astype(np.float32)
        self._raced = np.concatenate([self._raced, rows])[-_REMEMBERED_TRACKS:]
        with one_thread():
            for _ in range(settings.predictor_steps):
                missed = self._predictor_loss()
                self._optimisers["predictor"].step(missed, settings.predictor_lr * left)
            for _ in range(settings.generator_steps):
                unfair = self._generator_loss()
                self._optimisers["generator"].step(unfair, settings.generator_lr * left**2)
        return {"predictor_loss": missed.item(), "generator_loss": unfair.item()}

    def _predictor_loss(self) -> Tensor:
        batch = torch.from_numpy(self.rng.choice(self._raced, _BATCH))
        tracks, outcomes, margin = batch.split([SEGMENTS, 3, 1], dim=1)
        log_probs, expected = self._predictor.forward(tracks)
        # Who won says nothing of by how much, which is what leads a one-sided track to a fair one.
        miss: Tensor = (expected - margin[:, 0].nan_to_num()) * margin[:, 0].isfinite()
        return _MARGIN_WEIGHT * miss.abs().mean() - log_probs.mul(outcomes).sum(dim=1).mean()

    def _generator_loss(self) -> Tensor:
        tracks = self._generator.forward(_normal(self.rng, _BATCH))
        return generator_loss(self._predictor.forward(tracks)[0], tracks, self._settings.diversity)

    def state(self) -> Tree:
        return {
            "weights": {name: finite_weights(net) for name, net in self._networks.items()},
            "optimisers": {name: optimiser.state() for name, optimiser in self._optimisers.items()},
            "raced": self._raced,
            "random": dict(self.rng.bit_generator.state),
        }

    def restore(self, state: Tree) -> None:
        for name, network in self._networks.items():
            load_weights(network, state["weights"][name])
            self._optimisers[name].restore(state["optimisers"][name])
        self._raced = state["raced"].reshape(-1, SEGMENTS + 4)
        self.rng.bit_generator.state = state["random"]


def _normal(rng: np.random.Generator, count: int) -> Tensor:
    return torch.from_numpy(rng.standard_normal((count, LATENTS), np.float32))
