"""What a command has to say."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from playfield.core.terminal import command_line


@dataclass(frozen=True)
class Result:
    data: dict[str, Any]
    """For --json."""
    text: str
    next_command: str = ""
    error: str = ""
    status: int = 0


def command(*words: object) -> str:
    return command_line(["playfield", *words])


def game_flags(settings: Mapping[str, Any]) -> list[str]:
    """The words that give these `--game.KEY` settings again."""
    pairs = [(key, str(value)) for key, value in settings.items() if key != "arg"]
    for key, value in settings.get("arg", {}).items():
        is_word = isinstance(value, str) and value.isidentifier()
        is_word = is_word and value.lower() not in ("true", "false", "none")
        pairs.append(("arg", f"{key}={value if is_word else repr(value)}"))
    return [word for key, value in pairs for word in (f"--game.{key}", value)]


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
