"""The server's folder: its socket and array files, which go when the server does."""

import os
import socket
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from playfield.contest.channels import Channel
from playfield.contest.wire import SOCKET, need_unix_sockets
from playfield.core.errors import BadInputError

_UNREADY = ".new"


@contextmanager
def listening(
    directory: Path, channels: Sequence[Channel], shared: bool
) -> Iterator[socket.socket]:
    need_unix_sockets()
    with ExitStack() as stack:
        try:
            directory.mkdir(0o755 if shared else 0o700, parents=True, exist_ok=True)
            _claim(directory, stack)
            paths = [directory / name for name in (SOCKET, _UNREADY, *(c.name for c in channels))]
            _remove_leftovers(paths)
            stack.callback(_remove, paths)
            mode = 0o666 if shared else 0o600
            for channel in channels:
                stack.callback(channel.close)
                channel.open(directory, mode)
            # It gets its name only once it is private and listening.
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            listener.bind(str(paths[1]))
            paths[1].chmod(mode)
            listener.listen(1)
            paths[1].rename(paths[0])
        except OSError as error:
            raise BadInputError(
                f"Cannot serve in {directory}: {error.strerror or error}. Name a folder that you "
                "can write to, by a path of under 100 characters."
            ) from None
        yield listener


def _claim(directory: Path, stack: ExitStack) -> None:
    """Connecting to see whether a socket is live would use up its server's one client."""
    import fcntl

    stack.callback(os.close, folder := os.open(directory, os.O_RDONLY))
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise BadInputError(f"Another server is using {directory}. Name another folder.") from None


def _remove_leftovers(paths: list[Path]) -> None:
    """Array files are a killed server's only if its socket is there too."""
    present = [path for path in paths if os.path.lexists(path)]
    if present and not stat.S_ISSOCK(present[0].lstat().st_mode):
        raise BadInputError(
            f"{present[0]} is in the server's way. Move it, or name another folder."
        )
    _remove(present)


def _remove(paths: list[Path]) -> None:
    for path in reversed(paths):
        path.unlink(missing_ok=True)
