"""The view: an agent's way of seeing and pressing. Training and agent files share this code."""

from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core.actions import ActionLayout, nearest_rows
from playfield.core.errors import BadInputError
from playfield.core.flags import all_set, any_set
from playfield.core.game import Arrays, Game, GameSpec, Step
from playfield.core.spaces import ROOT
from playfield.games.settings import ViewSettings
from playfield.games.transforms.base import Transform
from playfield.games.transforms.buttons import press_table
from playfield.games.transforms.encoders import encoder_for, numbers
from playfield.games.transforms.readings import readings

_ACTION, _HEADING = "$action", "$heading"
PREVIOUS = "$previous"


def _egocentric_view(spec: GameSpec) -> Any:
    if spec.name != "hungry-geese":
        raise BadInputError("--game.egocentric is only for hungry-geese. Leave it out.")
    from playfield.games.builtin.geese.egocentric import EgocentricView

    return EgocentricView()


class View:
    """Holds no state: `start` makes a memory, which `see` and `press` update in place."""

    def __init__(self, settings: ViewSettings, spec: GameSpec) -> None:
        self.settings, self.pad = settings, len(spec.buttons)
        self._egocentric = _egocentric_view(spec) if settings.egocentric else None
        self.sources = (
            {ROOT: self._egocentric.observation_space} if self._egocentric else spec.parts
        )
        self.readings = readings(self.sources, settings)
        self.encoders = {
            name: encoder_for(part, settings, self.readings[name])
            for name, part in self.sources.items()
        }
        self.presses = press_table(settings.buttons, spec) if settings.buttons else None
        self.actions = (
            ActionLayout(self._egocentric.action_space) if self._egocentric else spec.actions
        )
        if self.presses is not None:
            self.actions = ActionLayout(spaces.Discrete(len(self.presses)))
        self.action_names = spec.action_names if self.actions is spec.actions else ()
        self.parts: dict[str, Space[Any]] = {
            name: encoder.space(settings.frames) for name, encoder in self.encoders.items()
        }
        if settings.previous:
            self.parts[PREVIOUS] = numbers(self.actions.choices + len(self.actions.low) + 1)

    def start(self, rows: int) -> Arrays:
        memory = {
            name: np.zeros((rows, *(part.shape or ())), part.dtype)
            for name, part in self.parts.items()
        }
        if self.settings.previous:
            memory[_ACTION] = np.zeros((rows, self.actions.width), self.actions.dtype)
        if self._egocentric:
            memory[_HEADING] = np.zeros(rows, np.int64)
        return memory

    def observe(
        self, obs: Arrays, reward: np.ndarray, moved: np.ndarray, fresh: np.ndarray, memory: Arrays
    ) -> Arrays:
        """What n players see now. Rows that neither moved nor are fresh see what they saw."""
        changed = moved | fresh
        if self._egocentric:
            memory[_HEADING][fresh] = 0
            obs = {ROOT: self._egocentric.observe(obs, changed, memory[_HEADING])}
        rows = None if all_set(changed) else changed.nonzero()[0]
        seen = {}
        for name, encoder in self.encoders.items():
            if rows is None:
                seen[name] = self._pushed(encoder(obs[name]), fresh, memory[name])
                memory[name][...] = seen[name]
                continue
            if len(rows):
                frame, stack = encoder(obs[name].take(rows, axis=0)), memory[name]
                stack[rows] = self._pushed(frame, fresh[rows], stack.take(rows, axis=0))
            seen[name] = memory[name].copy()
        if self.settings.previous:
            actions, choices = memory[_ACTION], len(self.actions.sizes)
            chosen = np.zeros((len(actions), self.actions.choices))
            np.put_along_axis(chosen, actions[:, :choices].astype(int) + self.actions.offsets, 1, 1)
            memory[PREVIOUS][moved] = np.column_stack([chosen, actions[:, choices:], reward])[moved]
            memory[PREVIOUS][fresh] = 0
            seen[PREVIOUS] = memory[PREVIOUS].copy()
        return seen

    def _pushed(self, frame: np.ndarray, fresh: np.ndarray, stack: np.ndarray) -> np.ndarray:
        """A new array of what the stacks become with one more frame."""
        if self.settings.frames == 1:
            return frame.astype(stack.dtype, order="C")
        pushed, shape = np.empty(stack.shape, stack.dtype), (len(frame), -1, *frame.shape[1:])
        old, new = stack.reshape(shape), pushed.reshape(shape)
        if self.settings.history:
            old, new = old[:, ::-1], new[:, ::-1]
        new[:, :-1] = old[:, 1:]
        if any_set(fresh):
            new[fresh] = 0 if self.settings.history else frame[fresh, None]
        new[:, -1] = frame
        return pushed

    def to_game_action(self, actions: np.ndarray, memory: Arrays, rows: np.ndarray) -> np.ndarray:
        """The game's actions for the agent's, [n, width]. Only the marked rows are played."""
        if self.settings.previous:
            memory[_ACTION][rows] = actions[rows]
        if self._egocentric:
            headings = memory[_HEADING]
            headings[rows] = self._egocentric.to_game_action(actions[rows, 0], headings[rows])
            return headings[:, None].copy()
        return actions if self.presses is None else self.presses[actions[:, 0]]

    def from_game_action(self, actions: np.ndarray, memory: Arrays) -> np.ndarray:
        """The agent's actions that come nearest to the game's, [n, width]."""
        if self._egocentric:
            return np.asarray(self._egocentric.from_game_action(actions, memory[_HEADING][:, None]))
        return actions if self.presses is None else nearest_rows(self.presses, actions)[:, None]

    def overrule(self, actions: np.ndarray, memory: Arrays, rows: np.ndarray) -> None:
        """Remember that the game got these actions in the marked rows, whatever the agent chose."""
        if self._egocentric:
            memory[_HEADING][rows] = actions[rows, 0]
        elif self.settings.previous:
            memory[_ACTION][rows] = self.from_game_action(actions, memory)[rows]


class Preprocessed(Transform):
    """A single-seat game as a learner sees and presses it."""

    def __init__(self, inner: Game, settings: ViewSettings) -> None:
        super().__init__(inner)
        self._view = view = View(settings, self.spec)
        memory = view.start(self.spec.copies)
        self._memory = {name: self.remember(f"seen:{name}", memory[name]) for name in memory}
        seen = spaces.Dict(list(view.parts.items()))
        self.spec = replace(self.spec, observation_space=seen, action_space=view.actions.space)

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        return super().step(
            self._view.to_game_action(actions[:, 0], self._memory, active)[:, None], active
        )

    def from_game_action(self, actions: np.ndarray) -> np.ndarray:
        return self._view.from_game_action(actions, self._memory)

    def after(self, step: Step) -> Step:
        obs = {name: part[:, 0] for name, part in step.obs.items()}
        seen = self._view.observe(
            obs, step.extras["raw_reward"], step.moved, step.fresh, self._memory
        )
        step.obs = {name: part[:, None] for name, part in seen.items()}
        return step
