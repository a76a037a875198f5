"""Contest servers as a Game, with a copy for each: remote:DIR or remote:DIR,DIR."""

import logging
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from gymnasium import spaces

from playfield.contest import errors
from playfield.contest.client import Client
from playfield.core import limits
from playfield.core.errors import BadInputError, CannotRestoreError, GameError
from playfield.core.game import GameSpec, Step
from playfield.core.state import Tree
from playfield.games.config import BuildArgs, GameConfig, GameInfo
from playfield.games.gym.results import image_of, write_mask, write_observation
from playfield.games.names import REMOTE
from playfield.games.pads import GENESIS
from playfield.games.source import Heartbeat, Source

log = logging.getLogger("playfield")

# A server takes one client in its life, so the one that looked at it must also play it.
_parked: list[Client] = []


def describe(game_config: GameConfig) -> GameInfo:
    game_config.observation("default")
    while _parked:
        _parked.pop().close()
    folders = [Path(folder) for folder in game_config.game.name.removeprefix(REMOTE).split(",")]
    with ExitStack() as stack:
        timeout = game_config.settings.vector.timeout
        clients = [stack.enter_context(closing(_connect(folder, timeout))) for folder in folders]
        seen, pressed = clients[0].observations.space, clients[0].actions.space
        if any((c.observations.space, c.actions.space) != (seen, pressed) for c in clients):
            raise BadInputError("These servers' games have different spaces. Play each alone.")
        spec = GameSpec(
            name=game_config.game.name,
            observation_space=seen,
            action_space=pressed,
            copies=len(clients),
            masked=all("masked" in client.actions.notes for client in clients),
            buttons=_buttons(clients[0]),
            steps_per_second=15,
            independent=False,
            early_reset=False,
        )
        stack.pop_all()
    _parked.extend(clients)
    return GameInfo(spec=spec)


def _connect(folder: Path, timeout: float) -> Client:
    try:
        return Client(folder, min(timeout, limits.SERVER_START_SECONDS), timeout)
    except errors.GymRemoteError as error:
        raise GameError(f"the server in {folder} failed: {error}") from None
    except OSError as error:
        raise BadInputError(
            f"No server is waiting in {folder}: {error.strerror or error}. Start one with: "
            f"playfield contest serve GAME --socket {folder}"
        ) from None


def _buttons(client: Client) -> tuple[str, ...]:
    """The original server names none, and its twelve are those of the Genesis."""
    try:
        names = msgspec.json.decode(client.actions.notes["buttons"], type=tuple[str, ...])
    except (KeyError, ValueError):
        names = GENESIS
    return names if names and client.actions.space == spaces.MultiBinary(len(names)) else ()


class Remote(Source):
    def __init__(self, order: BuildArgs, heartbeat: Heartbeat) -> None:
        super().__init__(order, heartbeat)
        if len(_parked) != self.spec.copies:
            raise BadInputError("A contest server has one game, and it is being played already.")
        self._clients, _parked[:] = list(_parked), []
        self._unplayed = np.zeros(self.spec.copies, bool)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        now = self.begin_reset(which & ~self.now.closed)
        asked = np.flatnonzero(now.fresh & ~self._unplayed).tolist()
        for i in asked:
            self._clients[i].request_reset()
        for i in asked:
            now.fresh[i] = self._unplayed[i] = self._take_reply(i)
        return now.copy()

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now = self.begin_step(active & ~self.now.closed)
        asked = np.flatnonzero(now.moved).tolist()
        for i in asked:
            self._clients[i].request_step(self.spec.actions.decode(actions[i, 0]))
        for i in asked:
            if not self._take_reply(i):
                now.moved[i], now.frames[i], now.truncated[i] = False, 0, not self._unplayed[i]
            self._unplayed[i] = False
        return now.copy()

    def _take_reply(self, i: int) -> bool:
        """False if the server has reached its limit."""
        now = self.now
        try:
            obs, now.reward[i], done, info = self._clients[i].outcome()
            write_observation(now, self.spec, i, obs)
            write_mask(now, i, info.get("action_mask"))
        except (errors.TimestepTimeoutError, errors.WallClockTimeoutError) as limit:
            log.info("%s", limit)
            now.closed[i] = True
            return False
        except (errors.GymRemoteError, GameError) as error:
            raise GameError(str(error), i) from None
        cut = done and info.get("TimeLimit.truncated") is True
        now.terminated[i], now.truncated[i] = done and not cut, cut
        return True

    def render(self, copy: int) -> Any:
        return image_of(None, self.now, self.spec, copy)

    def state(self) -> Tree:
        return {}

    def restore(self, state: Tree) -> None:
        raise CannotRestoreError("a contest server cannot go back")

    def close(self) -> None:
        for client in self._clients:
            client.close()


make = Remote
