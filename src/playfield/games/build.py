"""Putting a game together: source, pool, referee and, for training, aids, view and restarts."""

import logging
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

import numpy as np
from gymnasium import spaces

from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Game, GameSpec, Step
from playfield.core.spaces import ROOT, check_size
from playfield.games import local
from playfield.games.pool.crew import Crew
from playfield.games.pool.pickling import why_unpicklable
from playfield.games.pool.pool import Pool
from playfield.games.recipe import Order, Probe, Recipe, Shrink
from playfield.games.retro.console import Console
from playfield.games.settings import Aids
from playfield.games.source import Marker
from playfield.games.transforms.bonuses import PixelBonus, PositionBonus
from playfield.games.transforms.colours import ColourJitter
from playfield.games.transforms.episodes import AutoRestart
from playfield.games.transforms.frames import FrameRules
from playfield.games.transforms.guard import Guard
from playfield.games.transforms.lenses import PictureLens, lens_for
from playfield.games.transforms.referee import Referee, ShortLife
from playfield.games.transforms.rewards import with_reward_aids
from playfield.games.transforms.view import Viewed

log = logging.getLogger("playfield")

# Below this, a step of the whole batch is quicker than sending it to workers and back.
_WORTH_WORKERS_SECONDS = 1e-3
_LIVE_COPIES_OF_A_STEP = 6
_WORKER_BYTES = 100_000_000


def probe_game(recipe: Recipe) -> Probe:
    """Look at one copy of a game. The user's own code runs in a worker, with a deadline."""
    hosting, family = recipe.settings.hosting, recipe.game.family
    in_worker = family == "retro" or (family == "user" and hosting.workers != 0)
    stays = why_unpicklable(recipe.game.factory) if in_worker and hosting.workers is None else ""
    if stays:
        log.warning(
            "%s is played in this process, with no deadline, as it cannot be handed to a worker "
            "(%s). To use more cores, make all that it needs inside its class or factory.",
            recipe.game.name,
            stays,
        )
    with ExitStack() as stack:
        if in_worker and not stays:
            crew = stack.enter_context(closing(Crew(1, {}, hosting.timeout)))
            describe, go_on = partial(crew.call, 0, "describe"), partial(crew.call, 0, "go_on")
        else:
            here = stack.enter_context(closing(local.Examination()))
            describe, go_on = partial(here.describe), partial(here.go_on)
        try:
            probe: Probe = describe(recipe)
        except GameError as error:
            raise GameError(
                f"{recipe.game.name} could not be made: {error.cause}", trace=error.trace
            ) from error.__cause__
        _check_rules(recipe, probe.spec)
        for when in ("in its first reset, at step 0", "in its first steps"):
            try:
                probe = go_on()
            except GameError as error:
                cause = f"Copy 0 of {recipe.game.name} failed {when}: {error.cause}"
                probe = replace(probe, fault=GameError(cause, 0, error.trace))
                break
    probe = replace(probe, stays_here=bool(stays))
    if probe.dropped:
        log.warning(
            "Leaving %s out of the observation: it has no fixed size to learn from.",
            " and ".join(probe.dropped),
        )
    return probe


def _check_rules(recipe: Recipe, spec: GameSpec) -> None:
    rules = recipe.rules
    check_size(sum(int(np.prod(part.shape or ())) for part in spec.parts.values()))
    whole, inside = "This vector environment", "inside the environment"
    if recipe.game.family == "remote":
        whole, inside = "A contest server's client", "where the server is started"
    if spec.seats > 1 and (FrameRules.needed(rules) or rules.end_points):
        raise BadInputError(
            f"{spec.name} has several seats. Leave out --game.frame-skip, --game.max-pool, "
            "--game.sticky, --game.noops and --game.end-points, which are for one player."
        )
    if not spec.independent and FrameRules.needed(rules):
        raise BadInputError(
            f"{whole} cannot hold one copy still, which --game.frame-skip, "
            f"--game.sticky and --game.noops need. Apply them {inside}."
        )
    if not spec.early_reset and (rules.max_steps or rules.max_frames or rules.end_points):
        raise BadInputError(
            f"{whole} cannot restart one copy early, which --game.max-steps, "
            f"--game.max-frames and --game.end-points need. Apply them {inside}."
        )


def memory_for_copies(probe: Probe, copies: int, workers: int) -> int:
    row = sum(array.nbytes for _, array in Step.blank(replace(probe.spec, copies=1)).arrays())
    return (
        copies * (probe.copy_bytes + _LIVE_COPIES_OF_A_STEP * row)
        + min(workers, copies) * _WORKER_BYTES
    )


def choose_workers(
    recipe: Recipe,
    probe: Probe,
    copies: int,
    cores: int,
    *,
    render: bool = False,
) -> int:
    """How many of `cores` to give to worker processes; 0 plays in this one."""
    if (family := recipe.game.family) == "remote" or probe.stays_here:
        return 0
    if (asked := recipe.settings.hosting.workers) is not None:
        return asked
    # Other people's drawing code opens windows, and can abort the process if OpenGL is missing.
    unsafe = family == "user" or (render and family not in ("atari", "builtin"))
    costly = probe.step_seconds * recipe.rules.frame_skip * copies > _WORTH_WORKERS_SECONDS
    return cores if unsafe or (costly and cores > 1) else 0


def open_game(
    recipe: Recipe,
    probe: Probe,
    copies: int,
    workers: int,
    *,
    fallback_steps: int = 0,
    render: bool = False,
    shrink: Shrink | None = None,
    short_life: Aids | None = None,
    lent: Callable[[], int] = lambda: 0,
) -> Game:
    """The game with its rules and nothing else. A vector environment keeps its own copies.

    `lent` says how many of the workers' cores a learner is using just now.
    """
    if probe.fault:
        raise probe.fault
    spec = replace(probe.spec, copies=copies) if probe.spec.independent else probe.spec
    if shrink:
        shape = (shrink.height, shrink.width, 1 if shrink.grey else 3)
        spec = replace(spec, observation_space=spaces.Box(0, 255, shape, np.uint8))
    order = Order(recipe=recipe, spec=spec, render=render, shrink=shrink)
    try:
        source = _host(order, workers, lambda: max(1, workers - lent()))
    except GameError as error:
        cause = f"Copy {error.copy or 0} of {spec.name} could not be made: {error.cause}"
        raise GameError(cause, error.copy, error.trace) from error.__cause__
    with ExitStack() as unless_built:
        guarded = Guard(unless_built.enter_context(source))
        game = (
            ShortLife(guarded, recipe.rules, short_life)
            if short_life
            else Referee(guarded, recipe.rules, fallback_steps)
        )
        unless_built.pop_all()
    return game


def _host(order: Order, workers: int, at_once: Callable[[], int]) -> Game:
    copies = order.spec.copies
    # A process can hold one console, so each copy gets its own, and `workers` run at a time.
    if order.recipe.game.family == "retro" and (workers or copies > 1 or Console.in_use):
        return Pool(order, copies, at_once)
    return Pool(order, workers, at_once) if workers else local.make(order, Marker())


def open_for_training(
    recipe: Recipe,
    probe: Probe,
    seed: int,
    workers: int,
    seat: Callable[[Game], Game] | None = None,
    lent: Callable[[], int] = lambda: 0,
) -> AutoRestart:
    """The game as a learner meets it: with aids, through the view, and never over.

    `seat` turns a game with several seats into one with a single seat.
    """
    settings = recipe.settings
    aids, view = settings.aids, settings.view
    if not probe.spec.early_reset and (aids.stagger or aids.short_life):
        raise BadInputError(
            f"{probe.spec.name} cannot restart one copy early. "
            "Set --game.stagger and --game.short-life to 0."
        )
    shrink = early_shrink(recipe, probe.spec)
    with ExitStack() as unless_built:
        game = open_game(
            recipe,
            probe,
            settings.hosting.copies,
            workers,
            shrink=shrink,
            short_life=aids if aids.short_life else None,
            lent=lent,
        )
        unless_built.enter_context(game)
        game = with_reward_aids(seat(game) if seat else game, aids)
        if aids.position_bonus:
            game = PositionBonus(game, aids)
        if aids.pixel_bonus:
            game = PixelBonus(game, aids, view.layout)
        if aids.colour_jitter:
            game = ColourJitter(game, view.layout)
        restarting = AutoRestart(Viewed(game, view), seed, aids)
        unless_built.pop_all()
    return restarting


def early_shrink(recipe: Recipe, spec: GameSpec) -> Shrink | None:
    """Let an emulator's source resize, unless an aid needs the whole screen. The view then finds
    its first steps already done."""
    aids, view = recipe.settings.aids, recipe.settings.view
    if (
        recipe.game.family not in local.EMULATORS
        or aids.shaping
        or aids.pixel_bonus
        or aids.colour_jitter
    ):
        return None
    lens, kind = lens_for(spec.parts[ROOT], view), recipe.rules.observation
    if not isinstance(lens, PictureLens) or kind == "palette":
        return None
    shrink = replace(lens.shrink, grey=lens.shrink.grey or kind == "grey")
    small = spaces.Box(0, 255, (shrink.height, shrink.width, 1 if shrink.grey else 3), np.uint8)
    return shrink if isinstance(lens_for(small, view), PictureLens) else None
