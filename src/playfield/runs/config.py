"""Every setting of a run, settled from presets, a config file and flags."""

import json
import secrets
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w

from playfield.agents.own import split_reference
from playfield.agents.scripted import is_scripted
from playfield.algos.registry import ALGOS, DEFAULT_ALGO, EVOLUTION, look_up_algo
from playfield.core import usercode
from playfield.core.errors import BadInputError
from playfield.core.machine import usable_cores
from playfield.core.objectives import are_named, weights_by_name
from playfield.core.settings import as_values, parse
from playfield.games.build import probe_game
from playfield.games.names import look_up, look_up_levels, names_code, refuse_stored_socket
from playfield.games.recipe import GameName, Probe, Recipe
from playfield.games.settings import GameSettings
from playfield.games.transforms.readings import as_grid
from playfield.games.transforms.view import View
from playfield.runs.contestants import check_seats, pin_agents
from playfield.runs.inheriting import inherited
from playfield.runs.layers import CONFIG_VERSION, Layer, merge, read_config
from playfield.runs.migrations import config_1
from playfield.runs.presets import algo_of, look_up_preset, preset_layers
from playfield.runs.settings import BUDGETS, RunSettings
from playfield.runs.unused import refuse_unused, unused_aids

CODE_KEYS = ("shaping", "behaviour")
_MAY_CHANGE = ("workers", "timeout", "record")
# Files get moved, and servers are started in new folders.
_ANONYMOUS = {"user": "your own", "remote": "a remote one"}


@dataclass(frozen=True, kw_only=True)
class Config:
    run: RunSettings
    recipe: Recipe
    algo: str
    algo_settings: Any

    def with_run(self, **changes: Any) -> "Config":
        return replace(self, run=replace(self.run, **changes))

    @property
    def device(self) -> str:
        """No GPU has been measured to be quicker than the CPU's compiled code."""
        return "cpu" if self.run.device == "auto" else self.run.device

    def to_toml(self) -> str:
        run = {key: value for key, value in as_values(self.run).items() if value != "none"}
        game = {"name": self.recipe.game.name, **self.recipe.settings.values()}
        algo = {"name": self.algo, **as_values(self.algo_settings)}
        return tomli_w.dumps({"version": CONFIG_VERSION, **run, "game": game, "algo": algo})

    def fixed(self) -> dict[str, Any]:
        """By name, what must stay the same for a checkpoint to be continued."""
        game = self.recipe.game
        values = self.recipe.settings.values()
        return {
            "the game": _ANONYMOUS.get(game.family, game.name),
            "--algo": self.algo,
            "--seed": self.run.seed,
            "--levels": list(self.recipe.levels),
            "--opponents": [name if is_scripted(name) else "a file" for name in self.run.opponents],
            **{f"--game.{key}": value for key, value in values.items() if key not in _MAY_CHANGE},
            **{f"--algo.{key}": value for key, value in as_values(self.algo_settings).items()},
        }


def settle(
    flags: Layer, files: Sequence[Path], *, trust_code: bool = False, resuming: bool = False
) -> tuple[Config, Probe]:
    """Flags beat the files, which beat the presets. A run that is resumed uses no presets, so
    that a later release's tuning cannot change it."""
    layers = [read_config(path) for path in files]
    given = merge(map(_with_own_rule, [*layers, flags]))
    if "name" not in given.game:
        if resuming:
            raise BadInputError(
                f"{files[0]} names no game, so it has been emptied or edited. Put it back, or "
                f"start a new run from this one's agent, with --init {files[0].parent}."
            )
        where = f", as {files[0]} names none" if files else ""
        raise BadInputError(f"Name a game{where}. For example: playfield train pong")
    if "name" not in flags.game:
        refuse_stored_socket(str(given.game["name"]), files[0])
    if files and not trust_code:
        _refuse_code(files[0], given, flags)
    game = look_up(given.game.pop("name"))
    if game.family == "remote" and given.run.get("eval_every") not in (None, 0, "0"):
        raise BadInputError(
            "A contest server has no second game to evaluate on. Leave out --eval-every."
        )
    chosen = [look_up_preset(given.run.pop("preset"))] if "preset" in given.run else []
    algo = look_up_algo(given.algo.pop("name", algo_of([*chosen, *game.presets]) or DEFAULT_ALGO))
    # The objectives' names are not known until the game has been looked at.
    by_name = given.game.pop("weights") if are_named(given.game.get("weights")) else None

    def build(tags: set[str], of_init: Layer) -> Config:
        presets = merge([] if resuming else preset_layers([*game.presets, *chosen], tags))
        for aid in unused_aids(algo):
            presets.game.pop(aid, None)
        # Alone, it is the budget, unless the trial that fits one could not be undone.
        if "minutes" in given.run and game.family != "remote":
            for name in BUDGETS:
                presets.run.pop(name, None)
        values = merge([presets, of_init, Layer(game=game.rules), given])
        run = parse(RunSettings, values.run, "")
        recipe = make_recipe(game, values.game, run.levels)
        settings = parse(ALGOS[algo].settings, values.algo, "algo.")
        return Config(run=run, recipe=recipe, algo=algo, algo_settings=settings)

    # Presets that depend on the spaces hold no rules, so the first pass settles the game itself.
    tags = {algo, *ALGOS[algo].kinds}
    probe = probe_game(build(tags, Layer()).recipe)
    of_init = Layer() if resuming else inherited(given.run.get("init"), algo, probe.spec)
    draft, objectives = build(tags, of_init), probe.spec.objectives
    if any(layer.version == 1 for layer in layers):
        earlier = config_1(draft.recipe.settings.view, probe.spec, algo, draft.algo_settings)
        given.game.update({k: v for k, v in earlier.game.items() if k not in flags.game})
        given.algo.update({k: v for k, v in earlier.algo.items() if k not in flags.algo})
        draft = build(tags, of_init)
    if by_name is not None:
        given.game["weights"] = weights_by_name(by_name, objectives, "--game.weights")
    elif len(objectives) > 1 and not (ALGOS[algo].keeps_objectives or given.game.get("weights")):
        given.game["weights"] = (1.0,) * len(objectives)
    tags |= _tags(draft, probe)
    config = _with_readings(build(tags, of_init), probe)
    # A config that a run wrote holds the presets' values too, which nobody asked for.
    written = [
        Layer(game={aid: layer.game[aid] for aid in unused_aids(algo) if aid in layer.game})
        if layer.version
        else layer
        for layer in layers
        if layer.version != 1 and not resuming
    ]
    settings, read = config.recipe.settings, set(config.recipe.settings.view.read)
    refuse_unused(
        merge([*written, flags]), settings, algo, config.algo_settings, read, probe.spec.seats
    )
    return _complete(config, probe, "pictures" in tags, resuming), probe


def _with_own_rule(layer: Layer) -> Layer:
    return (
        replace(layer, run={"choose_rule": False} | layer.run) if "greedy" in layer.algo else layer
    )


def _with_readings(config: Config, probe: Probe) -> Config:
    """Spell out how each part is read, so that the agent file holds it."""
    settings = config.recipe.settings
    view = View(settings.view, probe.spec)
    found = dict(view.readings)
    for name, part in view.sources.items() if not settings.view.read else ():
        if callable(ALGOS[config.algo].learner):  # the user's own is promised float32 and uint8
            found[name] = {"numbers": "rounded", "heatmap": "picture"}.get(found[name], found[name])
        elif getattr(config.algo_settings, "network", "") == "board" and found[name] != "picture":
            found[name] = as_grid(part, settings.view.layout) or found[name]
    settings = replace(settings, view=replace(settings.view, read=tuple(found.values())))
    return replace(config, recipe=replace(config.recipe, settings=settings))


def make_recipe(game: GameName, values: dict[str, Any], levels: Sequence[str]) -> Recipe:
    found = look_up_levels(game, levels)
    if game.family == "atari" and len(found) > 1:
        values = {"full_actions": True, **values}
    settings = GameSettings.parse(values, game.family)
    rules, aids = settings.rules, settings.aids
    try:
        # Through TOML and back, so that the game gets today what it will get after a resume.
        arguments = json.loads(json.dumps(tomllib.loads(tomli_w.dumps(rules.arg))))
    except TypeError as error:
        raise BadInputError(
            f"--game.arg takes text, numbers, true, false and lists of those ({error}). "
            "For anything else, write a function that makes the game."
        ) from None
    pinned: dict[str, Any] = {
        key: usercode.pin(code) for key in CODE_KEYS if (code := getattr(aids, key))
    }
    aids = replace(aids, **pinned)
    return Recipe(game, replace(settings, rules=replace(rules, arg=arguments), aids=aids), found)


def _refuse_code(file: Path, given: Layer, flags: Layer) -> None:
    game = str(given.game["name"])
    references = {
        "name": names_code(game) and game,
        **{key: given.game.get(key) for key in CODE_KEYS},
    }
    named_in_file = [
        str(code) for key, code in references.items() if code and key not in flags.game
    ]
    if "opponents" not in flags.run:
        opponents = parse(RunSettings, {"opponents": given.run.get("opponents", ())}, "").opponents
        named_in_file += filter(split_reference, opponents)
    if named_in_file:
        raise usercode.UntrustedCodeError(file, named_in_file)


def _tags(config: Config, probe: Probe) -> set[str]:
    view = config.recipe.settings.view
    pictures = "picture" in View(view, probe.spec).readings.values() and not view.flatten
    evolves = EVOLUTION in ALGOS[config.algo].kinds
    found = {
        "pictures": bool(pictures),
        "numbers": not pictures,
        "continuous": len(probe.spec.actions.low) > 0,
        "memory": getattr(config.algo_settings, "memory", "none") != "none",
        "alone": config.recipe.settings.hosting.copies == 1
        or (not probe.spec.independent and probe.spec.copies <= 2),
        "pad": bool(probe.spec.buttons),
        "self-play": probe.spec.seats > 1 and not (config.run.opponents or evolves),
    }
    return {tag for tag, holds in found.items() if holds}


def _complete(config: Config, probe: Probe, pictures: bool, resuming: bool) -> Config:
    """Fill in what the user left to chance and to the machine."""
    run, recipe = config.run, config.recipe
    if run.budget is None and run.minutes is None:
        raise BadInputError("The run has no budget. Give --steps.")
    check_seats(run.opponents, probe.spec)
    if run.opponents and ALGOS[config.algo].fills_seats:
        raise BadInputError(f"{config.algo} plays every seat itself. Leave out --opponents.")
    if run.opponents and recipe.settings.rivalry.per_seat:
        raise BadInputError("--game.per-seat is for self-play. Leave out it or --opponents.")
    if not probe.spec.independent:
        hosting = replace(recipe.settings.hosting, copies=probe.spec.copies)
        recipe = replace(recipe, settings=replace(recipe.settings, hosting=hosting))
    cores = usable_cores(run.cores)
    threads = run.threads or config.algo_settings.threads(cores, pictures)
    return replace(config, recipe=recipe).with_run(
        seed=secrets.randbelow(2**31) if run.seed is None else run.seed,
        threads=threads if resuming else min(threads, cores),
        levels=recipe.levels,
        choose_rule=run.choose_rule is not False,
        opponents=pin_agents(run.opponents),
    )
