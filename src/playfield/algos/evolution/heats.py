"""The job that evolution hands out: one batch of members, each playing one game."""

import functools
import threading
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from playfield.agents.brains import Brain, Population
from playfield.algos.evolution.behaviours import Behaviours
from playfield.algos.evolution.genomes import Decoder, Genome
from playfield.core.game import Arrays, Finished, Game
from playfield.core.seeding import Streams, derive
from playfield.core.state import join_rows, take_rows
from playfield.games.build import early_shrink, open_game
from playfield.games.recipe import Probe, Recipe
from playfield.games.settings import Rules
from playfield.games.transforms.referee import Referee
from playfield.games.transforms.rewards import with_reward_aids
from playfield.games.transforms.view import View, Viewed

_REFERENCE_COPIES, _REFERENCE_STEPS, _REFERENCES = 4, 256, 128
# Dropping the members that have finished copies the others' weights, so it waits for this many.
_WORTH_DROPPING = 0.25

_thread = threading.local()
_libraries = functools.cache(ThreadpoolController)


@dataclass(frozen=True, kw_only=True)
class Venue:
    """All that stays the same through a run."""

    recipe: Recipe
    probe: Probe
    seat: Callable[[Game], Game] | None
    settings: Any
    reference: Arrays = field(default_factory=dict)
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def open(self, copies: int) -> Game:
        rules, own = (
            self.recipe.rules,
            -(-self.probe.spec.max_steps // self.recipe.rules.frame_skip),
        )
        if self.probe.spec.applies_own_limit:  # which --game.max-steps would replace
            game = open_game(self.recipe, self.probe, copies, 0)
            return Referee(game, Rules(max_steps=self.settings.cutoff))
        limit = min(rules.max_steps or own or self.settings.cutoff, self.settings.cutoff)
        settings = replace(self.recipe.settings, rules=replace(rules, max_steps=limit))
        shrink = None if settings.aids.behaviour else early_shrink(self.recipe, self.probe.spec)
        return open_game(
            replace(self.recipe, settings=settings), self.probe, copies, 0, shrink=shrink
        )

    def dress(self, game: Game) -> tuple[Game, Behaviours | None]:
        """With transforms that have no past."""
        game, behaviours = self.seat(game) if self.seat else game, None
        if hasattr(self.settings, "ram_every"):
            game = behaviours = Behaviours(game, self.recipe, self.settings.ram_every)
        return Viewed(
            with_reward_aids(game, self.recipe.settings.aids), self.recipe.settings.view
        ), behaviours

    def brain(self) -> Brain:
        return Brain(
            View(self.recipe.settings.view, self.probe.spec), self.settings, self.reference
        )


@dataclass(frozen=True)
class Heat:
    members: list[Genome]
    seeds: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class Outcome:
    returns: np.ndarray
    behaviours: list[np.ndarray]
    games: Finished
    frames: int


def collect_reference(venue: Venue, seed: int) -> Arrays:
    """Observations from random play."""
    copies = min(_REFERENCE_COPIES, venue.recipe.settings.hosting.copies)
    with venue.open(copies) as opened:
        game, random = venue.dress(opened)[0], Streams(derive(seed, "reference", copies))
        everyone, seen, levels = np.ones(copies, bool), [], max(1, len(game.spec.levels))
        restarting = everyone
        for _ in range(_REFERENCE_STEPS):
            if restarting.any():
                seeds = random.bits(1)[:, 0]
                now = game.reset(restarting, seeds, (seeds % levels).astype(int))
            seen.append({name: part[:, 0] for name, part in now.obs.items()})
            legal = None if now.legal is None else now.legal[:, 0]
            now = game.step(game.spec.actions.random(random, legal, everyone)[:, None], everyone)
            restarting = now.ended
    chosen = np.random.RandomState(seed % 2**32).permutation(len(seen) * copies)[:_REFERENCES]
    return {name: part[chosen] for name, part in join_rows(seen).items()}


def pack_up() -> None:
    """Close what this thread kept from its last heat."""
    with suppress(AttributeError):
        _thread.game.close()
    vars(_thread).clear()


def run_heat(venue: Venue, parent: np.ndarray | None, heat: Heat) -> Outcome:
    if getattr(_thread, "venue", None) != venue.name:
        pack_up()
        _thread.game, _thread.brain = (
            venue.open(venue.recipe.settings.hosting.copies),
            venue.brain(),
        )
        _thread.decoder = Decoder(
            _thread.brain.size, venue.settings.sigma, _thread.brain.first_weights
        )
        _thread.venue = venue.name
    # More threads could round differently, and the other cores have heats of their own.
    with _libraries().limit(limits=1):
        weights = np.stack([_thread.decoder.decode(member, parent) for member in heat.members])
        game, behaviours = venue.dress(_thread.game)
        returns, games, frames = _play(
            game, _thread.brain, Population(_thread.brain, weights), heat
        )
    traces = behaviours.traces[: len(weights)] if behaviours else []
    return Outcome(returns, list(map(np.stack, traces)), games, frames)


def _play(
    game: Game, brain: Brain, population: Population, heat: Heat
) -> tuple[np.ndarray, Finished, int]:
    copies, rows = game.spec.copies, np.arange(len(heat.members))
    playing, returns = np.arange(copies) < len(rows), np.zeros(copies)
    actions = np.zeros((copies, 1, brain.view.actions.width), brain.view.actions.dtype)
    now = game.reset(playing, np.resize(heat.seeds, copies), np.resize(heat.levels, copies))
    batches, frames = [], 0
    while left := playing.sum():
        if left <= (1 - _WORTH_DROPPING) * len(rows):
            population.keep(playing[rows])
            rows = rows[playing[rows]]
        outputs = population.outputs({name: part[rows, 0] for name, part in now.obs.items()})
        actions[rows, 0] = brain.choose(outputs, None if now.legal is None else now.legal[rows, 0])
        now = game.step(actions, playing)
        returns += now.reward[:, 0, 0]
        frames += int(now.frames.sum())
        if now.finished:
            batches.append(now.finished)
            playing = playing & ~now.ended
    games = Finished.joined(batches)  # in the order that they ended, with the longest last
    return (
        returns[: len(heat.members)],
        Finished(**take_rows(asdict(games), games.copy.argsort())),
        frames,
    )
