"""Putting a game together: source, pool, scores and, for training, aids, view and restarts."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from functools import partial

import numpy as np

from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Game, GameSpec, Step
from playfield.core.spaces import ROOT, check_size
from playfield.games import local
from playfield.games.config import BuildArgs, GameConfig, GameInfo, Resize
from playfield.games.pool.group import WorkerGroup
from playfield.games.pool.pickling import why_unpicklable
from playfield.games.pool.pool import Pool
from playfield.games.retro.console import Console
from playfield.games.settings import GameSettings, TrainingWrappers
from playfield.games.source import Heartbeat
from playfield.games.transforms.auto_reset import AutoReset
from playfield.games.transforms.bonuses import PixelBonus, PositionBonus
from playfield.games.transforms.check_outputs import CheckOutputs
from playfield.games.transforms.colours import ColourJitter
from playfield.games.transforms.encoders import ImageEncoder, encoder_for
from playfield.games.transforms.episode_stats import EpisodeStats, GrowingTimeLimit
from playfield.games.transforms.frame_skip import FrameSkipSticky
from playfield.games.transforms.novelty import NoveltyBonus
from playfield.games.transforms.rewards import with_reward_wrappers
from playfield.games.transforms.view import Preprocessed

log = logging.getLogger("playfield")

# Below this, a step of the whole batch is quicker than sending it to workers and back.
_WORTH_WORKERS_SECONDS = 1e-3
_LIVE_COPIES_OF_A_STEP = 6
_WORKER_BYTES = 100_000_000
# To restart ahead, a worker writes every observation twice.
_RESTART_AHEAD_BYTES = 16_384
_TIMING_PATIENCE_SECONDS = 3.0


def inspect_game(game_config: GameConfig) -> GameInfo:
    """Look at one copy of a game. The user's own code runs in a worker, with a deadline."""
    vector, family = game_config.settings.vector, game_config.game.family
    in_worker = family == "retro" or (family == "user" and vector.workers != 0)
    stays = (
        why_unpicklable(game_config.game.factory) if in_worker and vector.workers is None else ""
    )
    if stays:
        log.warning(
            "%s is played in this process, with no deadline, as it cannot be handed to a worker "
            "(%s). To use more cores, make all that it needs inside its class or factory.",
            game_config.game.name,
            stays,
        )
    with ExitStack() as stack:
        group = None
        if in_worker and not stays:
            group = stack.enter_context(closing(WorkerGroup(1, {}, vector.timeout)))
            describe, go_on = partial(group.call, 0, "describe"), partial(group.call, 0, "go_on")
        else:
            here = stack.enter_context(closing(local.Examination()))
            describe, go_on = partial(here.describe), partial(here.go_on)
        try:
            game_info: GameInfo = describe(game_config)
        except GameError as error:
            raise GameError(
                f"{game_config.game.name} could not be made: {error.cause}", trace=error.trace
            ) from error.__cause__
        _check_rules(game_config, game_info.spec)
        for when in ("in its first reset, at step 0", "in its first steps"):
            try:
                game_info = go_on()
            except GameError as error:
                cause = f"Copy 0 of {game_config.game.name} failed {when}: {error.cause}"
                game_info = replace(game_info, fault=GameError(cause, 0, error.trace))
                break
        else:
            if group:
                group.timeout = min(group.timeout, _TIMING_PATIENCE_SECONDS)
            with suppress(GameError):  # the real copies will meet it too, and say at which step
                game_info = go_on()
    game_info = replace(game_info, stays_here=bool(stays))
    if game_info.dropped:
        log.warning(
            "Leaving %s out of the observation: it has no fixed size to learn from.",
            " and ".join(game_info.dropped),
        )
    return game_info


def _check_rules(game_config: GameConfig, spec: GameSpec) -> None:
    rules = game_config.rules
    check_size(sum(int(np.prod(part.shape or ())) for part in spec.parts.values()))
    whole, inside = "This vector environment", "inside the environment"
    if game_config.game.family == "remote":
        whole, inside = "A contest server's client", "where the server is started"
    if spec.seats > 1 and (FrameSkipSticky.needed(rules) or rules.end_points):
        raise BadInputError(
            f"{spec.name} has several seats. Leave out --game.frame-skip, --game.max-pool, "
            "--game.sticky, --game.noops and --game.end-points, which are for one player."
        )
    if not spec.independent and FrameSkipSticky.needed(rules):
        raise BadInputError(
            f"{whole} cannot hold one copy still, which --game.frame-skip, "
            f"--game.sticky and --game.noops need. Apply them {inside}."
        )
    if not spec.early_reset and (rules.max_steps or rules.max_frames or rules.end_points):
        raise BadInputError(
            f"{whole} cannot restart one copy early, which --game.max-steps, "
            f"--game.max-frames and --game.end-points need. Apply them {inside}."
        )


def _row_bytes(spec: GameSpec) -> int:
    return sum(array.nbytes for _, array in Step.blank(replace(spec, copies=1)).arrays())


def memory_for_copies(game_info: GameInfo, copies: int, workers: int) -> int:
    return (
        copies * (game_info.copy_bytes + _LIVE_COPIES_OF_A_STEP * _row_bytes(game_info.spec))
        + min(workers, copies) * _WORKER_BYTES
    )


def choose_workers(
    game_config: GameConfig,
    game_info: GameInfo,
    copies: int,
    cores: int,
    *,
    render: bool = False,
) -> int:
    """How many of `cores` to give to worker processes; 0 plays in this one."""
    if (family := game_config.game.family) == "remote" or game_info.stays_here:
        return 0
    if (asked := game_config.settings.vector.workers) is not None:
        return asked
    # Other people's drawing code opens windows, and can abort the process if OpenGL is missing.
    unsafe = family == "user" or (render and family not in ("atari", "builtin"))
    costly = game_info.step_seconds * game_config.rules.frame_skip * copies > _WORTH_WORKERS_SECONDS
    return cores if unsafe or (costly and cores > 1) else 0


def open_game(
    game_config: GameConfig,
    game_info: GameInfo,
    copies: int,
    workers: int,
    *,
    fallback_steps: int = 0,
    render: bool = False,
    as_text: bool = False,
    shrink: Resize | None = None,
    short_life: TrainingWrappers | None = None,
    busy_cores: Callable[[], int] = lambda: 0,
    next_seeds: np.ndarray | None = None,
) -> Game:
    """The game with its rules and nothing else. A vector environment keeps its own copies.

    `busy_cores` says how many of the workers' cores a learner is using just now. `next_seeds`
    is as for a Pool.
    """
    if game_info.fault:
        raise game_info.fault
    spec = replace(game_info.spec, copies=copies) if game_info.spec.independent else game_info.spec
    if shrink:
        spec = replace(spec, observation_space=shrink.space)
    mode = game_info.render_mode(as_text) if render else ""
    order = BuildArgs(game_config=game_config, spec=spec, render=mode, shrink=shrink)
    try:
        source = _host(order, workers, lambda: max(1, workers - busy_cores()), next_seeds)
    except GameError as error:
        cause = f"Copy {error.copy or 0} of {spec.name} could not be made: {error.cause}"
        raise GameError(cause, error.copy, error.trace) from error.__cause__
    with ExitStack() as unless_built:
        guarded = CheckOutputs(unless_built.enter_context(source))
        game = (
            GrowingTimeLimit(guarded, game_config.rules, short_life)
            if short_life
            else EpisodeStats(guarded, game_config.rules, fallback_steps)
        )
        unless_built.pop_all()
    return game


def choose_emulator(game_config: GameConfig) -> tuple[str, str]:
    """What `--game.emulator` comes to here, and why it is not our own core, if it was to be."""
    asked = game_config.settings.vector.emulator
    if game_config.game.family != "atari" or asked == "ale":
        return asked, ""
    from playfield.games.atari.native import why_not_native  # numba is slow to load

    reason = why_not_native(game_config)
    return "ale" if reason else "native", reason


def _host(
    order: BuildArgs, workers: int, at_once: Callable[[], int], next_seeds: np.ndarray | None
) -> Game:
    copies = order.spec.copies
    if choose_emulator(order.game_config)[0] == "native":
        from playfield.games.atari.native import NativeAtari

        return NativeAtari(order, Heartbeat(), at_once)
    # A process can hold one console, so each copy gets its own, and `workers` run at a time.
    if order.game_config.game.family == "retro" and (workers or copies > 1 or Console.in_use):
        return Pool(order, copies, at_once)
    return Pool(order, workers, at_once, next_seeds) if workers else local.make(order, Heartbeat())


def open_for_training(
    game_config: GameConfig,
    game_info: GameInfo,
    seed: int,
    workers: int,
    seat: Callable[[Game], Game] | None = None,
    busy_cores: Callable[[], int] = lambda: 0,
    whole_screen: bool = False,
) -> AutoReset:
    """The game as a learner meets it: with aids, through the view, and never over.

    `seat` goes inside the aids, as to turn a game with several seats into one with a single seat.
    With `whole_screen` it gets an emulator's picture before any resizing.
    """
    settings = game_config.settings
    wrappers = settings.wrappers
    if not game_info.spec.early_reset and (wrappers.stagger or wrappers.short_life):
        raise BadInputError(
            f"{game_info.spec.name} cannot restart one copy early. "
            "Set --game.stagger and --game.short-life to 0."
        )
    shrink, next_seeds = None if whole_screen else early_resize(game_config, game_info.spec), None
    if _restarts_ahead(game_config, game_info.spec) and not wrappers.demo_starts:
        next_seeds = np.zeros(settings.vector.copies, np.uint64)
    with ExitStack() as unless_built:
        game = open_game(
            game_config,
            game_info,
            settings.vector.copies,
            workers,
            shrink=shrink,
            short_life=wrappers if wrappers.short_life else None,
            busy_cores=busy_cores,
            next_seeds=next_seeds,
        )
        unless_built.enter_context(game)
        restarting = AutoReset(
            with_training_wrappers(game, settings, [seat]), seed, wrappers, next_seeds
        )
        unless_built.pop_all()
    return restarting


def _restarts_ahead(game_config: GameConfig, spec: GameSpec) -> bool:
    """Whether workers can know how each copy restarts, and gain by not waiting to be told."""
    plain = spec.independent and spec.seats == 1 and not spec.levels
    small = _row_bytes(spec) <= _RESTART_AHEAD_BYTES
    return plain and small and game_config.game.family not in local.EMULATORS


def with_training_wrappers(
    game: Game, settings: GameSettings, innermost: Sequence[Callable[[Game], Game] | None] = ()
) -> Preprocessed:
    """The one stack through which every learner meets a game. It ends with the view."""
    wrappers, view = settings.wrappers, settings.view
    for wrap in filter(None, innermost):
        game = wrap(game)
    game = with_reward_wrappers(game, wrappers)
    if wrappers.position_bonus:
        game = PositionBonus(game, wrappers)
    if wrappers.pixel_bonus:
        game = PixelBonus(game, wrappers, view.layout)
    if wrappers.novelty_bonus:
        game = NoveltyBonus(game, wrappers.novelty_bonus)
    if wrappers.colour_jitter:
        game = ColourJitter(game, view.layout)
    return Preprocessed(game, view)


def early_resize(game_config: GameConfig, spec: GameSpec) -> Resize | None:
    """Let an emulator's source resize, unless an aid needs the whole screen. The view then finds
    its first steps already done."""
    wrappers, view = game_config.settings.wrappers, game_config.settings.view
    if (
        game_config.game.family not in local.EMULATORS
        or wrappers.shaping
        or wrappers.pixel_bonus
        or wrappers.colour_jitter
    ):
        return None
    encoder, kind = encoder_for(spec.parts[ROOT], view), game_config.rules.observation
    if not isinstance(encoder, ImageEncoder) or kind == "palette":
        return None
    shrink = replace(encoder.shrink, grey=encoder.shrink.grey or kind == "grey")
    return shrink if isinstance(encoder_for(shrink.space, view), ImageEncoder) else None
