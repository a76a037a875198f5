"""From version 1 of the agent file, and of the policies inside other files, to version 2."""

from collections.abc import Iterator
from typing import Any

from gymnasium import spaces

from playfield.core.game import GameSpec
from playfield.core.settings import parse
from playfield.core.spaces import space_from_tree
from playfield.core.state import Tree
from playfield.games.settings import ViewSettings
from playfield.games.transforms.images import ImageFormat
from playfield.games.transforms.readings import grid_axes
from playfield.games.transforms.view import View

NETWORK_1 = {"pad": False}
"""What version 1 did, for each setting of a network that it lacks."""


def view_1(view: ViewSettings, spec: GameSpec, network: object) -> Tree:
    """The settings under which a game is read as version 1 read it."""
    read, layout = [], view.layout
    for part in View(view, spec).sources.values():
        shape = part.shape or ()
        if not isinstance(part, spaces.Box | spaces.MultiBinary):
            read.append("categories")
        elif ImageFormat.of(part, view.layout):
            read.append("picture")
        elif network == "board" and len(shape) == 3:
            read.append("planes")
            then: Any = "hwc" if shape[2] < shape[0] else "chw"
            layout = layout if grid_axes(shape, layout) == grid_axes(shape, then) else then
        else:
            read.append("rounded")
    return {"read": read, "layout": layout}


def nodes(tree: Any) -> Iterator[Tree]:
    """Every dict in a tree."""
    if isinstance(tree, dict):
        yield tree
    if isinstance(tree, dict | list):
        for child in list(tree.values() if isinstance(tree, dict) else tree):
            yield from nodes(child)


def policies_1(tree: Tree) -> Tree:
    for node in nodes(tree):
        if "kind" in node and "network" in node:
            node["network"] = NETWORK_1 | node["network"]
        if node.get("kind") == "table":
            node["greedy"] = True
    return tree


def agent_1(tree: Tree) -> Tree:
    spec = GameSpec(
        name=tree["game"],
        observation_space=space_from_tree(tree["observation_space"]),
        action_space=space_from_tree(tree["action_space"]),
        buttons=tuple(tree["buttons"]),
    )
    policy = tree["policy"].get("seats", [tree["policy"]])[0]
    view = parse(ViewSettings, tree["view"], "game.")
    tree["view"] |= view_1(view, spec, policy.get("network", {}).get("network"))
    return policies_1(tree)
