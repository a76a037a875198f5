"""DQN's loss, on values or on distributions (Bellemare et al. 2017)."""

from dataclasses import replace

import torch
from torch import Tensor, nn

from playfield.algos.common.replay.batch import Batch, outputs_for, select_actions
from playfield.algos.dqn.settings import DQNSettings
from playfield.nets.q_network import QNetwork

# In the network's unit. Poor actions' values would otherwise sink below a distribution's atoms.
_MOST_REGRET = 1.0


def project(probs: Tensor, values: Tensor, support: Tensor) -> Tensor:
    """Move the `probs` of `values` [B, atoms] onto their two nearest atoms."""
    last = len(support) - 1
    position = ((values - support[0]) * (last / (support[-1] - support[0]))).clamp(0, last)
    lower = position.floor().clamp(max=last - 1)
    upper_share = probs * (position - lower)
    projected = torch.zeros_like(probs).scatter_add_(1, lower.long(), probs - upper_share)
    return projected.scatter_add_(1, lower.long() + 1, upper_share)


@torch.no_grad()
def targets(settings: DQNSettings, network: QNetwork, target: QNetwork, batch: Batch) -> Tensor:
    """Values [B, 1], or chances [B, atoms]."""
    after = outputs_for(target, batch.after)
    chooser = outputs_for(network, batch.after) if settings.double else after
    future = select_actions(after, batch.best_after(network.values(chooser)))
    # The unit may have grown since the target network was copied.
    reward, discount = batch.reward / network.unit, batch.discount[:, None] * target.unit
    discount = discount / network.unit
    if settings.distributional:
        return project(future.softmax(dim=1), reward + discount * network.support, network.support)
    return reward + discount * future


@torch.no_grad()
def regret(network: QNetwork, outputs: Tensor, batch: Batch) -> Tensor:
    """How far the action taken is thought to fall short of the best, [B, 1], in rewards.

    Taking some of that off its reward is advantage learning (Bellemare et al. 2016).
    """
    values = network.values(outputs)
    if batch.legal_before is not None:
        values = values.masked_fill(~batch.legal_before, -torch.inf)
    behind = values.amax(dim=1, keepdim=True) - values.gather(1, batch.action[:, None])
    return behind.clamp(max=_MOST_REGRET) * network.unit


def dqn_loss(
    settings: DQNSettings, network: QNetwork, target: QNetwork, batch: Batch
) -> tuple[Tensor, Tensor]:
    """Each step's loss and surprise."""
    every_action = outputs_for(network, batch.before)
    if settings.gap:
        reward = batch.reward - settings.gap * regret(network, every_action, batch)
        batch = replace(batch, reward=reward)
    wanted = targets(settings, network, target, batch)
    outputs = select_actions(every_action, batch.action)
    if settings.distributional:
        kl = nn.functional.kl_div(outputs.log_softmax(dim=1), wanted, reduction="none")
        return (loss := kl.sum(dim=1)), loss
    error = (outputs - wanted)[:, 0]
    if settings.huber:
        return nn.functional.huber_loss(outputs, wanted, reduction="none")[:, 0], error.abs()
    return 0.5 * error.square(), error.abs()
