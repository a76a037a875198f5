"""Nested Gymnasium spaces as flat, named leaves, and as state trees."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.state import Tree

ROOT = "obs"
"""The name of the one leaf of a space that is not nested."""

_LEAVES = (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary)


def _children(space: Space[Any]) -> list[tuple[Any, Space[Any]]]:
    if isinstance(space, spaces.Dict):
        return list(space.spaces.items())
    if isinstance(space, spaces.Tuple):
        return list(enumerate(space.spaces))
    assert isinstance(space, spaces.OneOf)
    # A choice among spaces is the choice, followed by a slot for every one of them.
    return [("choice", spaces.Discrete(len(space.spaces))), *enumerate(space.spaces)]


def _join_name(parent: str, key: Any) -> str:
    return f"{parent}.{key}" if parent else str(key)


def leaves(space: Space[Any], name: str = "") -> dict[str, Space[Any]]:
    if isinstance(space, _LEAVES):
        return {name or ROOT: space}
    return {
        leaf_name: leaf
        for key, child in _children(space)
        for leaf_name, leaf in leaves(child, _join_name(name, key)).items()
    }


def with_leaves(space: Space[Any], new: dict[str, Space[Any]], name: str = "") -> Space[Any]:
    """`space` with some of its leaves replaced, by their names."""
    if isinstance(space, _LEAVES) or not new:
        return new.get(name or ROOT, space)
    members = [(key, with_leaves(x, new, _join_name(name, key))) for key, x in _children(space)]
    if isinstance(space, spaces.Dict):
        return spaces.Dict(members)
    kept = [member for key, member in members if key != "choice"]
    return spaces.Tuple(kept) if isinstance(space, spaces.Tuple) else spaces.OneOf(kept)


def split(space: Space[Any], value: Any) -> list[Any]:
    """The leaves of a member of `space`, in the order of `leaves`."""
    if isinstance(space, _LEAVES):
        return [value]
    if isinstance(space, spaces.OneOf):
        choice, chosen = value
        slots = [
            split(child, chosen) if i == choice else list(map(_filler, leaves(child).values()))
            for i, child in enumerate(space.spaces)
        ]
        return [choice, *(leaf for slot in slots for leaf in slot)]
    if isinstance(space, spaces.Tuple) and len(value) != len(space.spaces):
        raise ValueError(f"{len(value)} members, not {len(space.spaces)}")
    return [leaf for key, child in _children(space) for leaf in split(child, value[key])]


def join(space: Space[Any], values: Iterator[Any]) -> Any:
    """The inverse of `split`."""
    if isinstance(space, _LEAVES):
        return next(values)
    members = {key: join(child, values) for key, child in _children(space)}
    if isinstance(space, spaces.OneOf):
        return members["choice"], members[int(members["choice"])]
    return members if isinstance(space, spaces.Dict) else tuple(members.values())


def categories(leaf: Space[Any]) -> tuple[np.ndarray, np.ndarray]:
    """The lowest value and the number of values of each element of a whole-numbered leaf."""
    if isinstance(leaf, spaces.Discrete):
        low, count = np.array(leaf.start), np.array(leaf.n)
    elif isinstance(leaf, spaces.MultiDiscrete):
        low, count = leaf.start, leaf.nvec
    elif isinstance(leaf, spaces.Box):
        low, count = leaf.low, leaf.high.astype(np.int64) - leaf.low + 1
    else:
        low, count = np.zeros(leaf.shape or ()), np.full(leaf.shape or (), 2)
    return low.astype(np.int64).ravel(), count.astype(np.int64).ravel()


def _filler(leaf: Space[Any]) -> np.ndarray:
    if isinstance(leaf, spaces.Box):
        return np.asarray(np.clip(0, leaf.low, leaf.high), leaf.dtype)
    return categories(leaf)[0].reshape(leaf.shape or ())


def filler(space: Space[Any]) -> Any:
    """The member that is nearest to all zeros."""
    return join(space, map(_filler, leaves(space).values()))


def learnable(space: Any, dropped: list[str] | None, name: str = "") -> Space[Any]:
    """`space` in Gymnasium's classes, whether it came from Gymnasium or from the old Gym.

    Entries of a Dict that have no fixed size are left out and named in `dropped`. Anywhere else,
    or if `dropped` is None, such a part is refused.
    """
    if isinstance(space, _LEAVES):
        return space
    kinds = {kind.__name__ for kind in type(space).__mro__}
    if "Box" in kinds:
        return spaces.Box(space.low, space.high, space.shape, space.dtype)
    if "Discrete" in kinds:
        return spaces.Discrete(space.n, start=getattr(space, "start", 0))
    if "MultiDiscrete" in kinds:
        return spaces.MultiDiscrete(space.nvec)
    if "MultiBinary" in kinds:
        return spaces.MultiBinary(space.n)
    if kinds & {"Tuple", "OneOf"} and space.spaces:
        members = [learnable(s, dropped, _join_name(name, i)) for i, s in enumerate(space.spaces)]
        return spaces.Tuple(members) if "Tuple" in kinds else spaces.OneOf(members)
    if "Dict" in kinds:
        kept = []
        for key, child in space.spaces.items():
            try:
                kept.append((key, learnable(child, dropped, _join_name(name, key))))
            except BadInputError:
                if dropped is None:
                    raise
                dropped.append(f"'{_join_name(name, key)}' ({type(child).__name__})")
        if kept:
            return spaces.Dict(kept)
    raise BadInputError(
        f"The game's space{f' {name!r}' if name else ''} is a {type(space).__name__} with nothing "
        "of a fixed size to learn from. Use Box, Discrete, MultiDiscrete or MultiBinary, nested "
        "in Dict, Tuple or OneOf as you like."
    )


def check_size(values: float) -> None:
    if values > limits.SPACE_VALUES:
        raise BadInputError(
            f"A space of {values:,.0f} values is over the limit of {limits.SPACE_VALUES:,}. "
            "Make the game's observations or actions smaller."
        )


def space_to_tree(space: Space[Any]) -> Tree:
    if isinstance(space, spaces.Box):
        low, high = _compact(space.low), _compact(space.high)
        return {"kind": "Box", "shape": list(space.shape), "low": low, "high": high}
    if isinstance(space, spaces.Discrete):
        return {"kind": "Discrete", "n": int(space.n), "start": int(space.start)}
    if isinstance(space, spaces.MultiDiscrete):
        return {"kind": "MultiDiscrete", "nvec": space.nvec, "start": space.start}
    if isinstance(space, spaces.MultiBinary):
        return {"kind": "MultiBinary", "shape": list(space.shape)}
    if isinstance(space, spaces.Dict):
        entries = [[key, space_to_tree(child)] for key, child in space.spaces.items()]
        return {"kind": "Dict", "entries": entries}
    assert isinstance(space, spaces.Tuple | spaces.OneOf)
    kind = "Tuple" if isinstance(space, spaces.Tuple) else "OneOf"
    return {"kind": kind, "members": [space_to_tree(child) for child in space.spaces]}


def _compact(bounds: np.ndarray) -> np.ndarray:
    return bounds.ravel()[:1] if (bounds == bounds.flat[0]).all() else bounds.ravel()


def space_from_tree(tree: Tree) -> Space[Any]:
    """The inverse of `space_to_tree`. Sizes are checked before anything is allocated."""
    check_size(_declared_values(tree, limits.SPACE_DEPTH))
    return _build(tree)


def _declared_values(tree: Tree, depth: int) -> int:
    if depth == 0:
        raise ValueError("its spaces are nested too deeply")
    if "shape" in tree:
        if not all(isinstance(side, int) and side > 0 for side in tree["shape"]):
            raise ValueError(f"{tree['shape']} is not a shape")
        return int(math.prod(tree["shape"]))
    if "n" in tree or "nvec" in tree:
        return int(np.abs(np.asarray(tree.get("n", tree.get("nvec")), float)).sum())
    children = tree["members"] if "members" in tree else [child for _, child in tree["entries"]]
    return sum(_declared_values(child, depth - 1) for child in children)


def _build(tree: Tree) -> Space[Any]:
    match tree["kind"]:
        case "Box":
            low, high = (np.resize(tree[end], tree["shape"]) for end in ("low", "high"))
            return spaces.Box(low, high, dtype=low.dtype.type)
        case "Discrete":
            return spaces.Discrete(tree["n"], start=tree["start"])
        case "MultiDiscrete":
            return spaces.MultiDiscrete(tree["nvec"], tree["nvec"].dtype, start=tree["start"])
        case "MultiBinary":
            shape = tree["shape"]
            return spaces.MultiBinary(shape[0] if len(shape) == 1 else shape)
        case "Dict":
            return spaces.Dict([(key, _build(child)) for key, child in tree["entries"]])
        case "Tuple":
            return spaces.Tuple(map(_build, tree["members"]))
        case "OneOf":
            return spaces.OneOf(map(_build, tree["members"]))
    raise ValueError(f"{tree['kind']!r} is not a kind of space")
