"""The checks that every game must pass. `playfield check` runs them on the user's game."""

import logging
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from gymnasium import spaces

from playfield.core.errors import CannotRestoreError, GameError
from playfield.core.game import Game, Step
from playfield.core.seeding import PerRowRng, derive
from playfield.games.build import choose_workers, inspect_game, open_game
from playfield.games.config import GameConfig, GameInfo
from playfield.games.transforms.base import Transform

log = logging.getLogger("playfield")

_COPIES = 2
_QUIET_SECONDS = 3
_STEPS = 300
_STEPS_TO_AN_END = 5000
_SEEDING_CURE = (
    "Call super().reset(seed=seed), draw every random number from self.np_random, and set all "
    "of the game's state in reset. Until then, runs cannot be repeated or resumed exactly."
)


@dataclass(frozen=True)
class Finding:
    check: str
    result: Literal["ok", "note", "failed"]
    advice: str = ""


class _Announcing(Transform):
    """Says what is being checked, and how far it has got, whenever that takes a while."""

    def __init__(self, inner: Game) -> None:
        super().__init__(inner)
        self._said = time.monotonic()

    def begin(self, check: str, most_steps: int) -> Game:
        self._check, self._most, self._steps = check, most_steps, 0
        return self

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        self._steps += 1
        if (now := time.monotonic()) - self._said >= _QUIET_SECONDS:
            self._said, steps = now, f"{self._steps:,} of at most {self._most:,}"
            log.info("Checking %s: step %s.", self._check, steps)
        return super().step(actions, active)


class _RandomPlay:
    """Plays random legal actions, and restarts each copy as it ends."""

    def __init__(self, game: Game) -> None:
        self.game, copies = game, game.spec.copies
        self.random = PerRowRng(derive(0, "conformance", copies * game.spec.seats))
        self.everyone = np.ones(copies, bool)
        self.now = self.reset(self.everyone)

    def reset(self, which: np.ndarray) -> Step:
        seats = self.game.spec.seats
        seeds = self.random.bits(1, which.repeat(seats))[::seats, 0]
        return self.game.reset(which, seeds, np.zeros(len(which), int))

    def play(self, steps: int, active: np.ndarray | None = None) -> Iterator[Step]:
        spec, active = self.game.spec, self.everyone if active is None else active
        for _ in range(steps):
            legal = None if self.now.legal is None else np.concatenate(self.now.legal)
            actions = spec.actions.random(self.random, legal, active.repeat(spec.seats))
            self.now = self.game.step(actions.reshape(spec.copies, spec.seats, -1), active)
            yield self.now
            if self.now.ended.any():
                self.now = self.reset(self.now.ended)
                yield self.now


def _record(steps: Iterator[Step], rows: slice = slice(None)) -> list[int]:
    """A fingerprint of all that the given copies saw and were paid."""
    return [
        hash(b"".join(a[rows].tobytes() for a in (*step.obs.values(), step.reward, step.ended)))
        for step in steps
        if (step.moved | step.fresh)[rows].any()
    ]


def _stays_in_its_spaces(game: Game) -> Finding:
    player = _RandomPlay(game)
    boxes = {name: part for name, part in game.spec.parts.items() if isinstance(part, spaces.Box)}
    for step in (player.now, *player.play(_STEPS)):
        for name, box in boxes.items():
            values = step.obs[name]
            if (outside := (values < box.low) | (values > box.high)).any():
                place = tuple(np.argwhere(outside)[0].tolist())
                within = place[2:]
                # `!s` gives the fewest digits that tell a float from its neighbours.
                advice = (
                    f"Observation '{name}' held {values[place]!s} at {list(within)}, where its "
                    f"space allows {box.low[within]!s} to {box.high[within]!s}. "
                    "Widen the space or clip the observation."
                )
                return Finding("spaces", "failed", advice)
    return Finding("spaces", "ok")


def _follows_its_seed(game: Game) -> Finding:
    first, second = (_record(_RandomPlay(game).play(_STEPS)) for _ in range(2))
    if first == second:
        return Finding("seeding", "ok")
    return Finding(
        "seeding", "failed", f"The same seed and actions played out differently. {_SEEDING_CURE}"
    )


def _keeps_copies_apart(game: Game) -> Finding:
    if not game.spec.independent:
        return Finding("copies", "ok")
    only_first = np.arange(game.spec.copies) == 0
    together = _record(_RandomPlay(game).play(_STEPS), slice(1))
    if together == _record(_RandomPlay(game).play(_STEPS, only_first), slice(1)):
        return Finding("copies", "ok")
    advice = (
        "One copy's play changed another's. Keep all state on self, not in globals or the class."
    )
    return Finding("copies", "failed", advice)


def _restores(game: Game) -> Finding:
    if not game.spec.independent:
        return Finding("resume", "note", "A run on a vector environment resumes with new games.")
    player = _RandomPlay(game)
    _record(player.play(_STEPS // 7))
    state, now, counters = game.state(), player.now, player.random.counters.copy()
    first = _record(player.play(_STEPS // 3))
    try:
        game.restore(state)
        player.now, player.random = now, PerRowRng(counters)
        if first == _record(player.play(_STEPS // 3)):
            return Finding("resume", "ok")
    except CannotRestoreError:
        pass
    return Finding("resume", "failed", f"A restored game played out differently. {_SEEDING_CURE}")


def _ends(game: Game) -> Finding:
    if game.spec.max_steps or any(
        step.finished for step in _RandomPlay(game).play(_STEPS_TO_AN_END)
    ):
        return Finding("ending", "ok")
    advice = (
        f"No game ended in {_STEPS_TO_AN_END:,} random steps, so training may show no score. "
        "Set a time limit with --game.max-steps."
    )
    return Finding("ending", "note", advice)


def _draws(game: Game) -> Finding:
    _RandomPlay(game)
    try:
        game.render(0)
    except GameError as error:
        return Finding("drawing", "note", f"`watch` will not work: {error.cause}")
    return Finding("drawing", "ok")


def check_game(game_config: GameConfig) -> list[Finding]:
    """Stops at a fault that makes the later checks meaningless."""
    findings: list[Finding] = []
    try:
        log.info("Checking %s with random play.", game_config.game.name)
        game_info = inspect_game(game_config)
        with _Announcing(_open(game_config, game_info, render=False)) as game:
            findings.append(_stays_in_its_spaces(game.begin("spaces", _STEPS)))
            findings.append(seeding := _follows_its_seed(game.begin("seeding", 2 * _STEPS)))
            if seeding.result == "ok":
                findings.append(_keeps_copies_apart(game.begin("copies", 2 * _STEPS)))
                findings.append(_restores(game.begin("resume", _STEPS)))
            findings.append(_ends(game.begin("ending", _STEPS_TO_AN_END)))
        with _open(game_config, game_info, render=True) as game:
            findings.append(_draws(game))
    except GameError as error:
        findings.append(Finding("playing", "failed", str(error)))
    return findings


def _open(game_config: GameConfig, game_info: GameInfo, render: bool) -> Game:
    # Both copies in one process, where any state that they share will show.
    workers = min(1, choose_workers(game_config, game_info, _COPIES, 1, render=render))
    return open_game(game_config, game_info, _COPIES, workers, render=render)
