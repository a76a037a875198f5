"""The file that a command is asked to write must not be somebody's work."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from playfield.core.errors import BadInputError


def check_replaceable(out: Path, kind: str, is_ours: Callable[[bytes], bool]) -> None:
    """`is_ours` tells from a file's contents whether it is an earlier output of this `kind`."""
    with suppress(OSError):
        if not out.exists() or (
            out.is_file() and (not out.stat().st_size or is_ours(out.read_bytes()))
        ):
            return
    raise BadInputError(
        f"{out} exists, and is not {kind} as Playfield wrote it. Choose another --out, or "
        "remove the file yourself."
    )
