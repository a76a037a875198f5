"""A run's learner, with whatever fills the other seats."""

from dataclasses import replace
from functools import partial

from playfield.algos.context import Context
from playfield.algos.registry import ALGOS
from playfield.arena.seating import against
from playfield.core.learner import Learner
from playfield.runs.config import Config
from playfield.runs.contestants import opponents_for


def build_learner(config: Config, context: Context) -> Learner:
    algo, spec = ALGOS[config.algo], context.probe.spec
    build = partial(algo.build, config.algo_settings)
    if spec.seats == 1 or algo.fills_seats:
        return build(context)
    if not config.run.opponents:
        from playfield.algos.self_play.learner import SelfPlay

        return SelfPlay(build, context)
    opponents = opponents_for(config.run.opponents, spec, config.recipe)
    placing = config.recipe.settings.rivalry.placing
    return build(
        replace(context, seat=lambda game: against(game, opponents, context.seed, placing))
    )
