"""The protocol's errors, by the names and numbers of openai/retro-contest."""

from playfield.core.errors import PlayfieldError


class GymRemoteError(PlayfieldError, RuntimeError):
    ID = 0


class TimestepTimeoutError(GymRemoteError, TimeoutError):
    ID = 1


class WallClockTimeoutError(GymRemoteError, TimeoutError):
    ID = 2


class ClientDisconnectError(GymRemoteError, BrokenPipeError):
    ID = 3


class ServerDisconnectError(GymRemoteError, BrokenPipeError):
    ID = 4


class ResetError(GymRemoteError):
    ID = 5


class ProtocolError(GymRemoteError):
    """The other side sent something malformed, or stopped answering."""


_BY_ID = [
    (GymRemoteError, "The other side reported an error."),
    (TimestepTimeoutError, "The server's limit of steps is used up."),
    (WallClockTimeoutError, "The server's time is up."),
    (ClientDisconnectError, "The client has gone."),
    (ServerDisconnectError, "The server has gone."),
    (ResetError, "Reset before the first step and after each episode, and at no other time."),
]


def from_wire(number: object, reason: object) -> GymRemoteError:
    if type(number) is not int or not 0 <= number < len(_BY_ID):
        return ProtocolError(f"{repr(number)[:40]} is not the number of an error.")
    kind, meaning = _BY_ID[number]
    return kind(repr(reason)[:300] if reason else meaning)
