"""A worker process. It never imports the program that started it, nor torch for a game.

Calls arrive on standard input and replies leave on standard output, as pickles between a parent
and its own child. Actions and steps go through shared memory.
"""

import contextlib
import ctypes
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
import psutil

from playfield.core import usercode
from playfield.core.errors import GameError, PlayfieldError
from playfield.core.game import Arrays, Game
from playfield.core.state import Tree
from playfield.core.terminal import print_any_character
from playfield.games import local
from playfield.games.config import BuildArgs, GameConfig
from playfield.games.pool.exchange import Exchange
from playfield.games.pool.memory import SharedArrays
from playfield.games.source import Heartbeat, Source

MARKERS = "$markers"
_PR_SET_PDEATHSIG = 1


class WorkerServer:
    """The calls that a parent can make."""

    def __init__(self) -> None:
        self._game: Game | None = None
        self._examination = local.Examination()
        self.describe, self.go_on = self._examination.describe, self._examination.go_on

    def attach(self, shared: SharedArrays, number: int) -> None:
        self._arrays = shared.attach()
        Heartbeat.watched = self._arrays.pop(MARKERS)[number]

    def make(self, order: BuildArgs, rows: slice) -> None:
        self._shared = Exchange({name: array[rows] for name, array in self._arrays.items()})
        self._game = local.make(order, Heartbeat())
        if isinstance(self._game, Source):
            self._game.lends = True

    @property
    def game(self) -> Game:
        assert self._game is not None
        return self._game

    def reset(self) -> None:
        self._reset(self._shared.which.copy())

    def _reset(self, which: np.ndarray) -> None:
        shared = self._shared
        self.game.reset(which, shared.seeds.copy(), shared.levels.copy()).copy_into(shared.restart)

    def step(self) -> dict[int, Any] | None:
        """Gives the `last_info` of the games that ended, which the parent would ask for next."""
        shared = self._shared
        self.game.step(shared.actions.copy(), shared.which.copy()).copy_into(shared.step)
        self._ended = shared.step.ended
        found = self.game.last_info(ended := self._ended.nonzero()[0])
        return None if found is None else dict(zip(ended.tolist(), found, strict=True))

    def step_and_restart(self) -> dict[int, Any] | None:
        found = self.step()
        self._shared.restarted[...] = self._ended
        self._reset(self._ended)
        return found

    def last_info(self, copies: list[int]) -> dict[int, Any]:
        return dict(zip(copies, self.game.last_info(np.array(copies)) or (), strict=False))

    def render(self, copy: int) -> np.ndarray:
        return self.game.render(copy)

    def text(self, copy: int) -> str | None:
        return self.game.text(copy)

    def move_names(self, copy: int) -> dict[int, str]:
        return self.game.move_names(copy)

    def save(self, copies: np.ndarray) -> Arrays:
        return self.game.save(copies)

    def load(self, copies: np.ndarray, snapshots: Arrays) -> None:
        self.game.load(copies, snapshots).copy_into(self._shared.step)

    def simulate(self, rows: int, method: str, *arguments: Any) -> Any:
        return getattr(self.game.simulator(rows), method)(*arguments)

    def ram(self, copy: int) -> np.ndarray | None:
        return self.game.ram(copy)

    def state(self) -> Tree:
        return self.game.state()

    def restore(self, state: Tree) -> None:
        self.game.restore(state)

    def open_goals(self, game_config: GameConfig) -> None:
        from playfield.games.gym.goals import GoalRewards

        self.goal_rewards = GoalRewards(game_config)

    def do(self, job: Callable[..., Any], *arguments: Any) -> Any:
        return job(*arguments)

    def close(self) -> None:
        self._examination.close()
        if self._game is not None:
            self._game.close()


def _serve(calls: BinaryIO, replies: BinaryIO) -> None:
    host = WorkerServer()
    while calls.peek(1):  # type: ignore[attr-defined]
        reply: Any
        try:
            method, arguments = pickle.load(calls)  # noqa: S301
            reply = getattr(host, method)(*arguments)
        except PlayfieldError as error:
            reply = error
        except Exception as error:
            reply = GameError(f"it raised {error!r}.", trace=usercode.user_traceback(error))
        replies.write(pickle.dumps(reply))
        replies.flush()
    host.close()


def _die_with(parent: int) -> None:
    """End even from inside a game that hangs, if the parent is killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
        return

    def watch() -> None:
        while psutil.pid_exists(parent):
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def _wait_for_a_turn() -> None:
    """Woken on its parent's core, a worker would take it over before the next one is called."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):  # some sandboxes refuse
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def main() -> None:
    _die_with(int(sys.argv[1]))
    _wait_for_a_turn()
    # Schedulers signal every process of a job. The parent still needs us for its last checkpoint.
    for number in (signal.SIGINT, signal.SIGTERM, getattr(signal, "SIGBREAK", signal.SIGINT)):
        signal.signal(number, signal.SIG_IGN)
    with os.fdopen(os.dup(0), "rb") as calls, os.fdopen(os.dup(1), "wb") as replies:
        # Whatever the game reads or prints must not touch the conversation.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        print_any_character()
        sys.stdout = sys.stderr  # which knows if it is a Windows console
        _serve(calls, replies)


if __name__ == "__main__":
    main()
