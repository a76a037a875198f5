"""The scores and moves of a person's or an agent's games, from which they can be played again."""

import itertools
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from playfield.arena.play import PlayStep
from playfield.core import limits
from playfield.core.errors import BadInputError, GameError, RunError
from playfield.core.game import Arrays, GameSpec
from playfield.core.policy import Decision, Sight, StopPlaying
from playfield.core.storage import write_bytes, writing
from playfield.runs.store.folder import short_name

SUFFIX, _VERSION = ".json", 1


class LoggedGame(msgspec.Struct):
    seat: int
    """The person's."""
    moves: list[list[list[float]]]
    """For each seat, its actions as rows."""
    score: float = 0.0
    finished: bool = False
    rewards: list[tuple[int, float]] | None = None
    """Each of the person's, after the count of their moves so far. Not every log has them."""


class PlayLog(msgspec.Struct, kw_only=True):
    version: Annotated[int, msgspec.Meta(ge=1, le=_VERSION)] = _VERSION
    game: str
    rules: dict[str, Any]
    levels: Annotated[list[str], msgspec.Meta(max_length=1)]
    seed: Annotated[int, msgspec.Meta(ge=0, le=2**63 - 1)]
    against: list[str]
    games: list[LoggedGame] = []

    def note(self, play_step: PlayStep) -> None:
        step, first, seats = play_step.step, play_step.first_game, play_step.step.to_act.shape[1]
        if play_step.moves is None or play_step.movers is None:
            return
        for copy in np.flatnonzero(play_step.playing & step.moved).tolist():
            while len(self.games) <= first + copy:
                self.games.append(
                    LoggedGame(len(self.games) % seats, [[] for _ in range(seats)], rewards=[])
                )
            game = self.games[first + copy]
            for seat in np.flatnonzero(play_step.movers[copy]):
                game.moves[seat].append(play_step.moves[copy, seat].tolist())
            if (reward := float(step.reward[copy, game.seat].sum())) and game.rewards is not None:
                game.rewards.append((len(game.moves[game.seat]), reward))
            game.score, game.finished = game.score + reward, bool(step.ended[copy])

    def write(self, path: Path) -> None:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
        write_bytes(path, data := msgspec.json.encode(self))
        if len(data) > limits.LOG_BYTES:
            raise RunError(f"{path} is too large to be read again. Log fewer --episodes.")


def is_play_log(name: object) -> bool:
    return isinstance(name, str | Path) and str(name).lower().endswith(SUFFIX)


def new_log_path(game: str, asked: Path | None) -> Path:
    if asked and (asked.exists() or not is_play_log(asked)):
        raise BadInputError(
            f"Cannot log to {asked}. Give --log a new file whose name ends in {SUFFIX}."
        )
    numbered = (
        Path("runs", f"{short_name(game)}-play-{n:03d}{SUFFIX}") for n in itertools.count(1)
    )
    return asked or next(path for path in numbered if not path.exists())


def read_play_log(path: Path) -> PlayLog:
    try:
        if path.stat().st_size > limits.LOG_BYTES:
            raise ValueError(f"it is over {limits.LOG_BYTES:,} bytes")
        if not (log := msgspec.json.decode(path.read_text("utf-8-sig"), type=PlayLog)).games:
            raise ValueError("it has no games")
    except (OSError, ValueError, RecursionError) as error:
        raise BadInputError(
            f"{path} is not a usable log: {error}. `playfield play` writes one."
        ) from None
    return log


class LoggedPolicy:
    """Plays any seats of one copy. Each call of `start` is the next game."""

    def __init__(self, log: PlayLog, spec: GameSpec) -> None:
        self._games, self._layout = iter(log.games), spec.actions

    def start(self, rows: int) -> Arrays:
        game = next(self._games, None)
        self._moves = dict(enumerate(map(iter, game.moves))) if game else {}
        return {}

    def act(self, sight: Sight, memory: Arrays) -> Decision:
        layout = self._layout
        actions = np.zeros((len(sight.playing), layout.width), layout.dtype)
        for row in np.flatnonzero(sight.playing):
            if (move := next(self._moves.get(sight.seat[row], iter([])), None)) is None:
                raise StopPlaying
            if not layout.holds(np.array([move]))[0]:
                raise GameError(f"The log has {move[:20]}, which is not an action of this game.")
            actions[row] = move
        return Decision(actions, memory)
