from playfield.contest.errors import (
    ClientDisconnectError,
    GymRemoteError,
    ResetError,
    ServerDisconnectError,
    TimestepTimeoutError,
    WallClockTimeoutError,
)

__all__ = [
    "ClientDisconnectError",
    "GymRemoteError",
    "ResetError",
    "ServerDisconnectError",
    "TimestepTimeoutError",
    "WallClockTimeoutError",
]
