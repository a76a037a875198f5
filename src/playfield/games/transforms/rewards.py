"""Training aids that change the learner's reward."""

from typing import Any

import numpy as np

from playfield.core import usercode
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Arrays, Game, Step
from playfield.core.spaces import join
from playfield.games.settings import TrainingWrappers
from playfield.games.transforms.base import Transform


class WeightedSum(Transform):
    def __init__(self, inner: Game, weights: tuple[float, ...]) -> None:
        super().__init__(inner)
        if len(weights) != len(objectives := self.spec.objectives):
            raise BadInputError(
                f"--game.weights needs one weight for each objective of {self.spec.name}: "
                f"{', '.join(objectives)}."
            )
        self._weights = np.array(weights)

    def after(self, step: Step) -> Step:
        step.reward = (step.reward * self._weights).sum(axis=2, keepdims=True)
        return step


class Shaping(Transform):
    """Replaces the reward with the user's function of (before, after, reward)."""

    def __init__(self, inner: Game, reference: str) -> None:
        super().__init__(inner)
        self._reference = reference
        try:
            self._function = usercode.load(reference)
        except BadInputError:
            raise
        except Exception as error:
            raise self._failure(f"raised {error!r} on import", error) from error
        blank = Step.blank(self.spec).obs
        self._before = {
            name: self.remember(f"before:{name}", array) for name, array in blank.items()
        }

    def after(self, step: Step) -> Step:
        for i in np.flatnonzero(step.moved).tolist():
            before, after = self._plain(self._before, i), self._plain(step.obs, i)
            try:
                step.reward[i, 0] = self._function(before, after, step.reward[i, 0].squeeze()[()])
            except Exception as error:
                raise self._failure(f"raised {error!r} for copy {i}", error) from error
            if not np.isfinite(step.reward[i]).all():
                raise self._failure(f"returned no finite number for copy {i}")
        for name, array in self._before.items():
            array[...] = step.obs[name]
        return step

    def _plain(self, obs: Arrays, copy: int) -> Any:
        return join(self.spec.observation_space, (part[copy, 0].copy() for part in obs.values()))

    def _failure(self, what: str, error: Exception | None = None) -> GameError:
        trace = usercode.user_traceback(error) if error else ""
        return GameError(f"The shaping function {self._reference} {what}.", trace=trace)


class AllowBacktracking(Transform):
    """Pays only the amount by which the game's running sum beats its best so far."""

    def __init__(self, inner: Game) -> None:
        super().__init__(inner)
        shape = (self.spec.copies, self.spec.seats, len(self.spec.objectives))
        self._behind = self.remember("behind", np.zeros(shape))

    def after(self, step: Step) -> Step:
        self._behind[step.fresh] = 0
        behind = self._behind[..., : step.reward.shape[2]]  # a weighted sum leaves one objective
        ahead = step.reward - behind
        behind[...] = np.maximum(-ahead, 0)
        step.reward = np.maximum(ahead, 0)
        return step


class ProgressBonus(Transform):
    def __init__(self, inner: Game, weight: float) -> None:
        super().__init__(inner)
        if "progress" not in self.spec.extras:
            raise BadInputError(
                f"{self.spec.name} does not measure progress. Leave out --game.progress-bonus."
            )
        self._weight, self._reached = weight, self.remember("reached", np.zeros(self.spec.copies))

    def after(self, step: Step) -> Step:
        gain = (step.extras["progress"] - self._reached) * step.moved
        step.reward += self._weight * gain[:, None, None]
        self._reached[:] = step.extras["progress"]
        return step


class Rescale(Transform):
    """The death penalty, clipping and scaling, in that order."""

    def __init__(self, inner: Game, wrappers: TrainingWrappers) -> None:
        super().__init__(inner)
        self._wrappers = wrappers
        levels = self.spec.levels or (self.spec.name,)
        self._scales = np.array(
            [1 if name in wrappers.unscaled else wrappers.reward_scale for name in levels]
        )

    def after(self, step: Step) -> Step:
        if self._wrappers.death_penalty:
            step.reward[step.extras["life_lost"][:, None] | step.terminated] = -1
        if self._wrappers.reward_clip == "sign":
            step.reward = np.sign(step.reward)
        elif self._wrappers.reward_clip == "clamp":
            step.reward = step.reward.clip(-1, 1)
        if self._wrappers.reward_scale != 1:
            step.reward *= self._scales[step.extras["level"], None, None]
        return step


def with_reward_wrappers(game: Game, wrappers: TrainingWrappers) -> Game:
    if wrappers.weights:
        game = WeightedSum(game, wrappers.weights)
    if wrappers.shaping:
        game = Shaping(game, wrappers.shaping)
    if wrappers.progress_bonus:
        game = ProgressBonus(game, wrappers.progress_bonus)
    if wrappers.allow_backtracking:
        game = AllowBacktracking(game)
    if wrappers.death_penalty or wrappers.reward_clip != "none" or wrappers.reward_scale != 1:
        game = Rescale(game, wrappers)
    return game
