"""State trees: nested dicts and lists whose leaves are NumPy arrays and JSON values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

Tree = dict[str, Any]

_ARRAY = "$array"


@dataclass(frozen=True)
class Chunk:
    """A leaf for a large part of a state that never changes, and so is stored only once."""

    name: str
    """Lower-case letters, digits and hyphens. Within a run, one name means one content."""
    read: Callable[[], Tree]


def rename_chunks(node: Any, prefix: str) -> Any:
    """Keeps apart the chunks of learners that share a run."""
    if isinstance(node, dict):
        return {key: rename_chunks(value, prefix) for key, value in node.items()}
    if isinstance(node, list):
        return [rename_chunks(value, prefix) for value in node]
    return Chunk(prefix + node.name, node.read) if isinstance(node, Chunk) else node


def take_arrays(node: Any, arrays: dict[str, np.ndarray], path: str = "") -> Any:
    """Move a tree's arrays into `arrays`, and return the JSON that remains."""
    if isinstance(node, np.ndarray):
        arrays[path] = np.require(node, requirements="C")
        return {_ARRAY: path}
    prefix = f"{path}/" if path else ""
    if isinstance(node, dict):
        return {key: take_arrays(value, arrays, prefix + key) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [take_arrays(value, arrays, f"{prefix}{i}") for i, value in enumerate(node)]
    return node


def put_arrays(node: Any, arrays: dict[str, np.ndarray]) -> Any:
    """The inverse of `take_arrays`."""
    if isinstance(node, dict):
        if _ARRAY in node:
            return arrays[node[_ARRAY]]
        return {key: put_arrays(value, arrays) for key, value in node.items()}
    if isinstance(node, list):
        return [put_arrays(value, arrays) for value in node]
    return node


def split_rows(count: int, parts: int) -> list[slice]:
    """Consecutive shares, as even as they can be."""
    return [slice(count * k // parts, count * (k + 1) // parts) for k in range(parts)]


def take_rows(node: Any, rows: slice | np.ndarray) -> Any:
    """Some copies' share of a tree whose every array and list has one row a copy."""
    if isinstance(node, dict):
        return {key: take_rows(value, rows) for key, value in node.items()}
    return node[rows]


def join_rows(nodes: Sequence[Any]) -> Any:
    """The inverse of `take_rows`."""
    if isinstance(nodes[0], dict):
        return {key: join_rows([node[key] for node in nodes]) for key in nodes[0]}
    if isinstance(nodes[0], list):
        return [row for node in nodes for row in node]
    return np.concatenate(nodes)


def snapshot(arrays: dict[str, np.ndarray]) -> Tree:
    return {name: array.copy() for name, array in arrays.items()}


def fill(arrays: dict[str, np.ndarray], saved: Tree) -> None:
    """Copy a `snapshot` back into the arrays that it was taken from."""
    for name, array in arrays.items():
        if saved[name].shape != array.shape:
            raise ValueError(f"{name} has shape {saved[name].shape}, not {array.shape}")
        array[...] = saved[name]


def objects(items: Sequence[Any]) -> np.ndarray:
    """[n], which `np.array` would not give for items that have a length."""
    return np.fromiter(items, object, len(items))
