"""Messages on a socket: JSON objects, each followed by a form feed."""

import contextlib
import json
import socket
import time
from typing import Any

import msgspec

from playfield.contest.errors import ProtocolError
from playfield.core import limits
from playfield.core.errors import BadInputError

SOCKET = "sock"
_END = b"\f"


class Message(msgspec.Struct):
    type: str
    content: dict[str, Any]
    info: dict[str, Any] = {}


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else repr(value)


_encode = json.JSONEncoder(default=_plain).encode
_decode = msgspec.json.Decoder(Message).decode


def frame(kind: str, content: dict[str, Any], info: dict[str, Any] | None = None) -> bytes:
    message = {"type": kind, "content": content} | ({"info": info} if info else {})
    return _encode(message).encode() + _END


class Wire:
    def __init__(self, connection: socket.socket) -> None:
        self._socket, self._unread = connection, b""

    def send(self, message: bytes) -> None:
        """If the other side has gone, `receive` will say so, after giving what it last sent."""
        self._socket.settimeout(limits.MESSAGE_SECONDS)
        try:
            self._socket.sendall(message)
        except TimeoutError:
            raise ProtocolError("The other side has stopped reading its messages.") from None
        except ConnectionError:
            pass

    def receive(self, seconds: float | None) -> Message | None:
        """None at the end of the stream. TimeoutError if no whole message comes in time."""
        deadline = None if seconds is None else time.monotonic() + seconds
        patience = None
        while _END not in self._unread and len(self._unread) <= limits.MESSAGE_BYTES:
            if self._unread and patience is None:
                patience = time.monotonic() + limits.MESSAGE_SECONDS
            soonest = min(filter(None, (deadline, patience)), default=None)
            self._socket.settimeout(soonest and max(soonest - time.monotonic(), 1e-6))
            try:
                data = self._socket.recv(65536)
            except TimeoutError:
                if soonest == patience:
                    raise ProtocolError("A message began, and its end never came.") from None
                raise
            except ConnectionError:
                return None
            if not data:
                return None
            self._unread += data
        text, _, self._unread = self._unread.partition(_END)
        return parse(text)

    def close(self, content: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):
            self._socket.settimeout(0)
            self._socket.send(frame("close", content))
        self._socket.close()


def parse(text: bytes) -> Message:
    if len(text) > limits.MESSAGE_BYTES:
        raise ProtocolError(f"A message is over the limit of {limits.MESSAGE_BYTES:,} bytes.")
    try:
        with contextlib.suppress(msgspec.DecodeError):
            return _decode(text)
        # Python's parser is slower, and takes the NaN that Python, and so the original, writes.
        return msgspec.convert(json.loads(text.decode()), Message)
    except (ValueError, RecursionError) as error:
        raise ProtocolError(f"{text[:60]!r} is not a message: {str(error)[:200]}.") from None


def need_unix_sockets() -> None:
    if not hasattr(socket, "AF_UNIX"):
        raise BadInputError(
            "The contest's server and its agents meet at a Unix socket, which Windows lacks. "
            "Run both under WSL, or name the game itself."
        )
