"""The errors that Playfield raises on purpose. Each names its cause and its cure."""

import difflib
import platform
import sys
from collections.abc import Iterable


class PlayfieldError(Exception):
    """Something that Playfield could not do, explained in the message."""


class BadInputError(PlayfieldError):
    """A name, setting or file that cannot be used. Nothing was changed."""


class RunError(PlayfieldError):
    """A failure while playing or learning."""


class GameError(RunError):
    """A game raised, hung, exited or returned nonsense.

    `copy` is the copy at fault, where known; `trace` is the traceback of the game's own code.
    """

    def __init__(self, cause: str, copy: int | None = None, trace: str = "") -> None:
        super().__init__(cause, copy, trace)
        self.cause, self.copy, self.trace = cause, copy, trace

    def __str__(self) -> str:
        return f"{self.trace}{self.cause}"


class CannotRestoreError(PlayfieldError):
    """A game cannot be put back exactly where it was. It can still be reset."""


def did_you_mean(word: str, options: Iterable[str]) -> str:
    """A sentence, led by a space, that offers the closest options; empty if none is close."""
    by_lower_case = {option.lower(): option for option in options}
    close = difflib.get_close_matches(word.lower(), by_lower_case, n=3, cutoff=0.7)
    close = close or [option for option in by_lower_case if word.lower() in option][:3]
    return f" Did you mean {' or '.join(by_lower_case[name] for name in close)}?" if close else ""


def _without_wheels(extra: str) -> str:
    """The package of an extra that pyproject.toml leaves out here, as it would need a compiler."""
    on_arm_linux = platform.machine() == "aarch64"
    package, is_absent = {
        "retro": ("stable-retro", sys.platform == "win32" or on_arm_linux),
        "box2d": ("gymnasium[box2d]", sys.version_info >= (3, 14) or on_arm_linux),
        "dm-control": ("shimmy[dm-control]", sys.version_info >= (3, 13)),
    }.get(extra, ("", False))
    return package * is_absent


def missing_extra(what: str, extra: str) -> BadInputError:
    if package := _without_wheels(extra):
        return BadInputError(
            f"{what} needs {package}, which is not available ready-built for Python "
            f"{platform.python_version()} on {platform.system()} {platform.machine()}. Install it "
            "yourself if you have a compiler, or use Python 3.12 on Linux, WSL or macOS."
        )
    return BadInputError(
        f'{what} needs Playfield\'s `{extra}` extra. Run: pip install "playfield[{extra}]"'
    )
