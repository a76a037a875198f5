"""What the commands' parsers share. Values stay text here: the settings check them."""

import argparse
import ast
import dataclasses
import re
from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

from playfield.core.errors import BadInputError, did_you_mean
from playfield.core.settings import flag, help_of

_METAVARS = {
    "defaults": "PACE-KIND",
    "minutes": "M",
    "until": "SCORE",
    "seed": "S",
    "cores": "C",
    "device": "auto|cpu|cuda|mps",
    "init": "AGENT",
    "teacher": "AGENT",
    "checkpoint_seconds": "S",
    "epsilon": "E",
}
_LISTS = {"levels": "LEVEL", "opponents": "AGENT", "demos": "FILE"}


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(
            f"playfield {command}", description=description, allow_abbrev=False, add_help=False
        )
        self._sections: tuple[str, ...] = ()
        self.add_argument("-h", "--help", action="store_true", help="Show this help.")
        self.add_argument(
            "--json", action="store_true", help="Print the result as one JSON object."
        )

    def error(self, message: str) -> NoReturn:
        raise BadInputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")

    def add_settings(self, kind: Any, names: Iterable[str] | None = None) -> None:
        """A flag for each of the named fields of a settings class, or for all of them."""
        fields = {field.name: field for field in dataclasses.fields(kind)}
        for name in names or fields:
            options: dict[str, Any] = {"metavar": _METAVARS.get(name, "N")}
            if fields[name].default is True or name == "choose_rule":
                options = {"action": argparse.BooleanOptionalAction}
            elif fields[name].type is bool:
                options = {"action": "store_const", "const": True}
            elif name in _LISTS:
                options = {"nargs": "+", "metavar": _LISTS[name]}
            self.add_argument(flag("", name), help=help_of(fields[name]), **options)

    def add_trust(self) -> None:
        self.add_argument(
            "--trust-code", action="store_true", help="Import code that only a stored file names."
        )

    def add_cluster(self) -> None:
        self.add_argument(
            "--cluster",
            metavar="ADDRESS",
            help="A Dask scheduler, as tcp://HOST:PORT. Trusted networks only.",
        )

    def add_track(self) -> None:
        self.add_argument(
            "--track",
            nargs="?",
            const="wandb",
            action="append",
            type=str.lower,
            choices=["wandb", "mlflow"],
            help="Also log to this service, as its own environment variables say.",
        )

    def add_sections(self, *sections: str) -> None:
        """Accept --SECTION.KEY VALUE, gathered in `SECTION_settings`."""
        self._sections = sections
        for section in sections:
            text = f"A setting of the {section}. `playfield train --help` lists them."
            self.add_argument(f"--{section}.KEY", metavar="VALUE", help=text)

    def read(self, words: Sequence[str]) -> argparse.Namespace:
        settings, rest, typed = self._take_sections(list(words))
        if wants_help := bool({"-h", "--help"} & set(rest)):
            for action in self._actions:
                action.required = False
        arguments, unknown = self.parse_known_args(rest)
        if unknown and not wants_help:
            close = self._instead_of(
                unknown[0].split("=")[0], getattr(arguments, "algo", None) or "ppo"
            )
            raise BadInputError(
                f"`{self.prog}` does not take {unknown[0]}.{close} See `{self.prog} --help`."
            )
        vars(arguments).update({f"{section}_settings": settings[section] for section in settings})
        arguments.section_words = typed  # for a next command to repeat
        return arguments

    def _instead_of(self, word: str, algo: str) -> str:
        from playfield.runs.config.usual_names import advice_for

        if not word.startswith("-"):
            return ""
        advice = advice_for(word, algo.lower())
        if "algo" in self._sections and advice:
            return advice
        ours = re.search(r"--[\w.-]*\w", advice)
        return advice if ours and ours[0] in self._flags() else did_you_mean(word, self._flags())

    def _flags(self) -> list[str]:
        from playfield.algos.registry import ALGOS
        from playfield.games.settings import FIELDS

        algo_keys = [key for algo in ALGOS.values() for key in algo.settings.__dataclass_fields__]
        keys = {"game": list(FIELDS), "algo": algo_keys}
        dotted = [flag(f"{section}.", key) for section in self._sections for key in keys[section]]
        return [name for name in self._option_string_actions if "." not in name] + dotted

    def _take_sections(
        self, words: list[str]
    ) -> tuple[dict[str, dict[str, Any]], list[str], list[str]]:
        settings: dict[str, dict[str, Any]] = {section: {} for section in self._sections}
        rest, typed = [], []
        while words:
            word = words.pop(0)
            section, dot, key = word.removeprefix("--").partition(".")
            if not (word.startswith("--") and dot and section in settings):
                rest.append(word)
                continue
            key, equals, value = key.partition("=")
            typed.append(word)
            if not equals and words and not words[0].startswith("--") and words[0] != "-h":
                typed.append(value := words.pop(0))
            elif not equals:  # a switch on its own
                key, value = (key[3:], "false") if key.startswith("no-") else (key, "true")
            if (section, key) == ("game", "arg"):
                settings[section].setdefault("arg", {}).update([_argument(value)])
            else:
                settings[section][key] = value
        return settings, rest, typed


def _argument(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or not key.isidentifier():
        raise BadInputError(f"--game.arg takes KEY=VALUE, as in gravity=-5.0, not '{text}'.")
    try:
        return key, ast.literal_eval(
            value.capitalize() if value.lower() in ("true", "false") else value
        )
    except (ValueError, SyntaxError):
        return key, value


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    """Those of the named flags that the user gave."""
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
