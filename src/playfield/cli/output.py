"""What a command has to say."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Result:
    data: dict[str, Any]
    """For --json."""
    text: str
    next_command: str = ""
    error: str = ""
    status: int = 0


def command(*words: object) -> str:
    return shlex.join(["playfield", *map(str, words)])


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
