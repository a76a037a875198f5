"""A sum tree. Node 1 is the root, node i has the children 2i and 2i + 1, and the second half of
the array is the leaves. Every sum is made afresh from its children, so the leaves alone restore
the tree to the last bit."""

import numpy as np

from playfield.core.jit import jit


def new_tree(leaves: int) -> np.ndarray:
    return np.zeros(2 * leaves)


@jit(nogil=True)
def set_leaf(tree: np.ndarray, leaf: int, value: float) -> None:
    node = len(tree) // 2 + leaf
    tree[node] = value
    while node > 1:
        node //= 2
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@jit(nogil=True)
def set_leaves(tree: np.ndarray, leaves: np.ndarray, values: np.ndarray) -> None:
    for i in range(len(leaves)):
        set_leaf(tree, leaves[i], values[i])


@jit(nogil=True)
def find_leaf(tree: np.ndarray, share: float) -> int:
    """The leaf that lies `share` of the way through the total. It is never an empty one."""
    node, mass = 1, share * tree[1]
    while node < len(tree) // 2:
        node *= 2
        if mass >= tree[node] and tree[node + 1] > 0:
            mass -= tree[node]
            node += 1
    return node - len(tree) // 2
