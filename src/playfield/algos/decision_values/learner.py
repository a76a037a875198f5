from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from playfield.algos.common.replay.batch import Batch, outputs_for, select_actions
from playfield.algos.context import Context
from playfield.algos.decision_values.settings import DecisionValueSettings
from playfield.algos.dqn.learner import QLearning
from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.nets.multi_objective import MultiObjectiveQNetwork


def multi_objective_loss(
    shared_reward: float,
    network: MultiObjectiveQNetwork,
    target: MultiObjectiveQNetwork,
    batch: Batch,
) -> tuple[Tensor, Tensor]:
    """Each step's loss and TD error. What is at stake is the discounted size of the rewards."""
    with torch.no_grad():
        after, discount = outputs_for(target, batch.next_obs), batch.discount[:, None]
        chosen = batch.best_next_action(outputs_for(network, batch.next_obs)[:, :-1])
        reward = batch.reward + shared_reward * batch.reward.sum(dim=1, keepdim=True)
        wanted_values = reward + discount * select_actions(after, chosen)
        wanted_stakes = batch.reward_size + discount * after[:, -1]
    outputs = outputs_for(network, batch.obs)
    values = select_actions(outputs, batch.action)
    losses = huber_loss(values, wanted_values, reduction="none")
    losses = losses + huber_loss(outputs[:, -1], wanted_stakes, reduction="none")
    scaled = network.decision_values(outputs)
    spread = (scaled.mean(dim=0) - 0.5).square() + (scaled.amax(0) - scaled.amin(0) - 1).square()
    return losses.sum(dim=1) + spread.sum(), (values - wanted_values).abs().sum(dim=1)


def decision_values(
    settings: DecisionValueSettings, context: Context
) -> QLearning[MultiObjectiveQNetwork]:
    objectives = context.game_info.spec.objectives
    if context.game_config.settings.wrappers.weights:
        raise BadInputError(
            "decision-values learns each objective apart. Leave out --game.weights, and weigh them "
            "afterwards, with: playfield eval RUN --weights NAME=NUMBER"
        )
    if len(objectives) > limits.OBJECTIVES:
        raise BadInputError(
            f"decision-values takes up to {limits.OBJECTIVES} objectives. Use --algo dqn."
        )
    make = partial(MultiObjectiveQNetwork, context.view, settings, objectives)
    loss = partial(multi_objective_loss, settings.shared_reward)
    return QLearning(settings, context, make, loss, objectives=len(objectives))
