from functools import partial

from playfield.algos.common.off_policy import OffPolicyLearner, OffPolicySpec
from playfield.algos.context import Context
from playfield.algos.dqn.loss import dqn_loss
from playfield.algos.dqn.settings import DQNSettings
from playfield.nets.q_network import QNetwork


def dqn(settings: DQNSettings, context: Context) -> OffPolicyLearner:
    method = OffPolicySpec(
        network=partial(QNetwork, context.view, settings),
        loss=partial(dqn_loss, settings),
        normalise_reward=settings.normalise_reward,
        exploring=settings.epsilon_end,
        greedy=settings.greedy,
    )
    return OffPolicyLearner(settings, context, method)
