"""The genetic algorithm of Such et al. 2017, whose genomes are chains of seeds."""

import numpy as np

from playfield.algos.evolution.genomes import GENERATOR, Decoder, Genome
from playfield.algos.evolution.settings import GASettings
from playfield.algos.evolution.strategy import Candidates, draw_seeds
from playfield.core.state import Tree

Chain = tuple[int, ...]


class GA:
    def __init__(
        self, settings: GASettings, decoder: Decoder, seed: int, start: np.ndarray | None
    ) -> None:
        self._settings, self._decoder, self._seed, self._start = settings, decoder, seed, start
        self._generation, self._judging = 0, False
        self._elite: Chain = tuple(draw_seeds(seed, -1, 1)) if start is None else ()
        self._ranked: list[Chain] = []
        """The best of the last generation, other than the elite."""
        self.metrics: dict[str, float] = {}

    def _members(self) -> list[Chain]:
        settings, best = self._settings, [self._elite, *self._ranked]
        if self._judging:
            return best[: settings.contenders]
        parents = (best[: settings.parents] if self._ranked else []) or [()]
        seeds = draw_seeds(self._seed, self._generation, 2 * (settings.population - 1))
        pairs = zip(seeds[::2], seeds[1::2], strict=True)
        return [self._elite, *((*parents[pick % len(parents)], seed) for pick, seed in pairs)]

    def ask(self) -> Candidates:
        members = [Genome(chain) for chain in self._members()]
        return Candidates(members, self._start, self._settings.trials * self._judging)

    def tell(self, returns: np.ndarray, behaviours: list[np.ndarray]) -> None:
        members, settings = self._members(), self._settings
        if self._judging:
            everyone, self._elite = [self._elite, *self._ranked], members[int(returns.argmax())]
            self._ranked = [chain for chain in everyone if chain != self._elite]
            self._generation += 1
            self.metrics = {"generation": self._generation, "champion": float(returns.max())}
        else:
            order = 1 + np.argsort(-returns[1:], kind="stable")
            self._ranked = [members[i] for i in order[: max(settings.parents, settings.contenders)]]
        self._judging = not self._judging

    def champion(self) -> tuple[np.ndarray, Tree]:
        genome = {"seeds": list(self._elite), "sigma": self._settings.sigma, "generator": GENERATOR}
        weights = self._decoder.decode(Genome(self._elite), self._start)
        return weights, genome if self._start is None else {}

    def state(self) -> Tree:
        return {
            "chains": [list(chain) for chain in (self._elite, *self._ranked)],
            "place": [self._generation, self._judging],
            "start": self._start,
            "metrics": dict(self.metrics),
        }

    def restore(self, state: Tree) -> None:
        self._elite, *self._ranked = map(tuple, state["chains"])
        (self._generation, self._judging), self._start = state["place"], state["start"]
        self.metrics = dict(state["metrics"])
