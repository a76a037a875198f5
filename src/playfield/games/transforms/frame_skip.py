"""The rules about frames: no-op starts, frame skip, sticky actions and max-pooling."""

import numpy as np

from playfield.core.game import Arrays, Step
from playfield.core.seeding import PerRowRng, branch
from playfield.games.settings import Rules
from playfield.games.source import Source
from playfield.games.transforms.base import Transform


class StickyRng:
    """The random part of the frame rules. Each game's draws follow from its seed alone."""

    def __init__(self, rules: Rules, copies: int) -> None:
        self._rules = rules
        self._random = PerRowRng(np.zeros(copies, np.uint64))
        self.counters = self._random.counters

    def restart(self, which: np.ndarray, seeds: np.ndarray) -> np.ndarray:
        """Reseed the marked copies, and return how many no-op frames each starts with, [N]."""
        self.counters[which] = branch(seeds[which], "frame rules")
        noops = np.ceil(self._random.uniform(1, which)[:, 0] * self._rules.noops)
        return np.asarray(noops.astype(np.int64) * which)

    def stuck_frames(self, active: np.ndarray) -> np.ndarray:
        """Which frames of this step repeat the action of the frame before, [N, frame_skip]."""
        rules = self._rules
        stuck = np.zeros((len(active), rules.frame_skip), bool)
        if rules.sticky:
            frames = rules.frame_skip if rules.sticky_frames == "all" else 1
            stuck[:, :frames] = self._random.uniform(frames, active) < rules.sticky
        return stuck


class FrameSkipSticky(Transform):
    """The frame rules for a single-seat source that plays one frame a step.

    None of them plays an action that the mask forbids. The no-ops stop, the old action does not
    stick, and a step ends early, so that the player chooses again.
    """

    @staticmethod
    def needed(rules: Rules) -> bool:
        return bool(rules.frame_skip > 1 or rules.sticky or rules.noops)

    def __init__(self, inner: Source, rules: Rules) -> None:
        super().__init__(inner)
        self._source, spec = inner, self.spec
        self._sticky_rng = StickyRng(rules, spec.copies)
        self.remember("chance", self._sticky_rng.counters)
        shape = (spec.copies, spec.seats, spec.actions.width)
        self._noop = np.zeros(shape, spec.actions.dtype)
        self._noop[..., len(spec.actions.sizes) :] = np.clip(0, spec.actions.low, spec.actions.high)
        self._held = self.remember("held", self._noop.copy())
        # In the contest's way, a game's first step has no action to repeat.
        self._first_can_stick = rules.sticky_frames == "all"
        self._unplayed = self.remember("unplayed", np.ones(spec.copies, bool))
        self._pooled: dict[str, np.ndarray] = {}
        if rules.max_pool:
            # Imported here to spare other games' workers the time that numba takes to load.
            from playfield.games.transforms.images import find_images

            blank = Step.blank(spec).obs
            self._pooled = {
                name: self.remember(f"pooled:{name}", blank[name])
                for name in find_images(spec.parts)
            }

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        noops = self._sticky_rng.restart(which, seeds)
        self._held[which], self._unplayed[which] = self._noop[which], True
        step = self.inner.reset(which, seeds, levels)
        for frame in range(noops.max()):
            waiting = noops > frame
            noops[waiting & ~self._legal(self._noop, waiting)] = frame
            if not (waiting := noops > frame).any():
                break
            step = self.inner.step(self._noop, waiting)
            if step.ended.any():
                step = self.inner.reset(step.ended, seeds, levels)
        step.reward.fill(0)
        step.moved.fill(False)
        step.fresh, step.frames = which.copy(), noops
        return self._show(step, which, which & False, step)

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        stuck = self._sticky_rng.stuck_frames(active)
        going = active.copy()
        stuck[self._unplayed, 0] &= self._first_can_stick
        self._unplayed &= ~active
        self._hurry(stuck.shape[1] - 1)
        sticking = self._legal(self._held, stuck[:, 0])
        step = before = self._frame(actions, going & ~sticking, going)
        for frame, sticks in enumerate(stuck.T[1:], 2):
            self._hurry(stuck.shape[1] - frame)
            going &= ~step.ended
            sticking = self._legal(self._held, going & sticks)
            going = sticking | self._legal(actions, going)
            before, step = step, self._frame(actions, going & ~sticking, going)
            step.reward += before.reward
            step.frames += before.frames
            step.moved |= before.moved
            step.terminated |= before.terminated
            step.truncated |= before.truncated
        return self._show(step, active, going, before)

    def load(self, copies: np.ndarray, snapshots: Arrays) -> Step:
        step = super().load(copies, snapshots)
        step.obs |= {name: shown.copy() for name, shown in self._pooled.items()}
        return step

    def _legal(self, actions: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Those of the marked copies that may play their action in the next frame."""
        if (legal := self._source.now.legal) is None:
            return among
        rows = np.where(among[:, None], actions[:, 0], 0)  # the others' may be anything
        return np.asarray(among & self.spec.actions.allows(legal[:, 0], rows))

    def _hurry(self, frames_to_come: int) -> None:
        self._source.skip_obs = frames_to_come > bool(self._pooled)

    def _frame(self, actions: np.ndarray, switching: np.ndarray, going: np.ndarray) -> Step:
        self._held[switching] = actions[switching]
        return self.inner.step(self._held, going)

    def _show(self, step: Step, changed: np.ndarray, pooling: np.ndarray, before: Step) -> Step:
        for name, shown in self._pooled.items():
            shown[changed] = step.obs[name][changed]
            shown[pooling] = np.maximum(shown[pooling], before.obs[name][pooling])
            step.obs[name] = shown.copy()
        return step
