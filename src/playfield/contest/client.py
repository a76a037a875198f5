"""The agent's side. It plays against our server and against the original."""

import socket
import time
from pathlib import Path
from typing import Any

from playfield.contest import errors
from playfield.contest.channels import Channel
from playfield.contest.errors import ProtocolError
from playfield.contest.wire import SOCKET, Message, Wire, frame, need_unix_sockets

Outcome = tuple[Any, float, bool, dict[str, Any]]

_CHANNELS = {"ac", "ob", "reward", "done", "reset"}


class Client:
    """Each request is followed by `outcome`, so that several servers can work at once."""

    def __init__(self, directory: Path, wait: float, timeout: float) -> None:
        """It waits `wait` seconds for the socket to appear, and `timeout` for each reply."""
        self._timeout, self._channels = timeout, list[Channel]()
        self._ended: BaseException | None = None
        self._values: dict[str, Any] = {"ob": None, "reward": 0.0, "done": False}
        self._wire = Wire(_connect(directory / SOCKET, wait, timeout))
        try:
            described = self._receive("description").content
            if not described.keys() >= _CHANNELS:
                raise ProtocolError(f"The server must describe {', '.join(sorted(_CHANNELS))}.")
            self._declared = set(described)
            self._channels = [Channel(name, described[name]) for name in ("ac", "ob")]
            for channel in self._channels:
                channel.open(directory)
        except BaseException as error:
            self.close(error)
            raise
        self.actions, self.observations = self._channels
        self._lone_exception = "lone_exception" in str(described["reset"])

    def request_reset(self) -> None:
        self._check_open()
        self._wire.send(frame("update", {"reset": True}))

    def request_step(self, action: Any) -> None:
        self._check_open()
        # The original server would otherwise remember a reset that it refused.
        self._wire.send(frame("update", {"ac": self.actions.write(action), "reset": False}))

    def outcome(self) -> Outcome:
        try:
            message = self._receive("update", "exception")
            if message.type == "update":
                return self._read(message)
            if not self._lone_exception:
                self._receive("update")
        except BaseException as error:  # Ctrl-C too: the reply would be taken for the next one's
            self.close(error)
            raise
        raise errors.from_wire(message.content.get("exception"), message.content.get("reason"))

    def _read(self, message: Message) -> Outcome:
        if unknown := message.content.keys() - self._declared:
            raise ProtocolError(f"The server never described the channel {min(unknown)[:40]!r}.")
        values = self._values = self._values | message.content
        reward, done = values["reward"], values["done"]
        is_number = type(reward) is float or (type(reward) is int and abs(reward) < 2**63)
        if not is_number or type(done) is not bool:
            raise ProtocolError("The server's reward must be a number, and done true or false.")
        return self.observations.read(values["ob"]), float(reward), done, dict(message.info)

    def _receive(self, *kinds: str) -> Message:
        try:
            message = self._wire.receive(self._timeout)
        except TimeoutError:
            raise ProtocolError(f"The server gave no answer for {self._timeout:g} s.") from None
        if message is None:
            raise errors.ServerDisconnectError("The server went away without closing.")
        if message.type == "close":
            number, reason = message.content.get("exception"), message.content.get("reason")
            raise errors.from_wire(
                errors.ServerDisconnectError.ID if number is None else number, reason
            )
        if message.type not in kinds:
            raise ProtocolError(f"The server sent {message.type[:40]!r} in place of {kinds[0]}.")
        return message

    def _check_open(self) -> None:
        if self._ended:
            known = isinstance(self._ended, errors.GymRemoteError)
            raise self._ended if known else errors.ClientDisconnectError("This client was closed.")

    def close(self, cause: BaseException | None = None) -> None:
        if self._ended is None:
            self._ended = cause or BrokenPipeError()
            self._wire.close({"reason": str(cause) if isinstance(cause, ProtocolError) else None})
            for channel in self._channels:
                channel.close()


def _connect(path: Path, wait: float, timeout: float) -> socket.socket:
    need_unix_sockets()
    deadline = time.monotonic() + wait
    while not path.exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.settimeout(timeout)
        connection.connect(str(path))
    except OSError:
        connection.close()
        raise
    return connection
