"""The actions that lead to each cell. Paths share their beginnings, and so form a tree."""

from collections.abc import Sequence
from typing import NamedTuple, Optional

import numpy as np

from playfield.core.state import Tree


class Path(NamedTuple):
    parent: Optional["Path"]
    actions: bytes
    """Those that follow the parent's, as the bytes of their rows."""


def whole(path: Path | None) -> bytes:
    legs = []
    while path is not None:
        legs.append(path.actions)
        path = path.parent
    return b"".join(reversed(legs))


def to_tree(paths: Sequence[Path | None]) -> Tree:
    """Each node once, after its parent."""
    numbers, parents, legs = {id(None): -1}, list[int](), list[bytes]()
    for path in paths:
        new = []
        while id(path) not in numbers:
            assert path is not None
            new.append(path)
            path = path.parent
        for node in reversed(new):
            numbers[id(node)] = len(legs)
            parents.append(numbers[id(node.parent)])
            legs.append(node.actions)
    ends = np.array([numbers[id(path)] for path in paths], np.int64)
    return {"parents": np.array(parents, np.int64), "legs": pack(legs), "ends": ends}


def from_tree(tree: Tree) -> list[Path | None]:
    nodes: list[Path] = []
    for parent, leg in zip(tree["parents"].tolist(), unpack(tree["legs"]), strict=True):
        nodes.append(Path(nodes[parent] if parent >= 0 else None, leg))
    return [nodes[end] if end >= 0 else None for end in tree["ends"].tolist()]


def pack(items: Sequence[bytes]) -> Tree:
    """As arrays, which a checkpoint can hold."""
    sizes = np.array([len(item) for item in items], np.int64)
    return {"sizes": sizes, "bytes": np.frombuffer(b"".join(items), np.uint8)}


def unpack(packed: Tree) -> list[bytes]:
    data, ends = packed["bytes"].tobytes(), packed["sizes"].cumsum().tolist()
    return [data[start:end] for start, end in zip([0, *ends], ends, strict=False)]
