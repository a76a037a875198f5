from functools import partial

from playfield.agents.q_network import QNetwork
from playfield.algos.context import Context
from playfield.algos.dqn.loss import dqn_loss
from playfield.algos.dqn.settings import DQNSettings
from playfield.algos.replay.learner import Method, ReplayLearner


def dqn(settings: DQNSettings, context: Context) -> ReplayLearner:
    method = Method(
        network=partial(QNetwork, context.view, settings),
        loss=partial(dqn_loss, settings),
        normalise_reward=settings.normalise_reward,
        exploring=settings.epsilon_end,
        greedy=settings.greedy,
    )
    return ReplayLearner(settings, context, method)
