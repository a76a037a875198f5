"""Resolving a run's settings from presets, a config file and flags."""

import json
import logging
import secrets
import tomllib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import tomli_w

from playfield.algos.registry import ALGOS, DEFAULT_ALGO, EVOLUTION, look_up_algo
from playfield.core import usercode
from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.machine import usable_cores
from playfield.core.objectives import are_named, weights_by_name
from playfield.core.settings import parse
from playfield.games.build import choose_emulator, inspect_game
from playfield.games.config import GameConfig, GameInfo, GameName
from playfield.games.names import look_up, look_up_levels, names_code, refuse_stored_socket
from playfield.games.settings import GameSettings
from playfield.games.transforms.readings import as_grid
from playfield.games.transforms.relabelling import why_no_hindsight
from playfield.games.transforms.view import View
from playfield.nets.settings import GRID_NETWORKS
from playfield.policies.user.script import split_reference
from playfield.runs.config import general
from playfield.runs.config.config import CODE_KEYS, Config
from playfield.runs.config.default_learner import default_learner
from playfield.runs.config.device import quickest_device
from playfield.runs.config.init_settings import inherited
from playfield.runs.config.settings import BUDGETS, RunSettings
from playfield.runs.config.small_budgets import shrink_to_budget
from playfield.runs.config.sources import ConfigSource, merge, read_config
from playfield.runs.config.unused import refuse_unused, unused_settings
from playfield.runs.config.usual_names import suggesting_our_names
from playfield.runs.demos.loading import pin_demos
from playfield.runs.demos.settings import check_imitation
from playfield.runs.named_policies import check_seats, pin_agents
from playfield.runs.presets import algo_of, any_exists, look_up_preset, preset_sources
from playfield.runs.store.migrations import config_1

log = logging.getLogger("playfield")

_BUDGET_TAGS = {"long": 4_000_000, "very-long": 50_000_000}
_STEPS_A_MINUTE, _GPU_STEPS_A_MINUTE = 1_000_000, 2_000_000


def resolve_config(
    flags: ConfigSource,
    files: Sequence[Path],
    *,
    trust_code: bool = False,
    resuming: bool = False,
    own_network: bool = False,
) -> tuple[Config, GameInfo]:
    """Flags beat the files, which beat the presets. A run that is resumed uses no presets, so
    that a later release's tuning cannot change it."""
    resolver = _Resolver(replace(flags, name="a flag"), files, trust_code, resuming)
    with suggesting_our_names(resolver.algo):
        # Presets that depend on the spaces hold no rules, so a first pass settles the game itself.
        game_info = inspect_game(resolver.build().game_config)
        return resolver.finish(game_info, own_network), game_info


class _Resolver:
    def __init__(
        self, flags: ConfigSource, files: Sequence[Path], trust_code: bool, resuming: bool
    ) -> None:
        self._flags, self._resuming = flags, resuming
        self._files = [read_config(path) for path in files]
        self._given = given = merge(map(_with_own_rule, [*self._files, flags]))
        if "name" not in given.game:
            raise _no_game(files, resuming)
        if "name" not in flags.game:
            refuse_stored_socket(str(given.game["name"]), files[0])
        if files and not trust_code:
            _refuse_code(files[0], given, flags)
        self._game = game = look_up(given.game.pop("name"))
        if game.family == "remote" and given.run.get("eval_every") not in (None, 0, "0"):
            raise BadInputError(
                "A contest server has no second game to evaluate on. Leave out --eval-every."
            )
        chosen = [look_up_preset(given.run.pop("preset"))] if "preset" in given.run else []
        self._presets = [*game.presets, *chosen]
        usual = algo_of([*chosen, *game.presets])
        # A set-up that is asked for by name was tuned for PPO, unless it names another.
        usual = "clone" if given.run.get("teacher") else usual
        self._names_learner = bool("name" in given.algo or usual or set(chosen) - {*game.presets})
        self.algo = look_up_algo(given.algo.pop("name", usual or DEFAULT_ALGO))
        # The objectives' names are not known until the game has been looked at.
        self._weights = given.game.pop("weights") if are_named(given.game.get("weights")) else None
        self._of_init, self._game_tags = ConfigSource(), set[str]()

    def build(self, final: bool = False) -> Config:
        """From what is known of the game so far."""
        game, algo, given = self._game, self.algo, self._given
        tags = {algo, *ALGOS[algo].kinds, *self._game_tags}
        presets = merge([] if self._resuming else preset_sources([*self._presets, "demos"], tags))
        for aid in unused_settings(algo):
            presets.game.pop(aid, None)
        if "gamma" in given.algo:  # it is then the whole horizon
            presets.algo.pop("shorten_horizon", None)
        # Alone, it is the budget, unless the trial that fits one could not be undone.
        if "minutes" in given.run and game.family != "remote":
            for name in BUDGETS:
                presets.run.pop(name, None)
        of_name = ConfigSource(game=game.rules, name="the game's name")
        values = merge([presets, self._of_init, of_name, given])
        if not final:  # the network and the learner that these are for may yet be chosen
            own = ALGOS[algo].settings.__dataclass_fields__.keys()
            for key in ("channels", *(() if self._names_learner else values.algo.keys() - own)):
                values.algo.pop(key, None)
        run = parse(RunSettings, values.run, "")
        return Config(
            run=run,
            game_config=make_game_config(game, values.game, run.levels),
            algo=algo,
            algo_settings=parse(ALGOS[algo].settings, values.algo, "algo."),
            origins=values.origins,
        )

    def finish(self, game_info: GameInfo, own_network: bool) -> Config:
        given, spec = self._given, game_info.spec
        self._inherit(spec)
        if any(file.version == 1 for file in self._files):
            self._migrate(spec)
        if self._weights is not None:
            given.game["weights"] = weights_by_name(
                self._weights, spec.objectives, "--game.weights"
            )
        elif len(spec.objectives) > 1 and not ALGOS[self.algo].keeps_objectives:
            given.game["weights"] = given.game.get("weights") or (1.0,) * len(spec.objectives)
        self._choose_defaults(game_info, own_network)
        self._inherit(spec)  # again, as the learner may have changed
        self._game_tags |= _tags(draft := self.build(), game_info)
        if (device := draft.run.device) == "auto":
            # A run that began on the CPU stays exact there, and the user's network may need it.
            may_move = not (self._resuming or own_network)
            given.run["device"] = device = quickest_device(
                self.algo, may_move and "pictures" in self._game_tags
            )
        self._game_tags |= _budget_tags(given.run, on_a_gpu=device != "cpu")
        config = shrink_to_budget(_with_readings(self.build(final=True), game_info), game_info)
        refuse_unused(
            self._asked(), config.game_config.settings, self.algo, config.algo_settings, spec.seats
        )
        return _complete(config, game_info, "pictures" in self._game_tags, self._resuming)

    def _inherit(self, spec: GameSpec) -> None:
        if not self._resuming:
            self._of_init = inherited(self._given.run.get("init"), self.algo, spec)

    def _choose_defaults(self, game_info: GameInfo, own_network: bool) -> None:
        given, draft = self._given, self.build()
        settings, stored = draft.game_config.settings, any(file.version for file in self._files)
        view = View(settings.view, game_info.spec)
        if draft.run.defaults:
            name = general.look_up_defaults(draft.run.defaults)
        elif not (stored or any_exists(self._presets)):
            name = general.choose_defaults(view, game_info, settings.rules.frame_skip)
            if own_network or "network" in given.algo:  # which has its own way of reading
                name = name.replace("-grid", "-list").replace("-table", "-list")
        else:
            name = ""
        if not self._names_learner:
            better = general.choose_learner(name, game_info.spec) if name else None
            better = better or algo_of(self._presets, "better_learner")
            self.algo = default_learner(better, given, draft.game_config, game_info, own_network)
        if not name:
            return
        given.run["defaults"] = name
        self._presets.append(general.PRESET)
        self._game_tags = set(name.split("-"))
        if general.is_countable(view, game_info):
            self._game_tags.add("countable")
        if not settings.view.read and not self._is_own_learner:
            learner, kind = self.build().algo_settings, name.partition("-")[2]
            chosen = general.choose_readings(view, game_info, kind, learner)
            if chosen != tuple(view.readings.values()) or general.reads_grids(learner):
                given.game["read"] = chosen

    @property
    def _is_own_learner(self) -> bool:
        return callable(ALGOS[self.algo].learner)

    def _migrate(self, spec: GameSpec) -> None:
        draft, flags = self.build(), self._flags
        earlier = config_1(draft.game_config, spec, self.algo, draft.algo_settings)
        self._given.game.update({k: v for k, v in earlier.game.items() if k not in flags.game})
        self._given.algo.update({k: v for k, v in earlier.algo.items() if k not in flags.algo})

    def _asked(self) -> ConfigSource:
        """A config that a run wrote holds the presets' values too, which nobody asked for."""
        aids = unused_settings(self.algo)
        written = [
            ConfigSource(game={aid: file.game[aid] for aid in aids if aid in file.game})
            if file.version
            else file
            for file in self._files
            if file.version != 1 and not self._resuming
        ]
        return merge([*written, self._flags])


def _no_game(files: Sequence[Path], resuming: bool) -> BadInputError:
    if resuming:
        return BadInputError(
            f"{files[0]} names no game, so it has been emptied or edited. Put it back, or "
            f"start a new run from this one's agent, with --init {files[0].parent}."
        )
    where = f", as {files[0]} names none" if files else ""
    return BadInputError(f"Name a game{where}. For example: playfield train pong")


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
        elif (
            getattr(config.algo_settings, "network", "") in GRID_NETWORKS
            and found[name] != "picture"
        ):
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
    if "teacher" not in flags.run and split_reference(teacher := str(given.run.get("teacher", ""))):
        named_in_file.append(teacher)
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
        "small": getattr(config.algo_settings, "network", "") == "small",
        "memory": getattr(config.algo_settings, "memory", "none") != "none",
        "alone": config.game_config.settings.vector.copies == 1
        or (not game_info.spec.independent and game_info.spec.copies <= 2),
        "goals": not why_no_hindsight(config.game_config, game_info),
        "demos": bool(config.run.demos),
        "demo-starts": config.game_config.settings.wrappers.demo_starts > 0,
        "teacher": bool(config.run.teacher),
        "sticky": config.game_config.rules.sticky > 0,
        "pad": bool(game_info.spec.buttons),
        "self-play": game_info.spec.seats > 1
        and not (config.run.opponents or evolves or config.algo == "clone"),
    }
    return {tag for tag, holds in found.items() if holds}


def _budget_tags(asked: dict[str, Any], on_a_gpu: bool) -> set[str]:
    """From the budget that the user gave. They are for games with pictures."""
    run = parse(RunSettings, {k: asked[k] for k in (*BUDGETS, "minutes") if k in asked}, "")
    steps = run.steps or (run.emulator_frames or 0) / 4
    if run.budget is None:
        steps = (run.minutes or 0) * (_GPU_STEPS_A_MINUTE if on_a_gpu else _STEPS_A_MINUTE)
    tags = {tag for tag, least in _BUDGET_TAGS.items() if steps >= least}
    return tags | {"gpu"} if on_a_gpu else tags


def _complete(config: Config, game_info: GameInfo, images: bool, resuming: bool) -> Config:
    """Fill in what the user left to chance and to the machine."""
    run, game_config = config.run, config.game_config
    if run.budget is None and run.minutes is None:
        raise BadInputError("The run has no budget. Give --steps.")
    check_imitation(config, game_info.spec)
    check_seats(run.opponents, game_info.spec)
    if run.opponents and ALGOS[config.algo].fills_seats:
        raise BadInputError(f"{config.algo} plays every seat itself. Leave out --opponents.")
    if run.opponents and game_config.settings.self_play.per_seat:
        raise BadInputError("--game.per-seat is for self-play. Leave out it or --opponents.")
    if not game_info.spec.independent:
        game_config = game_config.with_vector(copies=game_info.spec.copies)
    emulator, reason = choose_emulator(game_config)
    game_config = game_config.with_vector(emulator=emulator)
    if reason:
        log.info("%s It is played on ale-py, which is slower.", reason)
    cores = usable_cores(run.cores)
    threads = run.threads or config.algo_settings.threads(cores, images and run.device == "cpu")
    return replace(config, game_config=game_config).with_run(
        seed=secrets.randbelow(2**31) if run.seed is None else run.seed,
        threads=threads if resuming else min(threads, cores),
        levels=game_config.levels,
        choose_rule=run.choose_rule is not False,
        opponents=pin_agents(run.opponents),
        teacher=pin_agents([run.teacher])[0] if run.teacher else "",
        demos=pin_demos(run.demos),
    )
