"""First a driver for each car, then rounds of racing, predicting and generating."""

import io
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from playfield.algos.context import Context
from playfield.algos.level_generator.curriculum import LEVELS, Curriculum
from playfield.algos.level_generator.designer import Designer
from playfield.algos.level_generator.races import race
from playfield.algos.level_generator.settings import LevelGeneratorSettings
from playfield.algos.ppo.learner import PPO
from playfield.algos.self_play.independent import IndependentLearners
from playfield.arena.router import NamedPolicy
from playfield.arena.single_agent import SingleAgentWrapper
from playfield.arena.statistics import points
from playfield.core.errors import BadInputError
from playfield.core.game import EpisodeResults, Game
from playfield.core.learner import StepReport
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.games.builtin.racing import levels
from playfield.games.builtin.racing.drawing import draw_sheet
from playfield.games.builtin.racing.geometry import is_valid
from playfield.policies.by_seat import BySeat
from playfield.policies.scripted import RandomPolicy

SAVED_TRACKS = 64
_REFERENCES = ("random", "bends", "bends", "bends", "bends", "bends")
_METRICS = ("predictor_loss", "generator_loss", "imbalance", "invalid", "finishers", "diversity")
# By this share of their budget, the drivers are on whole tracks.
_WHOLE_TRACKS_BY = 0.4


class LevelGenerator:
    def __init__(self, settings: LevelGeneratorSettings, context: Context) -> None:
        if context.game_info.spec.name != "racing" or context.game_config.levels:
            raise BadInputError(
                "level-generator makes its own tracks for racing, so it takes no other game and no "
                "--levels. Run: playfield train racing --algo level-generator"
            )
        self._settings, self._context = settings, context
        self._curricula: list[Curriculum] = []
        self._drivers = IndependentLearners(context, self._driver)
        self._designer, self._rounds = Designer(settings, context.seed), 0
        self.spec = replace(self._drivers.spec, levels=(*LEVELS, "round"))
        self.metric_names: tuple[str, ...] = (*self._drivers.metric_names, "segments", *_METRICS)

    def _driver(self, seat: int, context: Context) -> PPO:
        game_info = replace(context.game_info, spec=replace(context.game_info.spec, levels=LEVELS))
        seated = partial(self._seat, seat, context.seed)
        return PPO(self._settings, replace(context, game_info=game_info, seat=seated))

    def _seat(self, seat: int, seed: int, game: Game) -> Game:
        """The cars neither see nor hit each other, so any rival will do."""
        rival, who = (
            NamedPolicy("random", RandomPolicy(game.spec)),
            np.zeros((game.spec.copies, 1), int),
        )
        self._curricula.append(Curriculum(SingleAgentWrapper(game, [rival], who, seed, seat=seat)))
        return self._curricula[-1]

    def advance(self, done: float) -> StepReport:
        share = self._settings.driver_share
        if self._rounds or done >= share:
            return self._round(max(0.0, done - share) / max(1 - share, 1e-9))
        for curriculum in self._curricula:
            curriculum.keep_up(done / share / _WHOLE_TRACKS_BY)
        advance = self._drivers.advance(done / share)
        segments = min(curriculum.segments for curriculum in self._curricula)
        return replace(advance, metrics=advance.metrics | {"segments": segments})

    def _round(self, done: float) -> StepReport:
        settings, context, designer = self._settings, self._context, self._designer
        watch, rng = Stopwatch(), designer.rng
        generated = designer.propose(settings.tracks, rng)
        tracks = np.vstack([generated, *(levels.load(kind)[1](rng)[:, 0] for kind in _REFERENCES)])
        tracks, seed = np.vstack([tracks, -tracks]), int(rng.integers(2**63))
        verdicts, games, steps = race(
            context.game_config, context.game_info.spec, self.policy(), tracks, settings.races, seed
        )
        watch.lap("game")
        metrics = designer.learn(tracks, verdicts.outcomes, verdicts.margin, done)
        watch.lap("learn")
        self._rounds += 1
        return StepReport(
            steps=steps,
            frames=int(games.length.sum()),
            finished=[(steps, _from_car_0(games))],
            metrics=metrics | verdicts.summary(generated) | watch.seconds,
        )

    def policy(self) -> BySeat:
        """They sample their actions, or no track could be won half the time."""
        return BySeat(tuple(replace(p, greedy=False) for p in self._drivers.policy().policies))

    def files(self) -> dict[str, bytes]:
        drawn = self._designer.propose(SAVED_TRACKS, np.random.default_rng(self._context.seed))
        if not (tracks := list(filter(is_valid, levels.narrow(drawn.round(4))))):
            return {}
        Image.fromarray(draw_sheet(tracks)).save(image := io.BytesIO(), "png")
        return {"tracks.json": levels.encode(tracks), "tracks.png": image.getvalue()}

    def state(self) -> Tree:
        designer = self._designer.state()
        return {"rounds": self._rounds, "designer": designer, "drivers": self._drivers.state()}

    def restore(self, state: Tree) -> str | None:
        self._rounds = int(state["rounds"])
        self._designer.restore(state["designer"])
        return self._drivers.restore(state["drivers"])

    def close(self) -> None:
        self._drivers.close()


def _from_car_0(games: EpisodeResults) -> EpisodeResults:
    """As a driver's own games are logged."""
    seat = np.zeros_like(games.level)
    metrics = {name: values[:, 0] for name, values in games.metrics.items()}
    metrics |= {"seat": seat, "points": points(*games.standing.T)}
    return replace(games, score=games.score[:, :1], level=seat + len(LEVELS), metrics=metrics)
