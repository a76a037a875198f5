"""From version 1 of a run's config and checkpoints to version 2."""

from dataclasses import fields
from typing import TYPE_CHECKING, Any

import numpy as np

from playfield.core.game import GameSpec
from playfield.core.state import Tree
from playfield.games.config import GameConfig
from playfield.games.settings import FIELDS
from playfield.policies.migrations import NETWORK_1, nodes, policies_1, view_1
from playfield.runs.config.sources import ConfigSource
from playfield.runs.config.unused import unused_wrappers

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

_PRECONDITIONER_RANK = 64


def _ignored(algo: str) -> tuple[str, ...]:
    """The training aids that version 1 accepted and did not use."""
    unused = unused_wrappers(algo)
    return (*unused, "colour_jitter") if "pixel_bonus" in unused else unused


def config_1(
    game_config: GameConfig, spec: GameSpec, name: str, algo: "DataclassInstance"
) -> ConfigSource:
    """What version 1 did, for the settings that it lacks or read differently."""
    known = {field.name for field in fields(algo)}
    network: dict[str, Any] = {key: value for key, value in NETWORK_1.items() if key in known}
    ignored = {aid: FIELDS[aid].default for aid in _ignored(name)}
    view = view_1(game_config.settings.view, spec, getattr(algo, "network", None))
    emulator = {"emulator": "ale"} if game_config.game.family == "atari" else {}
    return ConfigSource(game=ignored | view | emulator, algo=network)


def checkpoint_1(tree: Tree) -> Tree:
    for key in ("layout", *_ignored(tree["fixed"]["--algo"])):  # which `config_1` may change
        tree["fixed"].pop(f"--game.{key}", None)
    tree["code"] = None
    stats = tree["ledger"]["stats"] = tree["ledger"].pop("tally")
    tree["loop"] = tree.pop("ledger")
    length = max(1, stats["steps"] // max(1, stats["episodes"]))
    stats["recent"] = [[(score, length)] for score in stats["recent"]]
    for node in list(nodes(tree["learner"])):
        if "own_network" in node and "device" in node:
            _network_learner_1(node)
        if "mean.0" in node and "square.0" in node:
            _optimiser_1(node)
        if "moments.0" in node and "inverse.0" in node:
            _preconditioner_1(node)
    return policies_1(tree)


def _network_learner_1(learner: Tree) -> None:
    def take(source: Tree, *keys: str) -> Tree:
        return {key: source.pop(key) for key in keys if key in source}

    actor = learner["actor"] = learner.pop("collector" if "collector" in learner else "explorer")
    loop = learner["loop"] = take(learner, "steps", "updates", "replay")
    loop["network"] = take(learner, "device", "own_network", "weights")
    loop["runner"] = take(actor, "obs", "facts", "game")
    if "updater" in learner:
        learner |= learner.pop("updater")
        actor["sampler"] = take(actor, "random", "last_noise")
    if waiting := learner.pop("waiting", None):
        names = {"raw": "action", "log_chance": "log_prob"}
        columns = {names.get(name, name): x for name, x in waiting["columns"].items()}
        waiting = {"obs": waiting["obs"], "legal": None, "outputs": None} | columns
    loop["pending"] = waiting


def _optimiser_1(optimiser: Tree) -> None:
    """Its state was keyed by position, as in momentum.0."""
    old = dict(optimiser)
    optimiser.clear()
    optimiser["age"] = int(old.get("age.0", 0))
    for kind in ("momentum", "whitener", "length", "mean", "square", "steps"):
        count = sum(key.startswith(f"{kind}.") for key in old)
        optimiser[kind] = [old[f"{kind}.{i}"] for i in range(count)]


def _preconditioner_1(state: Tree) -> None:
    """It held each layer's whole second moment, of which the leading eigenvectors are kept."""
    for i in range(sum(key.startswith("moments.") for key in state)):
        moments = state.pop(f"moments.{i}")
        del state[f"inverse.{i}"]
        values, vectors = (
            x[..., ::-1][..., :_PRECONDITIONER_RANK] for x in np.linalg.eigh(moments)
        )
        values, damping = values.clip(0), moments.diagonal().mean()
        state[f"basis.{i}"], state[f"sketch.{i}"] = vectors.copy(), vectors * values
        state[f"damping.{i}"] = np.array(damping)
        state[f"shrinkage.{i}"] = values / (values + damping + 1e-20)
