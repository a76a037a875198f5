"""The game's side: one client, in lockstep, until a limit or a disconnect."""

import math
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playfield.contest import errors
from playfield.contest.channels import Channel, describe
from playfield.contest.errors import ProtocolError
from playfield.contest.listening import listening
from playfield.contest.wire import Message, Wire, frame
from playfield.core import limits
from playfield.core.errors import BadInputError


@dataclass(frozen=True, kw_only=True)
class Terms:
    steps: int | None = None
    seconds: float | None = None
    strict: bool = True
    shared: bool = False
    """Whether other users may connect."""


class Server:
    def __init__(self, env: Any, terms: Terms) -> None:
        """`env` has the old Gym's reset and step, with Gymnasium's spaces."""
        self._env, self._terms = env, terms
        self._description = {
            "ac": describe(env.action_space),
            "ob": describe(env.observation_space),
            "reward": ("float", None, {}),
            "done": ("bool", None, {}),
            "reset": ("bool", None, {"lone_exception": "1"}),
        }
        self._description["ac"][2].update(getattr(env, "annotations", {}))
        if len(frame("description", self._description)) > limits.MESSAGE_BYTES:
            raise BadInputError("The bounds of this game's spaces are too many to send. Use one.")
        self._ac, self._ob = (Channel(name, self._description[name]) for name in ("ac", "ob"))
        self._echo: dict[str, Any] = {}
        self._running, self.steps = False, 0

    def serve(self, directory: Path, ready: Callable[[], None] = lambda: None) -> str:
        """Returns why it ended: steps, time or disconnect. `ready` is called once it listens."""
        self._deadline = time.monotonic() + (self._terms.seconds or math.inf)
        with listening(directory, (self._ac, self._ob), self._terms.shared) as listener:
            ready()
            try:
                listener.settimeout(self._time_left())
                connection = listener.accept()[0]
            except TimeoutError:
                return "time"
            listener.close()  # so that a second client is refused, not left waiting
            return self._talk(connection)

    def _time_left(self) -> float | None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return None if left == math.inf else left

    def _talk(self, connection: socket.socket) -> str:
        wire, farewell = Wire(connection), dict[str, Any](reason=None)
        try:
            wire.send(frame("description", self._description))
            while self.steps != self._terms.steps:
                try:
                    message = wire.receive(self._time_left())
                except TimeoutError:
                    farewell["exception"] = errors.WallClockTimeoutError.ID
                    return "time"
                if message is None:
                    farewell["exception"] = errors.ClientDisconnectError.ID
                if message is None or message.type == "close":
                    return "disconnect"
                wire.send(self._answer(message))
            farewell["exception"] = errors.TimestepTimeoutError.ID
            return "steps"
        except Exception as error:
            farewell = {"reason": str(error)[-300:], "exception": errors.GymRemoteError.ID}
            raise
        finally:
            wire.close(farewell)

    def _answer(self, message: Message) -> bytes:
        request = message.content
        wants_reset = request.get("reset", False)
        if (
            message.type != "update"
            or request.keys() - self._description.keys()
            or type(wants_reset) is not bool
        ):
            raise ProtocolError(
                f"The client must send an update of ac or reset, not {repr(message)[:200]}."
            )
        if "ac" in request:
            # The echo stops the original client from sending this action again with a reset.
            self._action, self._echo = self._ac.read(request["ac"]), {"ac": request["ac"]}
        if self._terms.strict:
            resets, steps = wants_reset and not self._running, self._running and "ac" in request
        else:
            resets, steps = wants_reset, bool(self._echo) and not wants_reset
        if resets:
            obs, reward, done, info = self._env.reset(), 0.0, False, getattr(self._env, "info", {})
        elif steps:
            try:
                obs, reward, done, info = self._env.step(self._action)
            except BadInputError as error:
                raise ProtocolError(f"The client's action was refused: {error}") from None
            self.steps += 1
        else:
            return frame("exception", {"reason": None, "exception": errors.ResetError.ID})
        self._running = not done
        reply = {"ob": self._ob.write(obs), "reward": float(reward), "done": bool(done)}
        return frame("update", reply | {"reset": False} | self._echo, info)
