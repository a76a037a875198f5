"""Hindsight experience replay (Andrychowicz et al. 2017): learn from a step as if its goal had been
one that the same game went on to reach."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial

import numpy as np

from playfield.algos.common.replay.buffer import ReplayBuffer, Sample
from playfield.algos.common.replay.settings import ReplaySettings
from playfield.algos.context import Context
from playfield.core.checkpointed import Checkpointed
from playfield.core.errors import BadInputError, GameError
from playfield.games.gym.goals import ACHIEVED, DESIRED, GoalRewards
from playfield.games.pool.group import WorkerGroup
from playfield.games.transforms.relabelling import why_no_hindsight

_STEPS_OF_A_CHANGE, _PRIORITY_OF_A_CHANGE = 12, 20.0
_LEAST_CHANGE, _BONUS_UNTIL = 1e-3, 0.5


class Hindsight(Checkpointed):
    def __init__(self, settings: ReplaySettings, context: Context, held: ExitStack) -> None:
        super().__init__()
        if reason := why_no_hindsight(context.game_config, context.game_info):
            raise BadInputError(f"Set --algo.hindsight to 0: {reason}.")
        self._share, self._view = settings.hindsight, context.view
        self._has_priorities = getattr(settings, "prioritised", False)
        self._rewards = _reward_function(context, held)
        self._change_bonus = settings.change_bonus
        self.ends_at_goal = False
        """Whether the game has been seen to end as its goal was reached."""
        self.remember_numbers("ends_at_goal")

    def favour_changes(self, replay: ReplayBuffer, places: np.ndarray) -> None:
        """Replay more often the steps in which another goal came to be achieved, much as Zhao and
        Tresp (2018) do. A block that is never touched is at any goal that hindsight gives it."""
        if self._has_priorities or not len(places):
            return
        trails = replay.earlier(places, _STEPS_OF_A_CHANGE)
        before, now = (self._decoded(replay.frames(ACHIEVED, trails[:, t])) for t in (0, -1))
        rewards = self._rewards(np.concatenate([before, now]), np.concatenate([now, now]))
        replay.favour(trails[np.not_equal(*rewards.reshape(2, -1))], _PRIORITY_OF_A_CHANGE)

    def relabel(
        self,
        sample: Sample,
        replay: ReplayBuffer,
        gamma: float,
        done: float,
        rng: np.random.Generator,
    ) -> None:
        """Changes a share of the rows of a sample of single steps, in place."""
        rows = np.flatnonzero(rng.random(len(sample.indices)) < self._share)
        if not len(rows):
            return
        places = sample.indices[rows]
        achieved, desired = (replay.frames(name, places) for name in (ACHIEVED, DESIRED))
        goals = replay.frames(ACHIEVED, replay.later(places, rng))
        rewards = self._rewards(
            self._decoded(np.concatenate([achieved, achieved, goals[:1]])),
            self._decoded(np.concatenate([desired, goals, goals[:1]])),
        )
        (before, after), at_goal = rewards[:-1].reshape(2, -1), rewards[-1]
        # As a difference, so that a cost of acting or a bonus stays in the reward.
        sample.reward[rows, 0] += after - before
        if (bonus := self._change_bonus * (1 - done / _BONUS_UNTIL)) > 0:
            sample.reward[:, 0] += bonus * abs(at_goal - before).mean() * _changes(sample, replay)
        sample.reward_size[:] = abs(sample.reward)
        ended_at_goal = (sample.discount[rows] == 0) & (before >= at_goal)
        self.ends_at_goal |= bool(ended_at_goal.any())
        if self.ends_at_goal:
            sample.discount[rows[ended_at_goal]] = gamma
            sample.discount[rows[after >= at_goal]] = 0
        for states in (sample.obs, sample.next_obs):
            # By steps of a sequence, rows, and frames of a stack.
            shape = len(states.fresh), len(sample.indices), -1, goals.shape[1]
            states.obs[DESIRED].reshape(shape)[:, rows] = goals[:, None]

    def _decoded(self, goals: np.ndarray) -> np.ndarray:
        """From the view's form to the game's own."""
        space, low = self._view.sources[ACHIEVED], getattr(self._view.encoders[ACHIEVED], "low", 0)
        return np.asarray(goals + low, space.dtype).reshape(len(goals), *(space.shape or ()))


def _changes(sample: Sample, replay: ReplayBuffer) -> np.ndarray:
    """Near 1 for a step that changed the achieved goal at all, while that is rare. Random play
    seldom touches a block, and one step moves it too little for the game's reward to tell."""
    goals = replay.frames(ACHIEVED, replay.earlier(sample.indices, 2)).astype(np.float32)
    change = abs(goals[:, 1] - goals[:, 0]).max(axis=1)
    changed = change > _LEAST_CHANGE * goals[:, 1].std(axis=0).max()
    return np.asarray(changed * (1 - changed.mean()))


def _reward_function(
    context: Context, held: ExitStack
) -> Callable[[np.ndarray, np.ndarray], np.ndarray]:
    """The user's own code runs in a worker, with a deadline."""
    game_config = context.game_config
    if game_config.game.family == "user" and context.workers:
        timeout = game_config.settings.vector.timeout
        group = held.enter_context(closing(WorkerGroup(1, {}, timeout)))
        group.call(0, "open_goals", game_config)
        compute = partial(group.call, 0, "goal_rewards")
    else:
        compute = partial(held.enter_context(closing(GoalRewards(game_config))))

    def rewards(achieved: np.ndarray, desired: np.ndarray) -> np.ndarray:
        try:
            return np.asarray(compute(achieved, desired))
        except GameError as error:
            cause = f"{game_config.game.name} failed to compute a reward: {error.cause}"
            raise GameError(cause, trace=error.trace) from None

    return rewards
