"""Settings are frozen dataclasses. Each field is declared once, with its help and its range.

Flags, TOML, Python arguments and stored files all become settings through `parse`.
"""

import dataclasses
import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args, get_origin

import msgspec

from playfield.core.errors import BadInputError, did_you_mean

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

S = TypeVar("S", bound="DataclassInstance")

_COUNT = re.compile(r"(-?\d+(?:\.\d+)?(?:e\+?\d{1,2})?)([km]?)")
_SUFFIXES = {"": 1, "k": 1_000, "m": 1_000_000}
_SWITCHES = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
_KIND_NAMES = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text",
    dict: "KEY=VALUE",
}


class UnknownSettingError(BadInputError):
    def __init__(self, typed: str, close: str) -> None:
        super().__init__(typed, close)
        self.flag, self._close = typed, close

    def __str__(self) -> str:
        return (
            f"There is no setting {self.flag}.{self._close} "
            "`playfield train GAME --help` lists the settings."
        )


def setting(
    default: Any,
    help: str,  # noqa: A002
    low: float = -math.inf,
    high: float = math.inf,
    only: tuple[str, ...] = (),
    usual: str = "",
) -> Any:
    """A field whose numbers lie in [low, high]. `only` names the game families that have it, and
    `usual` is what papers and other libraries call it, with commas between several names."""
    metadata = {"help": help, "low": low, "high": high, "only": only, "usual": usual}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=dict, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


def help_of(field: "dataclasses.Field[Any]") -> str:
    usual = field.metadata["usual"]
    return str(field.metadata["help"]) + (f" Elsewhere: {usual}." if usual else "")


def flag(prefix: str, key: str) -> str:
    return f"--{prefix}{key.replace('_', '-')}"


def plain_keys(values: Mapping[str, Any]) -> dict[str, Any]:
    """Spell keys as fields are spelt, whatever their case and hyphens."""
    return {str(key).lower().replace("-", "_"): value for key, value in values.items()}


def check_keys(keys: Iterable[str], known: Iterable[str], prefix: str) -> None:
    known = list(known)
    for key in keys:
        if key not in known:
            close = did_you_mean(key, known).replace("_", "-")
            raise UnknownSettingError(flag(prefix, key), close)


def parse(kind: type[S], values: Mapping[str, Any], prefix: str) -> S:
    """Build settings from typed values or from text. `prefix` is that of their flags."""
    fields = {field.name: field for field in dataclasses.fields(kind)}
    values = plain_keys(values)
    check_keys(values, fields, prefix)
    return kind(**{key: _parse_field(fields[key], value, prefix) for key, value in values.items()})


def supports(
    settings: Any, kind: "type[DataclassInstance]", free: Iterable[str], **required: Any
) -> bool:
    """Whether a fast path can stand in for the general code. Each field of `kind` must be one that
    it handles at any value, or have the value that it requires, so a new one turns it off."""
    names = {field.name for field in dataclasses.fields(kind)}.difference(free)
    return all(name in required and getattr(settings, name) == required[name] for name in names)


def as_values(settings: "DataclassInstance") -> dict[str, Any]:
    """The values from which `parse` rebuilds these settings. TOML has no null, so none is text."""
    return {
        key: "none" if value is None else list(value) if isinstance(value, tuple) else value
        for key, value in vars(settings).items()
    }


def _parse_field(field: "dataclasses.Field[Any]", value: Any, prefix: str) -> Any:
    low, high = field.metadata["low"], field.metadata["high"]
    try:
        parsed = _convert(value, field.type)
        for number in parsed if isinstance(parsed, tuple) else (parsed,):
            if isinstance(number, int | float) and not (
                math.isfinite(number) and low <= number <= high
            ):
                raise ValueError(number)
    except (ValueError, OverflowError, msgspec.ValidationError):
        close = ""
        if get_origin(field.type) is Literal:
            close = did_you_mean(str(value), get_args(field.type))
        raise BadInputError(
            f"{flag(prefix, field.name)} cannot be {repr(value)[:80]}. "
            f"It takes {describe(field)}.{close}"
        ) from None
    return parsed


def _convert(value: Any, kind: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's numbers, as a sweep in Python produces them
        value = value.tolist()
    word = value.strip().lower() if isinstance(value, str) else None
    if get_origin(kind) is UnionType:
        return None if value is None or word == "none" else _convert(value, get_args(kind)[0])
    if get_origin(kind) is tuple:
        if word is not None:
            value = [] if word in ("", "none") else [item.strip() for item in value.split(",")]
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(_convert(item, get_args(kind)[0]) for item in items)
    if word is not None:
        if kind is int:
            return _count(word)
        if kind is float:
            return float(word)
        if kind is bool:
            value = _SWITCHES.get(word, word)
        elif get_origin(kind) is Literal:
            value = word
    return msgspec.convert(value, kind, strict=False)


def _count(text: str) -> int:
    """Read 500000, 500_000, 5e5 or 500k."""
    match = _COUNT.fullmatch(text.replace("_", ""))
    if match is None or (number := Decimal(match[1]) * _SUFFIXES[match[2]]) != int(number):
        raise ValueError(text)
    return int(number)


def describe(field: "dataclasses.Field[Any]") -> str:
    """What a field takes, in words."""
    low, high = field.metadata["low"], field.metadata["high"]
    kind: Any = field.type
    if get_origin(kind) is Literal:
        return "one of " + ", ".join(get_args(kind))
    bounds = ""
    if math.isfinite(low):
        bounds = f" from {low:,} to {high:,}" if math.isfinite(high) else f", {low:,} or more"
    if get_origin(kind) is tuple:
        return f"a list with commas, each item {_KIND_NAMES[get_args(kind)[0]]}{bounds}"
    if NoneType in get_args(kind):
        return f"{_KIND_NAMES[get_args(kind)[0]]}{bounds}, or none"
    return _KIND_NAMES[get_origin(kind) or kind] + bounds
