"""Replay memory that keeps each frame once.

A slot is an arrival: the newest frame, and the action and reward that led to it. It links to the
slot before it in its game, and stacks are rebuilt along those links. A game's last observation
has a slot like any other, so a time limit bootstraps from what was really seen.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from playfield.algos.common.env_runner import final_observation, first_seat
from playfield.algos.common.replay import nstep
from playfield.algos.common.replay.ring import RingBuffer, ring_shape
from playfield.algos.common.replay.sum_tree import new_tree, set_leaves
from playfield.core.game import Arrays, Step
from playfield.core.state import Tree
from playfield.games.transforms.view import View

_LINK_AND_PRIORITY_BYTES = 32


@dataclass(frozen=True, kw_only=True)
class TransitionSpec:
    view: View
    masked: bool
    action: np.ndarray
    """An example, with its dtype."""
    objectives: int
    memory_size: int
    sequence: int
    """How many observations a network is shown for each state: 1, unless it has memory."""

    def depth(self, part: str) -> int:
        return self.view.settings.frames if part in self.view.encoders else 1

    def row(self) -> Arrays:
        frames = {
            f"obs:{name}": np.zeros((shape[0] // self.depth(name), *shape[1:]), part.dtype)
            for name, part in self.view.parts.items()
            if (shape := part.shape)
        }
        return frames | {
            "legal": np.zeros(self.view.actions.choices * self.masked, bool),
            "memory": np.zeros(self.memory_size, np.float32),
            "previous": np.zeros((), np.int64),
            "action": self.action,
            "reward": np.zeros(self.objectives, np.float32),
            "terminated": np.zeros((), bool),
        }

    def bytes_for(self, capacity: int) -> int:
        row = sum(part.nbytes for part in self.row().values())
        return ring_shape(capacity, row)[1] * (row + _LINK_AND_PRIORITY_BYTES)

    @property
    def reach(self) -> int:
        """How many slots back from a move its first observation goes."""
        return self.view.settings.frames + self.sequence - 1


@dataclass(frozen=True)
class States:
    """B states as a network takes them. The last of the `sequence` steps is the state itself."""

    obs: Arrays  # [sequence * B, ...] each
    memory: np.ndarray  # [B, memory_size]
    fresh: np.ndarray  # [sequence, B]

    def joined(self, other: "States") -> "States":
        steps = len(self.fresh)

        def side_by_side(*parts: np.ndarray) -> np.ndarray:
            shape = parts[0].shape[1:]
            return np.concatenate([x.reshape(steps, -1, *shape) for x in parts], 1).reshape(
                -1, *shape
            )

        obs = {name: side_by_side(part, other.obs[name]) for name, part in self.obs.items()}
        return States(
            obs, np.vstack([self.memory, other.memory]), np.hstack([self.fresh, other.fresh])
        )


@dataclass(frozen=True, kw_only=True)
class Sample:
    indices: np.ndarray  # [B]
    probability: np.ndarray  # [B], in proportion to that of being drawn
    obs: States
    action: np.ndarray  # [B]
    reward: np.ndarray  # [B, K], discounted over the steps
    reward_size: np.ndarray  # [B, K], the same for their absolute values
    next_obs: States
    legal: np.ndarray | None  # [B, choices]
    next_legal: np.ndarray | None
    discount: np.ndarray  # [B], of the next value; 0 if the episode terminated

    def joined(self, other: "Sample") -> "Sample":
        """Its `indices` and `probability` stay those of this sample, whose rows come first."""
        changes: dict[str, Any] = {}
        for name, own in vars(self).items():
            if isinstance(own, States):
                changes[name] = own.joined(getattr(other, name))
            elif own is not None and name not in ("indices", "probability"):
                changes[name] = np.concatenate([own, getattr(other, name)])
        return replace(self, **changes)


class ReplayBuffer:
    def __init__(self, spec: TransitionSpec, capacity: int, copies: int) -> None:
        self._spec, self._ring = spec, RingBuffer(spec.row(), capacity)
        self._columns = self._ring.columns
        self._following = np.full(self._ring.size, -1)
        self._tree = new_tree(self._ring.size)
        self._heads = np.zeros(copies, np.int64)
        self._top_priority = 1.0

    @property
    def is_empty(self) -> bool:
        return not self._tree[1]

    def use_copies(self, copies: int) -> None:
        """From now on, steps come from that many, whose games have yet to begin."""
        self._heads = np.zeros(copies, np.int64)

    def begin(self, obs: Arrays, legal: np.ndarray | None, which: np.ndarray) -> None:
        """Store the first observation of a game in the marked copies."""
        self._append(obs, legal, {"previous": np.full(len(which), -1)}, which, 0.0)

    def add(self, action: np.ndarray, step: Step, memory: np.ndarray) -> np.ndarray:
        """`memory` is the network's after it chose `action`. Gives the places of the moves."""
        move = {
            "previous": self._heads.copy(),
            "action": action,
            "reward": step.reward[:, 0],
            "terminated": step.terminated[:, 0],
            "memory": memory,
        }
        self._append(*final_observation(step), move, step.moved, self._top_priority)
        numbers = self._heads[step.moved]
        self._following[move["previous"][step.moved] % self._ring.size] = numbers
        if step.fresh.any():
            legal = None if step.legal is None else step.legal[:, 0]
            self.begin(first_seat(step.obs), legal, step.fresh)
        return np.asarray(numbers % self._ring.size)

    def _append(
        self,
        obs: Arrays,
        legal: np.ndarray | None,
        move: Arrays,
        which: np.ndarray,
        priority: float,
    ) -> None:
        ring, rows = self._ring, move if legal is None else move | {"legal": legal}
        for name, stack in obs.items():
            width = self._columns[f"obs:{name}"].shape[1]
            newest_first = self._spec.view.settings.history
            rows[f"obs:{name}"] = stack[:, :width] if newest_first else stack[:, -width:]
        if not which.all():
            rows = {name: values[which] for name, values in rows.items()}
        oldest = ring.oldest
        self._heads[which] = numbers = ring.append(rows, int(which.sum()))
        if ring.oldest > oldest:
            dropped = np.arange(oldest, ring.oldest) % ring.size
            set_leaves(self._tree, dropped, np.zeros(len(dropped)))
        self._following[numbers % ring.size] = -1
        set_leaves(self._tree, numbers % ring.size, np.full(len(numbers), priority))

    def sample(self, size: int, steps: int, gamma: float, rng: np.random.Generator) -> Sample:
        """`size` moves, each followed for up to `steps` steps. With 0, `next_obs` is just `obs`."""
        columns, places = self._columns, np.empty(size, np.int64)
        shares = (np.arange(size) + rng.random(size)) / size
        nstep.draw_moves(
            self._tree, columns["previous"], self._ring.oldest, self._spec.reach, shares, places
        )
        reward, reward_size, last, discount = nstep.sum_rewards(
            self._following, columns["reward"], columns["terminated"], places, steps, gamma
        )
        first, masked = columns["previous"][places] % self._ring.size, self._spec.masked
        obs = self._states(first)
        return Sample(
            indices=places,
            probability=self._tree[self._ring.size + places],
            obs=obs,
            action=columns["action"][places],
            reward=reward,
            reward_size=reward_size,
            next_obs=self._states(last) if steps else obs,
            next_legal=columns["legal"][last] if masked else None,
            legal=columns["legal"][first] if masked else None,
            discount=discount,
        )

    def frames(self, part: str, places: np.ndarray) -> np.ndarray:
        return np.asarray(self._columns[f"obs:{part}"][places])

    def later(self, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """For each place, any one from there to the end of its game."""
        return np.asarray(nstep.later(self._following, places, rng.random(len(places))))

    def earlier(self, places: np.ndarray, length: int) -> np.ndarray:
        """[B, length], oldest first. A game's first place stands in for those before it."""
        return np.asarray(nstep.trails(self._columns["previous"], places, length)[0])

    def favour(self, places: np.ndarray, times: float) -> None:
        """Draw the moves among these that many times as often as others."""
        moves = np.unique(places[self._tree[self._ring.size + places] > 0])
        set_leaves(self._tree, moves, np.full(len(moves), times))

    def _states(self, places: np.ndarray) -> States:
        spec, previous = self._spec, self._columns["previous"]
        window = nstep.trails(previous, places, spec.sequence)[0].T
        obs = {}
        for name in spec.view.parts:
            trail, padding = nstep.trails(previous, window.ravel(), spec.depth(name))
            if newest_first := spec.view.settings.history:
                trail, padding = trail[:, ::-1], padding[:, ::-1]
            stacks = self._columns[f"obs:{name}"].take(trail, axis=0)
            if newest_first:
                stacks[padding] = 0
            obs[name] = stacks.reshape(len(stacks), -1, *stacks.shape[3:])
        return States(obs, self._columns["memory"][window[0]], previous[window] < 0)

    def prioritise(self, places: np.ndarray, priorities: np.ndarray) -> None:
        priorities = priorities.astype(np.float32).astype(float)  # as a checkpoint keeps them
        self._top_priority = max(self._top_priority, float(priorities.max()))
        set_leaves(self._tree, places, priorities)

    def state(self) -> Tree:
        """Its chunks hold until the next `add`."""
        used = self._tree[self._ring.size :][: self._ring.count]
        return {
            "ring": self._ring.state(),
            "heads": self._heads.copy(),
            "priorities": used.astype(np.float32),
            "top_priority": self._top_priority,
        }

    def restore(self, state: Tree) -> None:
        ring, priorities = self._ring, state["priorities"].astype(float)
        ring.restore(state["ring"])
        if priorities.shape != (min(ring.count, ring.size),) or not (priorities >= 0).all():
            raise ValueError("its replay priorities do not fit the replay memory")
        self._heads[:], self._top_priority = state["heads"], float(state["top_priority"])
        self._tree[:] = 0
        set_leaves(self._tree, np.arange(len(priorities)), priorities)
        slots = np.arange(ring.oldest, ring.count)
        previous = self._columns["previous"][slots % ring.size]
        self._following[:] = -1
        self._following[previous[previous >= ring.oldest] % ring.size] = slots[
            previous >= ring.oldest
        ]
