"""The players around each copy of a game. Each agent acts for all of its slots at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from playfield.core.errors import CannotRestoreError, GameError
from playfield.core.game import Arrays, Game, Step
from playfield.core.policy import EmulatorHandle, Policy, Sight
from playfield.core.seeding import PerRowRng
from playfield.core.state import Tree, fill, snapshot


@dataclass(frozen=True)
class NamedPolicy:
    name: str
    policy: Policy


@dataclass(frozen=True)
class Fault:
    agent: int
    copy: int
    seat: int
    error: GameError
    name: str

    def failure(self) -> GameError:
        return GameError(
            f"The agent {self.name} failed: {self.error.cause}", trace=self.error.trace
        )


class PolicySlots:
    """The slots of one agent."""

    def __init__(self, named_policy: NamedPolicy, places: np.ndarray, seeds: np.ndarray) -> None:
        self.name, self.policy = named_policy.name, named_policy.policy
        self.copy, self.slot = np.nonzero(places)
        self.memory = self.policy.start(len(self.copy))
        self.random = PerRowRng(seeds[places])
        self.fresh = np.ones(len(self.copy), bool)
        """It has yet to act in its present game."""
        self.owed = np.zeros(len(self.copy))
        """Its reward since it last acted."""

    def arrays(self) -> dict[str, np.ndarray]:
        kept = self.memory if isinstance(self.memory, dict) else {}
        own = {"fresh": self.fresh, "owed": self.owed, "random": self.random.counters}
        return own | {f"memory:{name}": array for name, array in kept.items()}


class PolicyRouter:
    def __init__(
        self, game: Game, agents: Sequence[NamedPolicy], who: np.ndarray, seeds: np.ndarray
    ) -> None:
        """`who` [N, slots] is the agent in each slot, and `seeds` is shaped alike."""
        self._game, self._spec, self.who = game, game.spec, who
        self.policy_extras: Arrays = {}
        """What lay behind the first agent's latest move, in its first slot."""
        self.seats = np.tile(np.arange(who.shape[1]), (len(who), 1))
        """The seat that each slot plays. Change it only between games."""
        self._slots = [PolicySlots(agent, who == i, seeds) for i, agent in enumerate(agents)]
        self.faults: list[Fault] = []
        """For the caller to deal with. A move that failed was replaced by a random one."""

    def substitute(self, agent: int, policy: Policy) -> None:
        """A policy of the same kind takes over its forerunner's memory."""
        slots = self._slots[agent]
        if type(policy) is not type(slots.policy):
            slots.memory, slots.fresh[:] = policy.start(len(slots.copy)), True
        slots.policy = policy

    def note(self, step: Step) -> None:
        """Show everyone what a reset or a step did."""
        for agent, slots in enumerate(self._slots):
            places = slots.copy, self.seats[slots.copy, slots.slot]
            restarted = step.fresh[slots.copy]
            slots.owed += step.reward[places].sum(axis=1)
            if finish := getattr(slots.policy, "finish", None):
                over = (step.terminated | step.truncated)[places] | restarted
                self._blame(agent, finish(over & ~slots.fresh, slots.owed, slots.memory))
                slots.fresh |= over
            slots.fresh |= restarted
            slots.owed[slots.fresh] = 0

    def act(self, step: Step, going: np.ndarray, moves: np.ndarray) -> None:
        """In the copies that are `going`, fill `moves` [N, P, width] for the slots due to act."""
        for agent, slots in enumerate(self._slots):
            copies, seats = slots.copy, self.seats[slots.copy, slots.slot]
            playing = going[copies] & step.to_act[copies, seats]
            if not playing.any():
                continue
            sight = Sight(
                obs={name: part[copies, seats] for name, part in step.obs.items()},
                legal=None if step.legal is None else step.legal[copies, seats],
                fresh=slots.fresh & playing,
                playing=playing,
                reward=slots.owed.copy(),
                seat=seats,
                random=slots.random,
                machine=partial(self._machine, step, copies),
            )
            decision = slots.policy.act(sight, slots.memory)
            if agent == 0 and playing[0]:
                self.policy_extras = {name: values[0] for name, values in decision.extras.items()}
            actions = self._checked(agent, sight, decision.actions, decision.faults)
            moves[copies[playing], seats[playing]] = actions[playing]
            slots.memory, slots.fresh[playing], slots.owed[playing] = decision.memory, False, 0

    def overrule(self, moves: np.ndarray, moved: np.ndarray) -> None:
        """Tell the agents whose views remember their moves that `moves` were played instead."""
        for slots in self._slots:
            if view := getattr(slots.policy, "view", None):
                played = moves[slots.copy, self.seats[slots.copy, slots.slot]]
                view.overrule(played, slots.memory, moved[slots.copy])

    def _machine(self, step: Step, copies: np.ndarray, row: int) -> EmulatorHandle:
        lives, copy = step.extras.get("lives"), int(copies[row])
        return EmulatorHandle(self._game, copy, None if lives is None else int(lives[copy]))

    def _checked(
        self, agent: int, sight: Sight, actions: np.ndarray, faults: dict[int, GameError]
    ) -> np.ndarray:
        layout = self._spec.actions
        if sight.legal is not None:
            for row in np.flatnonzero(sight.playing & ~layout.allows(sight.legal, actions)):
                illegal = f"it chose the illegal action {layout.decode(actions[row])}."
                faults.setdefault(int(row), GameError(illegal))
        if faults:
            self._blame(agent, faults)
            failed = np.isin(np.arange(len(actions)), list(faults))
            actions[failed] = layout.random(sight.random, sight.legal, failed)[failed]
        return actions

    def _blame(self, agent: int, faults: dict[int, GameError]) -> None:
        slots = self._slots[agent]
        for row, error in sorted(faults.items()):
            seat = self.seats[copy := slots.copy[row], slots.slot[row]]
            self.faults.append(Fault(agent, int(copy), int(seat), error, slots.name))

    def state(self) -> Tree:
        return {
            "seats": self.seats.copy(),
            "parties": [snapshot(p.arrays()) for p in self._slots],
        }

    def restore(self, state: Tree) -> None:
        fill({"seats": self.seats}, state)
        for slots, saved in zip(self._slots, state["parties"], strict=True):
            arrays: dict[str, Any] = slots.arrays()
            shapes = [{name: x.shape for name, x in tree.items()} for tree in (arrays, saved)]
            if not isinstance(slots.memory, dict) or shapes[0] != shapes[1]:
                raise CannotRestoreError(f"what {slots.name} remembered cannot be put back")
            fill(arrays, saved)
