"""What differs between the shells and consoles of Linux, macOS and Windows."""

import glob
import io
import re
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from typing import Literal

import psutil

Shell = Literal["posix", "cmd", "powershell"]
_SHELLS: dict[str, Shell] = {
    "cmd.exe": "cmd",
    "powershell.exe": "powershell",
    "pwsh.exe": "powershell",
    "bash.exe": "posix",
}
_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")


def users_shell() -> Shell:
    if sys.platform != "win32":
        return "posix"
    with suppress(psutil.Error, OSError):
        for parent in psutil.Process().parents():
            if shell := _SHELLS.get(parent.name().lower()):
                return shell
    return "cmd"


def command_line(words: Iterable[object], shell: Shell | None = None) -> str:
    """As the user would type it, so that each word stays text."""
    shell = shell or users_shell()
    texts = list(map(str, words))
    if shell == "posix":
        return shlex.join(texts)
    expands = "".join(texts).count("%") > 1
    quote = partial(_for_cmd, expands=expands) if shell == "cmd" else _for_powershell
    return " ".join(x if _PLAIN_ON_WINDOWS.fullmatch(x) else quote(x) for x in texts)


def _for_cmd(word: str, expands: bool) -> str:
    """cmd.exe expands %NAME% even in quotes, so each % is escaped between two quoted pieces."""
    pieces = (
        re.sub(r'(\\*)("|$)', r"\1\1\2\2", piece)
        for piece in (word.split("%") if expands else [word])
    )
    return "^%".join(f'"{piece}"' for piece in pieces)


def _for_powershell(word: str) -> str:
    return "'" + re.sub("['\u2018-\u201b]", r"\g<0>\g<0>", word) + "'"


def expand_wildcards(words: Iterable[str]) -> list[str]:
    """Windows' shells leave that to the program."""
    matches = ((word, "*" in word and sorted(glob.glob(word))) for word in words)  # noqa: PTH207
    return [each for word, found in matches for each in found or [word]]


def print_any_character() -> None:
    """On Windows, redirected output is in a code page that lacks most of them."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            errors = "backslashreplace" if stream.errors == "strict" else stream.errors
            stream.reconfigure(encoding="utf-8", errors=errors)
