from functools import partial

import torch
from torch import Tensor
from torch.nn.functional import huber_loss

from playfield.algos.common.off_policy import OffPolicyLearner, OffPolicySpec
from playfield.algos.common.replay.batch import Batch, outputs_for, select_actions
from playfield.algos.context import Context
from playfield.algos.decision_values.settings import DecisionValueSettings
from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.nets.multi_objective import MultiObjectiveQNetwork


def multi_objective_loss(
    shared_reward: float,
    network: MultiObjectiveQNetwork,
    target: MultiObjectiveQNetwork,
    batch: Batch,
) -> tuple[Tensor, Tensor]:
    """Each step's loss and surprise. What is at stake is the discounted size of the rewards."""
    with torch.no_grad():
        after, discount = outputs_for(target, batch.after), batch.discount[:, None]
        chosen = batch.best_after(outputs_for(network, batch.after)[:, :-1])
        reward = batch.reward + shared_reward * batch.reward.sum(dim=1, keepdim=True)
        wanted_values = reward + discount * select_actions(after, chosen)
        wanted_stakes = batch.reward_size + discount * after[:, -1]
    outputs = outputs_for(network, batch.before)
    values = select_actions(outputs, batch.action)
    losses = huber_loss(values, wanted_values, reduction="none")
    losses = losses + huber_loss(outputs[:, -1], wanted_stakes, reduction="none")
    scaled = network.decision_values(outputs)
    spread = (scaled.mean(dim=0) - 0.5).square() + (scaled.amax(0) - scaled.amin(0) - 1).square()
    return losses.sum(dim=1) + spread.sum(), (values - wanted_values).abs().sum(dim=1)


def decision_values(settings: DecisionValueSettings, context: Context) -> OffPolicyLearner:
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
    method = OffPolicySpec(
        network=partial(MultiObjectiveQNetwork, context.view, settings, objectives),
        loss=partial(multi_objective_loss, settings.shared_reward),
        objectives=len(objectives),
    )
    return OffPolicyLearner(settings, context, method)
