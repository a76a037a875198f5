"""Every setting of a run, settled from presets, a config file and flags."""

import json
import secrets
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import tomli_w

from playfield.algos.registry import ALGOS, DEFAULT_ALGO, EVOLUTION, look_up_algo
from playfield.core import usercode
from playfield.core.errors import BadInputError
from playfield.core.machine import usable_cores
from playfield.core.objectives import are_named, weights_by_name
from playfield.core.settings import as_values, parse
from playfield.games.build import inspect_game
from playfield.games.config import GameConfig, GameInfo, GameName
from playfield.games.names import look_up, look_up_levels, names_code, refuse_stored_socket
from playfield.games.settings import GameSettings
from playfield.games.transforms.readings import as_grid
from playfield.games.transforms.view import View
from playfield.policies.scripted import is_scripted
from playfield.policies.user.script import split_reference
from playfield.runs.config.init_settings import inherited
from playfield.runs.config.settings import BUDGETS, RunSettings
from playfield.runs.config.sources import CONFIG_VERSION, ConfigSource, merge, read_config
from playfield.runs.config.unused import refuse_unused, unused_wrappers
from playfield.runs.named_policies import check_seats, pin_agents
from playfield.runs.presets import algo_of, look_up_preset, preset_sources
from playfield.runs.store.migrations import config_1

CODE_KEYS = ("shaping", "behaviour")
_MAY_CHANGE = ("workers", "timeout", "record")
# Files get moved, and servers are started in new folders.
_ANONYMOUS = {"user": "your own", "remote": "a remote one"}


@dataclass(frozen=True, kw_only=True)
class Config:
    run: RunSettings
    game_config: GameConfig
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
        game = {"name": self.game_config.game.name, **self.game_config.settings.values()}
        algo = {"name": self.algo, **as_values(self.algo_settings)}
        return tomli_w.dumps({"version": CONFIG_VERSION, **run, "game": game, "algo": algo})

    def fixed(self) -> dict[str, Any]:
        """By name, what must stay the same for a checkpoint to be continued."""
        game = self.game_config.game
        values = self.game_config.settings.values()
        return {
            "the game": _ANONYMOUS.get(game.family, game.name),
            "--algo": self.algo,
            "--seed": self.run.seed,
            "--levels": list(self.game_config.levels),
            "--opponents": [name if is_scripted(name) else "a file" for name in self.run.opponents],
            **{f"--game.{key}": value for key, value in values.items() if key not in _MAY_CHANGE},
            **{f"--algo.{key}": value for key, value in as_values(self.algo_settings).items()},
        }


def resolve_config(
    flags: ConfigSource, files: Sequence[Path], *, trust_code: bool = False, resuming: bool = False
) -> tuple[Config, GameInfo]:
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

    def build(tags: set[str], of_init: ConfigSource) -> Config:
        presets = merge([] if resuming else preset_sources([*game.presets, *chosen], tags))
        for aid in unused_wrappers(algo):
            presets.game.pop(aid, None)
        # Alone, it is the budget, unless the trial that fits one could not be undone.
        if "minutes" in given.run and game.family != "remote":
            for name in BUDGETS:
                presets.run.pop(name, None)
        values = merge([presets, of_init, ConfigSource(game=game.rules), given])
        run = parse(RunSettings, values.run, "")
        game_config = make_game_config(game, values.game, run.levels)
        settings = parse(ALGOS[algo].settings, values.algo, "algo.")
        return Config(run=run, game_config=game_config, algo=algo, algo_settings=settings)

    # Presets that depend on the spaces hold no rules, so the first pass settles the game itself.
    tags = {algo, *ALGOS[algo].kinds}
    game_info = inspect_game(build(tags, ConfigSource()).game_config)
    of_init = ConfigSource() if resuming else inherited(given.run.get("init"), algo, game_info.spec)
    draft, objectives = build(tags, of_init), game_info.spec.objectives
    if any(layer.version == 1 for layer in layers):
        earlier = config_1(
            draft.game_config.settings.view, game_info.spec, algo, draft.algo_settings
        )
        given.game.update({k: v for k, v in earlier.game.items() if k not in flags.game})
        given.algo.update({k: v for k, v in earlier.algo.items() if k not in flags.algo})
        draft = build(tags, of_init)
    if by_name is not None:
        given.game["weights"] = weights_by_name(by_name, objectives, "--game.weights")
    elif len(objectives) > 1 and not (ALGOS[algo].keeps_objectives or given.game.get("weights")):
        given.game["weights"] = (1.0,) * len(objectives)
    tags |= _tags(draft, game_info)
    config = _with_readings(build(tags, of_init), game_info)
    # A config that a run wrote holds the presets' values too, which nobody asked for.
    written = [
        ConfigSource(
            game={aid: layer.game[aid] for aid in unused_wrappers(algo) if aid in layer.game}
        )
        if layer.version
        else layer
        for layer in layers
        if layer.version != 1 and not resuming
    ]
    settings, read = config.game_config.settings, set(config.game_config.settings.view.read)
    refuse_unused(
        merge([*written, flags]), settings, algo, config.algo_settings, read, game_info.spec.seats
    )
    return _complete(config, game_info, "pictures" in tags, resuming), game_info


def _with_own_rule(layer: ConfigSource) -> ConfigSource:
    return (
        replace(layer, run={"choose_rule": False} | layer.run) if "greedy" in layer.algo else layer
    )


def _with_readings(config: Config, game_info: GameInfo) -> Config:
    """Spell out how each part is read, so that the agent file holds it."""
    settings = config.game_config.settings
    view = View(settings.view, game_info.spec)
    found = dict(view.readings)
    for name, part in view.sources.items() if not settings.view.read else ():
        if callable(ALGOS[config.algo].learner):  # the user's own is promised float32 and uint8
            found[name] = {"numbers": "rounded", "heatmap": "picture"}.get(found[name], found[name])
        elif getattr(config.algo_settings, "network", "") == "board" and found[name] != "picture":
            found[name] = as_grid(part, settings.view.layout) or found[name]
    settings = replace(settings, view=replace(settings.view, read=tuple(found.values())))
    return replace(config, game_config=replace(config.game_config, settings=settings))


def make_game_config(game: GameName, values: dict[str, Any], levels: Sequence[str]) -> GameConfig:
    found = look_up_levels(game, levels)
    if game.family == "atari" and len(found) > 1:
        values = {"full_actions": True, **values}
    settings = GameSettings.parse(values, game.family)
    rules, wrappers = settings.rules, settings.wrappers
    try:
        # Through TOML and back, so that the game gets today what it will get after a resume.
        arguments = json.loads(json.dumps(tomllib.loads(tomli_w.dumps(rules.arg))))
    except TypeError as error:
        raise BadInputError(
            f"--game.arg takes text, numbers, true, false and lists of those ({error}). "
            "For anything else, write a function that makes the game."
        ) from None
    pinned: dict[str, Any] = {
        key: usercode.pin(code) for key in CODE_KEYS if (code := getattr(wrappers, key))
    }
    wrappers = replace(wrappers, **pinned)
    return GameConfig(
        game, replace(settings, rules=replace(rules, arg=arguments), wrappers=wrappers), found
    )


def _refuse_code(file: Path, given: ConfigSource, flags: ConfigSource) -> None:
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


def _tags(config: Config, game_info: GameInfo) -> set[str]:
    view = config.game_config.settings.view
    images = "picture" in View(view, game_info.spec).readings.values() and not view.flatten
    evolves = EVOLUTION in ALGOS[config.algo].kinds
    found = {
        "pictures": bool(images),
        "numbers": not images,
        "continuous": len(game_info.spec.actions.low) > 0,
        "memory": getattr(config.algo_settings, "memory", "none") != "none",
        "alone": config.game_config.settings.vector.copies == 1
        or (not game_info.spec.independent and game_info.spec.copies <= 2),
        "pad": bool(game_info.spec.buttons),
        "self-play": game_info.spec.seats > 1 and not (config.run.opponents or evolves),
    }
    return {tag for tag, holds in found.items() if holds}


def _complete(config: Config, game_info: GameInfo, images: bool, resuming: bool) -> Config:
    """Fill in what the user left to chance and to the machine."""
    run, game_config = config.run, config.game_config
    if run.budget is None and run.minutes is None:
        raise BadInputError("The run has no budget. Give --steps.")
    check_seats(run.opponents, game_info.spec)
    if run.opponents and ALGOS[config.algo].fills_seats:
        raise BadInputError(f"{config.algo} plays every seat itself. Leave out --opponents.")
    if run.opponents and game_config.settings.self_play.per_seat:
        raise BadInputError("--game.per-seat is for self-play. Leave out it or --opponents.")
    if not game_info.spec.independent:
        vector = replace(game_config.settings.vector, copies=game_info.spec.copies)
        game_config = replace(game_config, settings=replace(game_config.settings, vector=vector))
    cores = usable_cores(run.cores)
    threads = run.threads or config.algo_settings.threads(cores, images)
    return replace(config, game_config=game_config).with_run(
        seed=secrets.randbelow(2**31) if run.seed is None else run.seed,
        threads=threads if resuming else min(threads, cores),
        levels=game_config.levels,
        choose_rule=run.choose_rule is not False,
        opponents=pin_agents(run.opponents),
    )
