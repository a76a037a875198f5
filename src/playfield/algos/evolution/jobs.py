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

from playfield.algos.evolution.behaviours import Behaviours
from playfield.algos.evolution.genomes import Decoder, Genome
from playfield.core.game import Arrays, EpisodeResults, Game
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import join_rows, take_rows
from playfield.games.build import early_resize, open_game, with_training_wrappers
from playfield.games.config import GameConfig, GameInfo
from playfield.games.settings import Rules
from playfield.games.transforms.episode_stats import EpisodeStats
from playfield.games.transforms.view import View
from playfield.nets.flat import BatchedForward, FlatNetwork

_REFERENCE_COPIES, _REFERENCE_STEPS, _REFERENCES = 4, 256, 128
# Dropping the members that have finished copies the others' weights, so it waits for this many.
_WORTH_DROPPING = 0.25

_thread = threading.local()
_libraries = functools.cache(ThreadpoolController)


@dataclass(frozen=True, kw_only=True)
class EvalContext:
    """All that stays the same through a run."""

    game_config: GameConfig
    game_info: GameInfo
    seat: Callable[[Game], Game] | None
    settings: Any
    reference: Arrays = field(default_factory=dict)
    name: str = field(default_factory=lambda: uuid.uuid4().hex)

    def open(self, copies: int) -> Game:
        rules, own = (
            self.game_config.rules,
            -(-self.game_info.spec.max_steps // self.game_config.rules.frame_skip),
        )
        if self.game_info.spec.applies_own_limit:  # which --game.max-steps would replace
            game = open_game(self.game_config, self.game_info, copies, 0)
            return EpisodeStats(game, Rules(max_steps=self.settings.cutoff))
        limit = min(rules.max_steps or own or self.settings.cutoff, self.settings.cutoff)
        settings = replace(self.game_config.settings, rules=replace(rules, max_steps=limit))
        shrink = (
            None
            if settings.wrappers.behaviour
            else early_resize(self.game_config, self.game_info.spec)
        )
        return open_game(
            replace(self.game_config, settings=settings), self.game_info, copies, 0, shrink=shrink
        )

    def wrap(self, game: Game) -> tuple[Game, Behaviours | None]:
        """With transforms that have no past."""
        game, behaviours = self.seat(game) if self.seat else game, None
        if hasattr(self.settings, "ram_every"):
            game = behaviours = Behaviours(game, self.game_config, self.settings.ram_every)
        return with_training_wrappers(game, self.game_config.settings), behaviours

    def network(self) -> FlatNetwork:
        return FlatNetwork(
            View(self.game_config.settings.view, self.game_info.spec), self.settings, self.reference
        )


@dataclass(frozen=True)
class EvalJob:
    members: list[Genome]
    seeds: np.ndarray
    levels: np.ndarray


@dataclass(frozen=True)
class Outcome:
    returns: np.ndarray
    behaviours: list[np.ndarray]
    games: EpisodeResults
    frames: int


def collect_reference(eval_context: EvalContext, seed: int) -> Arrays:
    """Observations from random play."""
    copies = min(_REFERENCE_COPIES, eval_context.game_config.settings.vector.copies)
    with eval_context.open(copies) as opened:
        game, random = eval_context.wrap(opened)[0], PerRowRng(derive(seed, "reference", copies))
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


def close_cached_env() -> None:
    """Close what this thread kept from its last job."""
    with suppress(AttributeError):
        _thread.game.close()
    vars(_thread).clear()


def evaluate_members(eval_context: EvalContext, parent: np.ndarray | None, job: EvalJob) -> Outcome:
    if getattr(_thread, "eval_context", None) != eval_context.name:
        close_cached_env()
        _thread.game, _thread.network = (
            eval_context.open(eval_context.game_config.settings.vector.copies),
            eval_context.network(),
        )
        _thread.decoder = Decoder(
            _thread.network.size, eval_context.settings.sigma, _thread.network.first_weights
        )
        _thread.eval_context = eval_context.name
    # More threads could round differently, and the other cores have jobs of their own.
    with _libraries().limit(limits=1):
        weights = np.stack([_thread.decoder.decode(member, parent) for member in job.members])
        game, behaviours = eval_context.wrap(_thread.game)
        returns, games, frames = _play(
            game, _thread.network, BatchedForward(_thread.network, weights), job
        )
    traces = behaviours.traces[: len(weights)] if behaviours else []
    return Outcome(returns, list(map(np.stack, traces)), games, frames)


def _play(
    game: Game, network: FlatNetwork, population: BatchedForward, job: EvalJob
) -> tuple[np.ndarray, EpisodeResults, int]:
    copies, rows = game.spec.copies, np.arange(len(job.members))
    playing, returns = np.arange(copies) < len(rows), np.zeros(copies)
    actions = np.zeros((copies, 1, network.view.actions.width), network.view.actions.dtype)
    now = game.reset(playing, np.resize(job.seeds, copies), np.resize(job.levels, copies))
    batches, frames = [], 0
    while left := playing.sum():
        if left <= (1 - _WORTH_DROPPING) * len(rows):
            population.keep(playing[rows])
            rows = rows[playing[rows]]
        outputs = population.outputs({name: part[rows, 0] for name, part in now.obs.items()})
        actions[rows, 0] = network.choose(
            outputs, None if now.legal is None else now.legal[rows, 0]
        )
        now = game.step(actions, playing)
        returns += now.reward[:, 0, 0]
        frames += int(now.frames.sum())
        if now.finished:
            batches.append(now.finished)
            playing = playing & ~now.ended
    games = EpisodeResults.joined(batches)  # in the order that they ended, with the longest last
    return (
        returns[: len(job.members)],
        EpisodeResults(**take_rows(asdict(games), games.copy.argsort())),
        frames,
    )
