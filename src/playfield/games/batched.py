"""The user's own subclass of Game, as a source. Nothing that it returns is taken on trust."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from playfield.core.errors import BadInputError, CannotRestoreError, GameError
from playfield.core.game import Arrays, Game, GameSpec, Step
from playfield.core.seeding import derive
from playfield.core.spaces import learnable
from playfield.core.state import Tree, fill, snapshot
from playfield.games.config import BuildArgs, GameConfig, GameInfo, GameName
from playfield.games.gym.making import own_factory
from playfield.games.gym.results import as_image, blame, cast
from playfield.games.gym.sampling import Sample
from playfield.games.source import Heartbeat, Source

_TIMED_COPIES = 8
_SET_BY_US = ("moved", "fresh", "frames", "closed")
_OUTCOMES = ("reward", "terminated", "truncated")


@contextmanager
def _blaming() -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        raise blame(error, None) from error


def class_of(game: GameName) -> Any:
    """The Game subclass that one of the user's own games names, or None."""
    with _blaming():
        maker = own_factory(game)
    return maker if isinstance(maker, type) and issubclass(maker, Game) else None


def _construct(game_config: GameConfig, copies: int) -> Game:
    game_config.observation("default")
    with _blaming():
        game: Game = class_of(game_config.game)(copies=copies, **game_config.rules.arg)
    if not isinstance(getattr(game, "spec", None), GameSpec) or game.spec.copies != copies:
        raise BadInputError(
            f"{game_config.game.name} must set self.spec to a GameSpec "
            "with the copies that it is given."
        )
    return game


def examine(game_config: GameConfig) -> Iterator[GameInfo]:
    with closing(_construct(game_config, 1)) as game:
        for space in (game.spec.observation_space, game.spec.action_space):
            learnable(space, None)
        game_info = GameInfo(spec=replace(game.spec, name=game_config.game.name, levels=()))
    yield from [game_info] * 3  # a fault in its first reset or steps is left for the real copies
    order = BuildArgs(game_config=game_config, spec=replace(game_info.spec, copies=_TIMED_COPIES))
    with closing(Batched(order, Heartbeat())) as source:
        sample = Sample(source)
        sample.start(derive(0, "trial", _TIMED_COPIES))
        sample.play_on()
        yield sample.findings(game_info)


class Batched(Source):
    def __init__(self, order: BuildArgs, heartbeat: Heartbeat) -> None:
        super().__init__(order, heartbeat)
        self._game = _construct(order.game_config, self.spec.copies)

    def _call(self, method: str, *arguments: Any) -> Any:
        self.heartbeat.mark(0)
        with _blaming():
            return getattr(self._game, method)(*arguments)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self.begin_reset(which)
        return self._take(self._call("reset", which, seeds, levels), which, _SET_BY_US + _OUTCOMES)

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        self.begin_step(active)
        return self._take(self._call("step", actions, active), active, _SET_BY_US)

    def _take(self, step: Any, rows: np.ndarray, ignored: tuple[str, ...]) -> Step:
        if not isinstance(step, Step):
            raise GameError(f"it returned a {type(step).__name__}. Return a Step.")
        given = dict(step.arrays())
        for name, array in self.now.arrays():
            if (shape := np.shape(given.get(name, ()))) != array.shape:
                raise GameError(
                    f"its Step's {name} has shape {shape}, not {array.shape}. "
                    "Start from Step.blank(self.spec), and fill that."
                )
            if name not in ignored:
                values = np.asarray(given[name])[rows]
                array[rows] = cast(values, array.dtype, f"Step's {name}")
        return self.result()

    def render(self, copy: int) -> np.ndarray:
        if (image := as_image(self._call("render", copy))) is None:
            raise GameError("it draws no picture. Return an RGB array from render().")
        return image

    def state(self) -> Tree:
        own, copies = self._call("state"), self.spec.copies
        # Rows are what lets a run resume with another number of workers.
        if not isinstance(own, dict) or any(np.shape(a)[:1] != (copies,) for a in own.values()):
            raise GameError("its state() must give a dict of arrays, with a row for each copy.")
        arrays = {name: np.array(rows) for name, rows in own.items()}
        return {"own": arrays, **snapshot(dict(self.now.arrays()))}

    def restore(self, state: Tree) -> None:
        fill(dict(self.now.arrays()), state)
        if self.state()["own"].keys() != state["own"].keys():
            raise CannotRestoreError("the game's state() has other entries than it had")
        self._call("restore", snapshot(state["own"]))

    def _save(self, copies: np.ndarray) -> Arrays:
        return {f"own:{name}": rows[copies] for name, rows in self.state()["own"].items()}

    def _load(self, copies: np.ndarray, snapshots: Arrays) -> None:
        own = self.state()["own"]
        for name, rows in own.items():
            rows[copies] = snapshots[f"own:{name}"]
        self._call("restore", own)

    def text(self, copy: int) -> str | None:
        return None if (text := self._call("text", copy)) is None else str(text)

    def close(self) -> None:
        self._close_simulator()
        self._game.close()


make = Batched
