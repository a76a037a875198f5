"""Evolution strategies (Salimans et al. 2017), and their novelty search (Conti et al. 2018)."""

from dataclasses import dataclass

import numpy as np

from playfield.algos.evolution.genomes import Decoder, Genome
from playfield.algos.evolution.maths import centred_ranks, novelty
from playfield.algos.evolution.settings import ESSettings, NoveltySettings
from playfield.algos.evolution.strategy import Candidates, draw_seeds
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import Tree


@dataclass
class AdamState:
    """Weights, and their own Adam. The arrays are replaced, never changed."""

    weights: np.ndarray
    mean: np.ndarray
    square: np.ndarray
    steps: int = 0

    def descend(self, gradient: np.ndarray, lr: float) -> None:
        self.steps += 1
        self.mean = 0.9 * self.mean + 0.1 * gradient
        self.square = 0.999 * self.square + 0.001 * gradient**2
        size = lr * (1 - 0.999**self.steps) ** 0.5 / (1 - 0.9**self.steps)
        self.weights = self.weights - size * self.mean / (np.sqrt(self.square) + 1e-8)


class ES:
    def __init__(
        self, settings: ESSettings, decoder: Decoder, seed: int, start: np.ndarray | None
    ) -> None:
        self._settings, self._decoder, self._seed = settings, decoder, seed
        seeds = draw_seeds(seed, -1, getattr(settings, "agents", 1))
        firsts = [decoder.decode(Genome((first,))) if start is None else start for first in seeds]
        self._members = [
            AdamState(first, np.zeros_like(first), np.zeros_like(first)) for first in firsts
        ]
        self._turn, self._generation, self._judging = 0, 0, True
        self.metrics: dict[str, float] = {}

    def _noise_seeds(self) -> list[int]:
        return draw_seeds(self._seed, self._generation, self._settings.population // 2)

    def ask(self) -> Candidates:
        parent = self._members[self._turn].weights
        if self._judging:
            return Candidates([Genome()], parent, self._settings.trials)
        return Candidates(
            [Genome((seed,), sign) for seed in self._noise_seeds() for sign in (1, -1)], parent
        )

    def tell(self, returns: np.ndarray, behaviours: list[np.ndarray]) -> None:
        if self._judging:
            self.metrics |= {"generation": self._generation, "champion": float(returns[0])}
            self._judged(float(returns[0]), behaviours)
            return
        member, utility = self._members[self._turn], self._utility(returns, behaviours)
        gradient = self._settings.decay * member.weights
        for seed, lead in zip(
            self._noise_seeds(), (utility[::2] - utility[1::2]).tolist(), strict=True
        ):
            if lead:
                gradient -= lead / len(utility) * self._decoder.noise(seed)
        member.descend(gradient, self._settings.lr)
        self._generation, self._judging = self._generation + 1, True

    def _utility(self, returns: np.ndarray, behaviours: list[np.ndarray]) -> np.ndarray:
        return centred_ranks(returns)

    def _judged(self, score: float, behaviours: list[np.ndarray]) -> None:
        self._judging = False

    def champion(self) -> tuple[np.ndarray, Tree]:
        return self._members[0].weights, {}

    def state(self) -> Tree:
        return {
            "climbers": [dict(vars(member)) for member in self._members],
            "place": [self._turn, self._generation, self._judging],
            "metrics": dict(self.metrics),
        }

    def restore(self, state: Tree) -> None:
        self._members = [AdamState(**member) for member in state["climbers"]]
        (self._turn, self._generation, self._judging), self.metrics = (
            state["place"],
            dict(state["metrics"]),
        )


class NoveltySearch(ES):
    """It hands back the weights with the best return, which need not be the latest."""

    reward_share = 0.0

    def __init__(
        self, settings: NoveltySettings, decoder: Decoder, seed: int, start: np.ndarray | None
    ) -> None:
        super().__init__(settings, decoder, seed, start)
        self._search = settings
        self._archive: list[np.ndarray] = []
        self._latest: list[np.ndarray] = []
        """Each member's behaviour."""
        self._best = self._members[0].weights

    def _novelty(self, behaviours: list[np.ndarray]) -> np.ndarray:
        return novelty(behaviours, self._archive, self._search.neighbours)

    def _utility(self, returns: np.ndarray, behaviours: list[np.ndarray]) -> np.ndarray:
        novel, share = self._novelty(behaviours), self.reward_share
        self.metrics["novelty"] = float(novel.mean())
        if (novel[::2] == novel[1::2]).all():  # any way out is as good as any other
            novel[::2] = np.nextafter(novel[::2], np.inf)
        return np.asarray((1 - share) * centred_ranks(novel) + share * centred_ranks(returns))

    def _judged(self, score: float, behaviours: list[np.ndarray]) -> None:
        if score > self.metrics.get("best", -np.inf):
            self._best, self.metrics["best"] = self._members[self._turn].weights, score
        self._archive = [*self._archive, *behaviours][-self._search.archive :]
        self._latest[self._turn : self._turn + 1] = behaviours
        self._judging = len(self._latest) < len(self._members)
        if self._judging or self._search.turns == "round-robin":
            self._turn = (self._turn + 1) % len(self._members)
        else:
            below = np.cumsum(self._novelty(self._latest) + 1e-30)
            share = PerRowRng(derive(self._seed, f"turn {self._generation}", 1)).uniform(1).item()
            self._turn = int(np.searchsorted(below, share * below[-1]))

    def champion(self) -> tuple[np.ndarray, Tree]:
        return self._best, {}

    def state(self) -> Tree:
        return super().state() | {
            "archive": self._archive,
            "latest": list(self._latest),
            "best": self._best,
        }

    def restore(self, state: Tree) -> None:
        super().restore(state)
        self._archive, self._latest, self._best = (
            state["archive"],
            list(state["latest"]),
            state["best"],
        )


class NoveltyAndReward(NoveltySearch):
    reward_share = 0.5
