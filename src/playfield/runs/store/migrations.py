"""From version 1 of a run's config and checkpoints to version 2."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

from playfield.core.game import GameSpec
from playfield.core.state import Tree
from playfield.games.settings import FIELDS, ViewSettings
from playfield.policies.migrations import NETWORK_1, policies_1, view_1
from playfield.runs.config.sources import ConfigSource
from playfield.runs.config.unused import unused_wrappers

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def config_1(
    view: ViewSettings, spec: GameSpec, name: str, algo: "DataclassInstance"
) -> ConfigSource:
    """What version 1 did, for the settings that it lacks or read differently."""
    known = {field.name for field in fields(algo)}
    network: dict[str, Any] = {key: value for key, value in NETWORK_1.items() if key in known}
    ignored = {aid: FIELDS[aid].default for aid in unused_wrappers(name)}
    return ConfigSource(
        game=ignored | view_1(view, spec, getattr(algo, "network", None)), algo=network
    )


def checkpoint_1(tree: Tree) -> Tree:
    for key in ("layout", *unused_wrappers(tree["fixed"]["--algo"])):  # which `config_1` may change
        tree["fixed"].pop(f"--game.{key}", None)
    tree["code"] = None
    stats = tree["ledger"]["stats"] = tree["ledger"].pop("tally")
    tree["loop"] = tree.pop("ledger")
    length = max(1, stats["steps"] // max(1, stats["episodes"]))
    stats["recent"] = [[(score, length)] for score in stats["recent"]]
    return policies_1(tree)
