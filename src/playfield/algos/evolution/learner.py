"""The evolution learner. An advance takes in one job, always in order, so that neither the number
of workers nor a stop in mid-generation can change the result."""

from collections import deque
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from playfield.algos.context import Context
from playfield.algos.evolution.genetic import GA
from playfield.algos.evolution.genomes import Decoder
from playfield.algos.evolution.jobs import (
    EvalContext,
    EvalJob,
    Outcome,
    close_cached_env,
    collect_reference,
    evaluate_members,
)
from playfield.algos.evolution.maths import aligned
from playfield.algos.evolution.strategies import ES, NoveltyAndReward, NoveltySearch
from playfield.algos.evolution.strategy import Strategy
from playfield.arena.executors import open_executor
from playfield.core.errors import BadInputError
from playfield.core.learner import StepReport
from playfield.core.machine import check_memory
from playfield.core.seeding import derive
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.games.build import memory_for_copies
from playfield.policies.evolved import EvolvedPolicy, unpack

_MOST_USUAL_GAMES = 4
_BYTES_A_WEIGHT = 16


class Evolution:
    metric_names: tuple[str, ...] = (
        "generation",
        "champion",
        "best",
        "novelty",
        "game_seconds",
        "learn_seconds",
    )

    def __init__(self, method: Any, settings: Any, context: Context) -> None:
        game_config, spec, vector = (
            context.game_config,
            context.game_info.spec,
            context.game_config.settings.vector,
        )
        if not spec.independent or context.network is not None:
            raise BadInputError(
                "Evolution needs its own network, and copies of a game that it can make itself. "
                "Use --algo ppo for a server, a vector environment or network=."
            )
        self._context, self._settings = context, settings
        added = ("seat", "points") if context.seat else ()
        self.spec = replace(spec, copies=1, seats=1, metrics=(*spec.metrics, *added))
        with ExitStack() as stack:
            stack.callback(close_cached_env)
            cores = context.cores if vector.workers is None else max(1, vector.workers)
            apart = game_config.game.family == "user" and vector.workers != 0
            self._jobs = stack.enter_context(
                open_executor(cores, context.cluster, vector.timeout, apart)
            )
            eval_context = EvalContext(
                game_config=game_config,
                game_info=context.game_info,
                seat=context.seat,
                settings=settings,
            )
            start = self._start_from(eval_context)
            games = memory_for_copies(context.game_info, context.copies, 1)
            weights = _BYTES_A_WEIGHT * self._network.size * context.copies
            check_memory(
                {"--game.copies": cores * games, "--algo.hidden or --game.copies": cores * weights}
            )
            decoder = Decoder(self._network.size, settings.sigma, self._network.first_weights)
            self._strategy: Strategy = method(settings, decoder, context.seed, start)
            self._held = stack.pop_all()
        self._rounds = 0
        self._returns: list[float] = []
        self._behaviours: list[np.ndarray] = []
        self._waiting: deque[Any] = deque()

    def _start_from(self, eval_context: EvalContext) -> np.ndarray | None:
        context, start = self._context, None
        if context.init is None:
            reference = self._jobs.result(
                self._jobs.submit(collect_reference, eval_context, context.seed)
            )
        else:
            try:
                network, start = unpack(context.init, context.view, self._settings)
            except (KeyError, ValueError):
                raise BadInputError(
                    "The --init agent was not evolved with this network. Use its run's "
                    "config.toml with --config, or leave out --init."
                ) from None
            reference = network.reference
        self._settle(replace(eval_context, reference=reference))
        return start

    def _settle(self, eval_context: EvalContext) -> None:
        self._eval_context, self._network = eval_context, eval_context.network()
        self._shared_context = self._jobs.share("context", eval_context)

    def _hand_out(self) -> None:
        """The jobs of this round that are not in yet. Neighbours get the same games, so that a
        mirrored pair differs only by its noise."""
        asked, copies = self._strategy.ask(), self._context.copies
        levels = max(1, len(self.spec.levels))
        self._games = games = asked.trials or self._settings.games or min(levels, _MOST_USUAL_GAMES)
        member, game = np.divmod(np.arange(len(asked.members) * games), games)
        pair = member // 2 * (not asked.trials)
        seeds = derive(self._context.seed, f"round {self._rounds}", len(member))[
            pair * games + game
        ]
        level = (self._rounds // 2 * games + game) % levels
        parent = self._jobs.share("parent", asked.parent)
        for first in range(len(self._returns), len(member), copies):
            rows = slice(first, first + copies)
            job = EvalJob([asked.members[i] for i in member[rows]], seeds[rows], level[rows])
            self._waiting.append(
                self._jobs.submit(evaluate_members, self._shared_context, parent, job)
            )

    def advance(self, done: float) -> StepReport:
        watch = Stopwatch()
        if not self._waiting:
            self._hand_out()
        watch.lap("learn")
        outcome: Outcome = self._jobs.result(self._waiting.popleft())
        watch.lap("game")
        self._returns += outcome.returns.tolist()
        self._behaviours += outcome.behaviours
        if not self._waiting:
            self._end_round()
        watch.lap("learn")
        steps = int(outcome.games.length.sum())
        metrics = self._strategy.metrics | watch.seconds
        return StepReport(
            steps=steps, frames=outcome.frames, finished=[(steps, outcome.games)], metrics=metrics
        )

    def _end_round(self) -> None:
        games, behaviours = self._games, self._behaviours
        if games > 1:
            each = range(0, len(behaviours), games)
            behaviours = [aligned(behaviours[first : first + games]).mean(axis=0) for first in each]
        self._strategy.tell(np.reshape(self._returns, (-1, games)).mean(axis=1), behaviours)
        self._rounds, self._returns, self._behaviours = self._rounds + 1, [], []

    def policy(self) -> EvolvedPolicy:
        return EvolvedPolicy(self._network, *self._strategy.champion())

    def state(self) -> Tree:
        return {
            "reference": self._eval_context.reference,
            "strategy": self._strategy.state(),
            "rounds": self._rounds,
            "returns": np.array(self._returns),
            "behaviours": list(self._behaviours),
        }

    def restore(self, state: Tree) -> str | None:
        while self._waiting:
            self._waiting.pop().cancel()
        self._settle(replace(self._eval_context, reference=state["reference"]))
        self._strategy.restore(state["strategy"])
        self._rounds, self._returns = int(state["rounds"]), state["returns"].tolist()
        self._behaviours = list(state["behaviours"])
        return None

    def close(self) -> None:
        self._held.close()


es, ga = partial(Evolution, ES), partial(Evolution, GA)
ns_es, nsr_es = partial(Evolution, NoveltySearch), partial(Evolution, NoveltyAndReward)
