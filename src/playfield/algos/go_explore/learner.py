"""Go-Explore's first phase (Ecoffet et al. 2021): go back to a cell of the archive by loading its
snapshot, play at random from there, and keep every better way to any cell."""

from contextlib import ExitStack

import numpy as np

from playfield.algos.context import Context
from playfield.algos.go_explore import paths
from playfield.algos.go_explore.archive import Archive, Arrival
from playfield.algos.go_explore.cells import Cells
from playfield.algos.go_explore.paths import Path
from playfield.algos.go_explore.settings import GoExploreSettings
from playfield.core import limits
from playfield.core.actions import ActionLayout
from playfield.core.checkpointed import Checkpointed
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays, Step
from playfield.core.learner import StepReport
from playfield.core.machine import check_memory
from playfield.core.seeding import PerRowRng, derive
from playfield.core.state import Tree, take_rows
from playfield.games.build import open_game
from playfield.policies.route import Route

_COPIES_OF_THE_ARCHIVE = 3
"""A checkpoint makes two more."""


class GoExplore(Checkpointed):
    metric_names: tuple[str, ...] = ("route_score", "route_length", "cells")

    def __init__(self, settings: GoExploreSettings, context: Context) -> None:
        super().__init__()
        _check_suits(context)
        self._settings, self._seed = settings, context.seed
        self._cells = Cells(settings, context.game_config, context.game_info.spec)
        check_memory({"--game.copies": context.game_bytes})
        with ExitStack() as stack:
            self._game = game = stack.enter_context(
                open_game(
                    context.game_config,
                    context.game_info,
                    context.copies,
                    context.workers,
                    fallback_steps=limits.REPLAYED_ACTIONS,
                    shrink=self._cells.shrink,
                )
            )
            self.spec, self._layout = game.spec, game.spec.actions
            self._everyone = np.arange(copies := game.spec.copies)
            seeds = np.repeat(derive(context.seed, "evaluation games", 1), copies)
            step = game.reset(np.ones(copies, bool), seeds, np.zeros(copies, np.int64))
            (key,), saved = (
                self._cells(game, step, self._everyone[:1]),
                game.save(self._everyone[:1]),
            )
            row = sum(len(x[0]) if x.dtype == object else x.nbytes for x in saved.values())
            check_memory({"--algo.cells": _COPIES_OF_THE_ARCHIVE * settings.cells * row})
            self._archive = Archive(settings.cells, Arrival(int(key), 0.0, 0, None, saved, 0))
            self._held = stack.pop_all()
        self._rng = self.remember("random", np.random.default_rng(context.seed))
        self._random = PerRowRng(derive(context.seed, "actions", copies))
        self.remember("actions", self._random.counters)
        self._rank = self.remember("rank", np.array([-1.0, 0.0, 0.0]))
        """Of the best route: whether it achieves anything, its score, and minus its length."""
        self._route = self._layout.random(self._random, _legal(step), step.fresh)[:1].tobytes()

    def advance(self, done: float) -> StepReport:
        """One rollout in each copy, which ends early if a life or the game is lost."""
        settings, game, archive = self._settings, self._game, self._archive
        starts = archive.choose(len(self._everyone), settings.greed, self._rng)
        step = game.load(self._everyone, take_rows(archive.snapshots, starts))
        rollouts = _Rollouts(archive, starts, settings.rollout, self._layout)
        active, steps, frames = np.ones(len(starts), bool), 0, 0
        for t in range(settings.rollout):
            actions = self._random_actions(step, active, rollouts.actions[:, t - 1] if t else None)
            rollouts.actions[:, t], step = actions, game.step(actions[:, None], active)
            steps, frames = steps + int(active.sum()), frames + int(step.frames.sum())
            self._note_route(step, rollouts, t + 1)
            is_lost = step.extras["life_lost"]
            rollouts.last[is_lost], active = t - settings.doomed, active & ~(is_lost | step.ended)
            if not len(copies := np.flatnonzero(active)):
                break
            keys = self._cells(game, step, copies)
            if len(better := rollouts.arrive(copies, keys, step.extras["score"][copies], t + 1)):
                rollouts.snapshots[t + 1] = game.save(better)
        rollouts.commit()
        metrics = {
            "route_score": self._rank[1],
            "route_length": -self._rank[2],
            "cells": len(archive),
        }
        metrics = {name: float(value) for name, value in metrics.items()}
        return StepReport(steps=steps, frames=frames, finished=[], metrics=metrics)

    def _random_actions(
        self, step: Step, active: np.ndarray, held: np.ndarray | None
    ) -> np.ndarray:
        new = self._layout.random(self._random, legal := _legal(step), active)
        if held is None:
            return new
        keeps = self._random.uniform(1, active)[:, 0] * self._settings.hold > 1
        keeps &= True if legal is None else self._layout.allows(legal, held * active[:, None])
        return np.where(keeps[:, None], held, new)

    def _note_route(self, step: Step, rollouts: "_Rollouts", played: int) -> None:
        """Where every step costs, the best score is that of not starting. So a route that has
        earned something, or played its game out, beats any other."""
        score = step.extras["score"]
        achieves = (score > 0) | step.terminated[:, 0]
        ranks = np.column_stack([achieves, score, -rollouts.length - played])[step.moved]
        best = np.lexsort(ranks.T[::-1])[-1]
        if ranks[best].tolist() > self._rank.tolist():
            copy, self._rank[:] = np.flatnonzero(step.moved)[best], ranks[best]
            self._route = (
                paths.whole(rollouts.paths[copy]) + rollouts.actions[copy, :played].tobytes()
            )

    def policy(self) -> Route:
        actions = np.frombuffer(self._route, self._layout.dtype).reshape(-1, self._layout.width)
        return Route(self._seed, actions.copy(), float(self._rank[1]))

    def state(self) -> Tree:
        route = np.frombuffer(self._route, np.uint8)
        return super().state() | {"archive": self._archive.state(), "route": route}

    def restore(self, state: Tree) -> str | None:
        super().restore(state)
        self._route = state["route"].tobytes()
        if state["archive"]["snapshots"].keys() != self._archive.snapshots.keys():
            return "the snapshots are of another emulator, so the archive starts again"
        self._archive.restore(state["archive"])
        return None

    def close(self) -> None:
        self._held.close()


class _Rollouts:
    """What the copies find. It joins the archive only at the end, when it is known who died."""

    def __init__(
        self, archive: Archive, starts: np.ndarray, steps: int, layout: ActionLayout
    ) -> None:
        self._archive, self.length = archive, archive.length[starts]
        self.paths = [archive.paths[slot] for slot in starts]
        self.actions = np.zeros((len(starts), steps, layout.width), layout.dtype)
        self.last = np.full(len(starts), steps)
        """The last step of each copy whose cell is worth keeping."""
        self.snapshots: dict[int, Arrays] = {}
        self._visited = np.full((steps + 1, len(starts)), -1)
        self._visited[0] = starts
        self._found: list[tuple[int, int, int, float, int]] = []
        self._best: dict[int, tuple[float, int]] = {}

    def arrive(self, copies: np.ndarray, keys: np.ndarray, score: np.ndarray, t: int) -> np.ndarray:
        """Gives the copies that have found a better way, whose snapshots are needed."""
        self._visited[t, copies] = slots = self._archive.look_up(keys)
        length, better = self.length[copies] + t, list[int]()
        for i in np.flatnonzero(self._archive.is_better(slots, score, length)).tolist():
            key, rank = int(keys[i]), (float(score[i]), -int(length[i]))
            if key not in self._best or rank > self._best[key]:
                self._best[key] = rank
                self._found.append((t, int(copies[i]), key, rank[0], len(better)))
                better.append(copies[i])
        return np.array(better, np.int64)

    def commit(self) -> None:
        visited = np.sort(self._visited, axis=0)  # a rollout counts once for each cell
        visited[1:][visited[1:] == visited[:-1]] = -1
        np.add.at(self._archive.visits, visited[visited >= 0], 1)
        reached = [0] * len(self.paths)
        for t, copy, key, score, row in self._found:
            if t <= self.last[copy]:
                leg, reached[copy] = self.actions[copy, reached[copy] : t].tobytes(), t
                self.paths[copy] = path = Path(self.paths[copy], leg)
                length = int(self.length[copy]) + t
                self._archive.add(Arrival(key, score, length, path, self.snapshots[t], row))


def _legal(step: Step) -> np.ndarray | None:
    return None if step.legal is None else step.legal[:, 0]


def _check_suits(context: Context) -> None:
    spec = context.game_info.spec
    if spec.seats > 1 or not spec.independent or context.game_config.game.family == "remote":
        raise BadInputError(
            f"go-explore is for one player, in a game whose copies can be saved and loaded, and "
            f"{spec.name} is not one. Use --algo ppo."
        )
    if len(spec.levels) > 1:
        raise BadInputError("A route is through one level. Name one with --levels.")
    if context.init is not None or context.network is not None:
        raise BadInputError("go-explore has no weights. Leave out --init and network=.")
