"""A run's learner, with whatever fills the other seats."""

import logging
from dataclasses import replace
from functools import partial

from playfield.algos.context import Context
from playfield.algos.registry import ALGOS, EVOLUTION
from playfield.arena.single_agent import against
from playfield.core.learner import Learner
from playfield.runs.config.config import Config
from playfield.runs.named_policies import opponents_for

log = logging.getLogger("playfield")


def build_learner(config: Config, context: Context) -> Learner:
    algo, spec = ALGOS[config.algo], context.game_info.spec
    build = partial(algo.build, config.algo_settings)
    if spec.seats == 1 or algo.fills_seats:
        return build(context)
    if not config.run.opponents and EVOLUTION not in algo.kinds and config.algo != "clone":
        from playfield.algos.self_play.learner import SelfPlay

        return SelfPlay(build, context)
    if not config.run.opponents:
        name = "A clone" if config.algo == "clone" else "Evolution"
        log.info("%s has no self-play, so it meets random players. See --opponents.", name)
    opponents = opponents_for(config.run.opponents, spec, config.game_config)
    placing = config.game_config.settings.self_play.placing
    seat = partial(against, opponents=opponents, seed=context.seed, placing=placing)
    return build(replace(context, seat=seat))
