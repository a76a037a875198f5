"""A run's learner, with whatever fills the other seats."""

import logging
from dataclasses import replace
from functools import partial

from playfield.algos.context import Context
from playfield.algos.registry import ALGOS, EVOLUTION
from playfield.arena.seating import against
from playfield.core.learner import Learner
from playfield.runs.config import Config
from playfield.runs.contestants import opponents_for

log = logging.getLogger("playfield")


def build_learner(config: Config, context: Context) -> Learner:
    algo, spec = ALGOS[config.algo], context.probe.spec
    build = partial(algo.build, config.algo_settings)
    if spec.seats == 1 or algo.fills_seats:
        return build(context)
    if not config.run.opponents and EVOLUTION not in algo.kinds:
        from playfield.algos.self_play.learner import SelfPlay

        return SelfPlay(build, context)
    if not config.run.opponents:
        log.info("Evolution has no self-play, so it meets random players. See --opponents.")
    opponents = opponents_for(config.run.opponents, spec, config.recipe)
    placing = config.recipe.settings.rivalry.placing
    seat = partial(against, opponents=opponents, seed=context.seed, placing=placing)
    return build(replace(context, seat=seat))
