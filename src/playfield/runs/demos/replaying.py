"""Playing a recording again, to see what its player saw and to check that it still holds.

It is played on the run's own game, under the rules that it was recorded with. The game that it
names is only compared, so no code in or named by a recording ever runs.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from playfield.core.actions import nearest_rows
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, Game, GameSpec, Step
from playfield.core.machine import check_memory, usable_cores
from playfield.core.seeding import derive
from playfield.core.settings import parse
from playfield.core.state import take_rows
from playfield.games.build import (
    choose_emulator,
    choose_workers,
    early_resize,
    inspect_game,
    open_game,
)
from playfield.games.config import GameConfig, GameInfo
from playfield.games.demonstrations import Demonstration
from playfield.games.names import is_own_game, look_up, look_up_levels, names_code
from playfield.games.settings import Rules
from playfield.runs.config.config import Config
from playfield.runs.named_policies import sees_alike
from playfield.runs.store.play_logs import LoggedGame, PlayLog

_MOST_COPIES = 16


def replay(
    name: str, log: PlayLog, config: Config, game_info: GameInfo, save_every: int
) -> list[Demonstration]:
    """With `save_every`, a snapshot is kept after every that many moves."""
    own, recorded = config.game_config, _as_recorded(name, log, config.game_config)
    info = game_info if recorded == own else inspect_game(recorded)
    if not sees_alike(info.spec, game_info.spec):
        raise BadInputError(
            f"{name} was recorded with --game.arg {recorded.rules.arg}, where the game shows "
            f"{info.spec.observation_space}. Train with the same settings."
        )
    held = own.rules.frame_skip // recorded.rules.frame_skip
    most = 1 if own.game.family == "retro" or not info.spec.independent else _MOST_COPIES
    copies, games = min(len(log.games), most), list[Demonstration]()
    workers = choose_workers(recorded, info, copies, usable_cores(config.run.cores))
    with open_game(recorded, info, copies, workers, shrink=early_resize(own, info.spec)) as game:
        row = sum(part[0, 0].nbytes for part in Step.blank(game.spec).obs.values())
        moves = sum(len(seat) for each in log.games for seat in each.moves)
        check_memory({"the number of --demos": 2 * row * moves})
        for first in range(0, len(log.games), game.spec.copies):
            for tape in _play(game, name, log, first, save_every * held):
                if tape.actions:
                    found = _merged(tape.demonstration(), held, own.rules.max_pool)
                    games.append(_translated(found, name, info.spec, game_info.spec))
    return games


def _as_recorded(name: str, log: PlayLog, own: GameConfig) -> GameConfig:
    is_moved = own.game.family == "user" and is_own_game(log.game)
    if not (is_moved or _plain(log.game) == _plain(own.game.name)):
        raise BadInputError(
            f"{name} is a recording of {log.game}, and this run is of {own.game.name}. "
            "Train on that game, or leave the recording out."
        )
    rules = parse(Rules, log.rules, "game.")
    if own.rules.frame_skip % rules.frame_skip:
        raise BadInputError(
            f"{name} holds each action for {rules.frame_skip} frames, and this run for "
            f"{own.rules.frame_skip}. Add --game.frame-skip {rules.frame_skip}."
        )
    # These change what is seen, and never what happens.
    rules = replace(rules, observation=own.rules.observation, max_pool=own.rules.max_pool)
    settings = replace(own.settings, rules=rules)
    recorded = replace(own, settings=settings, levels=look_up_levels(own.game, log.levels))
    recorded = recorded.with_vector(record="")
    if own.settings.vector.emulator == "native":  # which may not have the recording's mode
        emulator, _ = choose_emulator(recorded.with_vector(emulator="auto"))
        return recorded.with_vector(emulator=emulator)
    return recorded


def _plain(game: str) -> str:
    """Atari's ids name one cartridge in several ways, which differ only in their rules."""
    return game if names_code(game) or game.startswith("remote:") else look_up(game).name


class _Tape:
    """One game, as it is played again."""

    def __init__(self, label: str, logged: LoggedGame, spec: GameSpec) -> None:
        self._label, self._logged, self._spec = label, logged, spec
        if len(logged.moves) != spec.seats or not 0 <= logged.seat < spec.seats:
            raise self._refusal(f"it has {len(logged.moves)} seats, and the game {spec.seats}", 0)
        self._moves = [iter(moves) for moves in logged.moves]
        self._paid: list[tuple[int, float]] = []
        self._seen: list[tuple[Arrays, np.ndarray | None, Arrays]] = []
        self._rewards: list[np.ndarray] = []
        self._is_out = self._terminated = False
        self.actions: list[np.ndarray] = []
        self.snapshots: dict[int, Arrays] = {}

    def note(self, step: Step, copy: int, moves: np.ndarray) -> bool:
        """Take in a reset or a step, and fill `moves` [P, width]. False once there are no more."""
        seat = self._logged.seat
        if reward := float(step.reward[copy, seat].sum()):
            self._paid.append((len(self.actions), reward))
        if self._rewards:
            self._rewards[-1] += step.reward[copy, seat]
        is_out = bool(step.terminated[copy, seat] or step.truncated[copy, seat])
        goes_on = not step.ended[copy] and self._choose(step, copy, moves)
        if not self._is_out and (is_out or step.to_act[copy, seat] or not goes_on):
            self._look(step, copy)
            self._is_out, self._terminated = is_out, bool(step.terminated[copy, seat])
            if goes_on and not is_out:
                self.actions.append(moves[seat].copy())
                self._rewards.append(np.zeros(len(self._spec.objectives)))
        if not goes_on:
            self._check(bool(step.ended[copy]))
        return goes_on

    def _choose(self, step: Step, copy: int, moves: np.ndarray) -> bool:
        layout = self._spec.actions
        for seat in np.flatnonzero(step.to_act[copy]):
            if (move := next(self._moves[seat], None)) is None:
                return False
            row = np.array([move[: layout.width] if self._spec.buttons else move])
            if not layout.holds(row)[0]:
                raise self._refusal(f"{move[:20]} is not an action of this game", len(self.actions))
            if step.legal is not None and not layout.allows(step.legal[copy, seat, None], row)[0]:
                raise self._refusal(f"the move {move[:20]} is not legal", len(self.actions))
            moves[seat] = row[0]
        return True

    def _look(self, step: Step, copy: int) -> None:
        seat = self._logged.seat
        self._seen.append(
            (
                {name: part[copy, seat].copy() for name, part in step.obs.items()},
                None if step.legal is None else step.legal[copy, seat].copy(),
                {name: x[copy, seat] if x.ndim > 1 else x[copy] for name, x in step.extras.items()},
            )
        )

    def _check(self, has_ended: bool) -> None:
        logged, steps = self._logged, len(self.actions)
        paid, expected = _by_step(self._paid), _by_step(logged.rewards or [])
        for t in sorted(paid.keys() | expected.keys()) if logged.rewards is not None else ():
            if t <= steps and not _agree(now := paid.get(t, 0), then := expected.get(t, 0)):
                raise self._refusal(f"it paid {now:g}, and {then:g} was recorded", t)
        if math.isnan(logged.score):
            return
        if steps < (count := len(logged.moves[logged.seat])) and has_ended:
            raise self._refusal(f"it ended, and {count:,} steps were recorded", steps)
        if logged.finished and not has_ended:
            raise self._refusal("it went on, and was recorded as over", steps)
        if not _agree(score := sum(paid.values()), logged.score):
            raise self._refusal(
                f"it has scored {score:g}, and {logged.score:g} was recorded", steps
            )

    def _refusal(self, fault: str, step: int) -> BadInputError:
        return BadInputError(
            f"{self._label} does not replay: at step {step:,}, {fault}. The game has changed "
            "since, or does not follow its seed. Record it again, or leave it out."
        )

    def demonstration(self) -> Demonstration:
        obs, legal, extras = zip(*self._seen, strict=True)
        return Demonstration(
            obs={name: np.stack([each[name] for each in obs]) for name in obs[0]},
            legal=None if legal[0] is None else np.stack(legal),
            extras={name: np.array([each[name] for each in extras]) for name in extras[0]},
            actions=np.stack(self.actions),
            reward=np.stack(self._rewards),
            terminated=self._terminated,
            snapshots=self.snapshots,
        )


def _by_step(rewards: list[tuple[int, float]]) -> dict[int, float]:
    totals: dict[int, float] = {}
    for step, reward in rewards:
        totals[step] = totals.get(step, 0.0) + reward
    return totals


def _agree(one: float, other: float) -> bool:
    return math.isclose(one, other, rel_tol=1e-6, abs_tol=1e-6)


def _play(game: Game, name: str, log: PlayLog, first: int, save_every: int) -> Iterator[_Tape]:
    """The log's games from number `first`, one in each copy, seeded as an evaluation's are."""
    spec = game.spec
    tapes = [
        _Tape(f"Game {first + i + 1} of {name}", logged, spec)
        for i, logged in enumerate(
            log.games[first : first + (spec.copies if spec.independent else 1)]
        )
    ]
    seeds = derive(log.seed, "evaluation games", first + spec.copies)[first:]
    playing = np.arange(spec.copies) < len(tapes)
    moves = np.zeros((spec.copies, spec.seats, spec.actions.width), spec.actions.dtype)
    step, time = game.reset(playing, seeds, np.zeros(spec.copies, np.int64)), 0
    while True:
        for copy in np.flatnonzero(playing).tolist():
            playing[copy] = tapes[copy].note(step, copy, moves[copy])
        if not len(copies := np.flatnonzero(playing)):
            break
        if save_every and time % save_every == 0:
            saved = game.save(copies)
            for row, copy in enumerate(copies.tolist()):
                tapes[copy].snapshots[time] = take_rows(saved, np.array([row]))
        step, time = game.step(moves, playing), time + 1
    yield from tapes


def _merged(game: Demonstration, held: int, max_pool: bool) -> Demonstration:
    """Each `held` steps as one, whose action is the commonest of theirs."""
    if held == 1:
        return game
    firsts = np.arange(0, len(game.actions), held)
    shown, actions = np.append(firsts, len(game.actions)), []
    for first in firsts:
        rows = game.actions[first : first + held]
        actions.append(rows[(rows[:, None] == rows).all(axis=2).sum(axis=1).argmax()])
    obs = take_rows(game.obs, shown)
    for name, part in game.obs.items():
        if max_pool and part.dtype == np.uint8 and part.ndim > 2:
            obs[name] = np.maximum(obs[name], part[(shown - 1).clip(0)])
    return replace(
        game,
        obs=obs,
        legal=None if game.legal is None else game.legal[shown],
        extras=take_rows(game.extras, shown),
        actions=np.stack(actions),
        reward=np.add.reduceat(game.reward, firsts),
        snapshots={time // held: saved for time, saved in game.snapshots.items()},
    )


def _translated(game: Demonstration, name: str, recorded: GameSpec, own: GameSpec) -> Demonstration:
    """Between Atari's action sets, by the buttons in each action's name."""
    if recorded.action_space == own.action_space:
        return game
    if not (recorded.action_names and own.action_names):
        raise BadInputError(
            f"{name} chose from {recorded.action_space}, and this run's game has "
            f"{own.action_space}. Train with the settings that it was recorded with."
        )
    buttons = sorted({b for action in recorded.action_names for b in action.split("+")} - {"NOOP"})
    theirs, ours = (
        np.array([[b in action.split("+") for b in buttons] for action in spec.action_names], int)
        for spec in (recorded, own)
    )
    return replace(game, actions=nearest_rows(ours, theirs)[game.actions], snapshots={})
