"""Finding the legal actions, wherever an environment or one of its wrappers offers them.

A mask can be an entry of the observation or of `info`, or a method, property or attribute. Each
layer that has a mask of its own is obeyed, so an action must be legal in all of them.
"""

import copy
import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from gymnasium.wrappers import StickyAction

from playfield.core.actions import ActionLayout
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import GameSpec
from playfield.core.spaces import learnable
from playfield.games.gym.mask_formats import flat_mask
from playfield.games.gym.wrappers import layers_of, own_attribute

NAMES = ("action_mask", "action_masks")
SUB_ENV_MASK = "playfield_action_mask"
"""The entry of `info` in which a vector environment's copies pass their masks on."""

_ABSENT = object()
_OBS, _INFO = 0, 1
_PLACES = [(_INFO, SUB_ENV_MASK), *((place, name) for place in (_OBS, _INFO) for name in NAMES)]

Shown = tuple[Any, Any]
"""An observation and its info."""
Read = Callable[[Shown, Any], Any]
"""From what the outermost layer showed, and who is asking, to a mask or None."""


def split_result(result: Any) -> Shown:
    """The observation and info in what `reset` or `step` returned. The old reset gives no info."""
    has_info = isinstance(result, tuple) and len(result) in (2, 4, 5)
    return (result[0], result[-1]) if has_info and isinstance(result[-1], dict) else (result, {})


def refuse_late_mask(spec: GameSpec, info: Any) -> None:
    """For a game that was taken to have no mask."""
    named = isinstance(info, dict) and ("action_mask" in info or "action_masks" in info)
    if named and spec.actions.choices and any(info.get(name) is not None for name in NAMES):
        raise GameError(
            "it gave an action mask now, but none in its first steps. Give one from reset() on."
        )


class _Tap:
    """Stands in for a method of an inner layer, to keep what the outer ones may drop or alter."""

    def __init__(self, method: Callable[..., Any], results: dict[int, Any], depth: int) -> None:
        self._method, self._results, self._depth = method, results, depth

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        result = self._results[self._depth] = self._method(*arguments, **options)
        return result


class Masks:
    """Of one player's environment. Make it before the first reset, which it must overhear."""

    def __init__(self, env: Any, layout: ActionLayout) -> None:
        self._layers, self._layout = layers_of(env), layout
        self.layouts: dict[Any, ActionLayout] = {}
        """Of those who ask, where they have actions of their own."""
        self._results: dict[int, Any] = {}
        self._offers: list[list[Read]] = []
        """For each layer with a mask, its ways of offering it."""
        self._taps: dict[int, dict[str, Any]] = {}
        for depth, layer in enumerate(self._layers[1:], 1):
            if not hasattr(layer, "agent_iter"):
                with suppress(AttributeError, TypeError):  # it has no __dict__
                    self._taps[depth] = {name: vars(layer).get(name) for name in ("reset", "step")}
                    for name in self._taps[depth]:
                        setattr(layer, name, _Tap(getattr(layer, name), self._results, depth))

    @property
    def found(self) -> bool:
        return bool(self._offers)

    @property
    def constants(self) -> list[Any]:
        """What a deep copy can share."""
        return [self._layout, self.layouts]

    def legal(self, obs: Any, info: Any, who: Any = None) -> np.ndarray | None:
        """A flag for each option of each choice, or None if no mask is on offer just now."""
        if not self._offers:
            self._search((obs, info), who)
        return _all_obeyed(self._offers, self.layouts.get(who, self._layout), (obs, info), who)

    def stop_listening(self, but: frozenset[int] = frozenset()) -> None:
        for depth in set(self._taps) - but:
            for name, method in self._taps.pop(depth).items():
                if method is None:
                    delattr(self._layers[depth], name)
                else:
                    setattr(self._layers[depth], name, method)

    def _search(self, shown: Shown, who: Any) -> None:
        """From the inside out, as a wrapper that changes the actions changes the masks too."""
        offers: list[list[Read]] = []
        followed: dict[tuple[int, str], _Entry] = {}
        entries: list[_Entry] = []
        for depth, layer in reversed(list(enumerate(self._layers))):
            own: list[Read] = []
            inner_layout = self._changed_actions(depth)
            for place in _PLACES:
                mask, entry = self._entry(depth, place, shown, who), followed.get(place)
                if mask is None:
                    continue
                below = self._entry(depth + 1, place, shown, who) if entry else None
                if entry is None or (inner_layout and not _same(mask, below)):
                    followed[place] = entry = _Entry(self, depth, place)
                    own.append(entry)
                    entries.append(entry)
                elif entry.depth == depth + 1 and not inner_layout and _kept(layer, mask, below):
                    entry.depth = depth
            if method := self._attribute(depth):
                # An outer one usually calls the inner one, which then need not be asked again.
                offers = [kept for ways in offers if (kept := _without_attributes(ways))]
                own.append(method)
            if inner_layout and (own or offers):
                offers = [] if own else [[self._mapped(layer, inner_layout, offers)]]
            offers += [own] * bool(own)
        if offers:
            self._offers = offers
            self.stop_listening(but=frozenset(entry.depth for entry in entries))

    def _entry(self, depth: int, place: tuple[int, str], shown: Shown, who: Any) -> Any:
        holder = (self._shown_by(depth, who) if depth else shown)[place[0]]
        return holder.get(place[1]) if isinstance(holder, dict | Mapping) else None

    def _shown_by(self, depth: int, who: Any) -> Shown:
        return split_result(self._results.get(depth))

    def _attribute(self, depth: int) -> Read | None:
        layer = self._layers[depth]
        for name in reversed(NAMES):
            declared = inspect.getattr_static(layer, name, _ABSENT) is not _ABSENT
            if declared or (layer is self._layers[-1] and hasattr(layer, name)):
                value = own_attribute(layer, name)
                needs = _arguments_needed(getattr(layer, name)) if callable(value) else 0
                if needs <= self._takes_who:  # Taxi's `action_mask(state)` is not for us
                    return _Attribute(self, layer, name, bool(needs))
        return None

    _takes_who = 0

    def _share(self, value: Any, who: Any) -> Any:
        """The asker's part of an attribute."""
        return value

    def _changed_actions(self, depth: int) -> ActionLayout | None:
        """The actions inside a wrapper, if they are not those outside it."""
        if depth + 1 == len(self._layers) or isinstance(self._layers[depth], StickyAction):
            return None
        try:
            outer, inner = map(_layout_of, self._layers[depth : depth + 2])
        except (AttributeError, BadInputError):
            return None
        resized = not np.array_equal(outer.sizes, inner.sizes)
        return inner if resized or _can_be_traced(self._layers[depth], outer) else None

    def _mapped(self, wrapper: Any, inner: ActionLayout, offers: list[list[Read]]) -> Read:
        outer = _layout_of(wrapper)
        if not _can_be_traced(wrapper, outer):
            raise BadInputError(
                f"The wrapper {type(wrapper).__name__} changes the game's actions, so the action "
                "mask inside it does not apply. Give the wrapper an action_masks() method that "
                "says which of its own actions are legal."
            )
        return partial(_traced, wrapper, outer, inner, offers)


class _Entry:
    def __init__(self, masks: Masks, depth: int, place: tuple[int, str]) -> None:
        self._masks, self.depth, self._place = masks, depth, place

    def __call__(self, shown: Shown, who: Any) -> Any:
        return self._masks._entry(self.depth, self._place, shown, who)


class _Attribute:
    def __init__(self, masks: Masks, layer: Any, name: str, takes_who: bool) -> None:
        self._masks, self._layer, self._name, self._takes_who = masks, layer, name, takes_who

    def __call__(self, shown: Shown, who: Any) -> Any:
        value = getattr(self._layer, self._name)
        if self._takes_who:
            return value(who)
        return self._masks._share(value() if callable(value) else value, who)


def _without_attributes(ways: list[Read]) -> list[Read]:
    return [read for read in ways if not isinstance(read, _Attribute)]


def _all_obeyed(
    offers: list[list[Read]], layout: ActionLayout, shown: Shown, who: Any
) -> np.ndarray | None:
    legal = None
    for ways in offers:
        for read in ways:
            if (mask := read(shown, who)) is not None:
                flags = flat_mask(layout, mask)
                legal = flags if legal is None else np.logical_and(legal, flags)
                break
    return legal


def _arguments_needed(function: Any) -> int:
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # compiled, with no signature
        return 0
    return sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)


def _same(first: Any, second: Any) -> bool:
    try:
        np.testing.assert_equal(first, second)
    except (AssertionError, ValueError):
        return False
    return True


def _kept(wrapper: Any, mask: Any, below: Any) -> bool:
    """Whether what a wrapper hands on is still a mask. The user's own may forbid more, but the
    libraries' stack, delay and rescale it with the rest of the observation."""
    if _same(mask, below):
        return True
    library = type(wrapper).__module__.partition(".")[0] in ("gymnasium", "gym", "supersuit")
    return not library and np.shape(np.array(mask, object)) == np.shape(np.array(below, object))


def _layout_of(layer: Any) -> ActionLayout:
    return ActionLayout(learnable(layer.action_space, None))


def _can_be_traced(wrapper: Any, outer: ActionLayout) -> bool:
    kinds = {kind.__name__ for kind in type(wrapper).__mro__}
    return "ActionWrapper" in kinds and len(outer.sizes) == outer.width == 1


def _traced(
    wrapper: Any,
    outer: ActionLayout,
    inner: ActionLayout,
    offers: list[list[Read]],
    shown: Shown,
    who: Any,
) -> np.ndarray | None:
    """The actions of an ActionWrapper that become legal ones inside it."""
    if (legal := _all_obeyed(offers, inner, shown, who)) is None:
        return None
    options = np.arange(outer.choices)[:, None]
    # Each on a shallow copy, in case the wrapper remembers its last action.
    rows = [inner.encode(copy.copy(wrapper).action(outer.decode(option))) for option in options]
    return inner.allows(np.tile(legal.astype(bool), (len(rows), 1)), np.array(rows))


class MasksOfMany(Masks):
    """Of several agents or copies, whose wrappers are taken to leave the actions alone."""

    def _changed_actions(self, depth: int) -> None:
        return None


class AgentMasks(MasksOfMany):
    """Of a PettingZoo environment. `who` is an agent's name."""

    _takes_who = 1

    def _shown_by(self, depth: int, who: Any) -> Shown:
        if hasattr(layer := self._layers[depth], "agent_iter"):
            return layer.observe(who), layer.infos.get(who)
        obs, infos = super()._shown_by(depth, who)
        return (obs or {}).get(who), infos.get(who)

    def _share(self, value: Any, who: Any) -> Any:
        by_agent = isinstance(value, dict) and set(value) <= set(self._layers[0].possible_agents)
        return value.get(who) if by_agent else value


class VectorMasks(MasksOfMany):
    """Of a vector environment. `who` is a copy's index."""

    def _entry(self, depth: int, place: tuple[int, str], shown: Shown, who: Any) -> Any:
        given = super()._entry(depth, (place[0], f"_{place[1]}"), shown, who)
        if given is not None and not given[who]:
            return None
        return self._row(super()._entry(depth, place, shown, who), who)

    def _share(self, value: Any, who: Any) -> Any:
        return value[who] if isinstance(value, tuple) else self._row(value, who)

    def _row(self, batch: Any, copy: int) -> Any:
        if isinstance(batch, dict):
            return {key: self._row(x, copy) for key, x in batch.items() if key[:1] != "_"}
        if isinstance(batch, tuple):
            return tuple(self._row(part, copy) for part in batch)
        return None if batch is None else batch[copy]
