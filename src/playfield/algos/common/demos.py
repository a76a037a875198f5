"""Demonstrations as a learner stores them, and the loss that imitates them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.env_runner import first_seat
from playfield.algos.common.replay.batch import Batch, outputs_for
from playfield.algos.common.replay.buffer import ReplayBuffer, Sample, TransitionSpec
from playfield.algos.context import Context
from playfield.core.game import Step
from playfield.core.machine import check_memory
from playfield.games.build import with_training_wrappers
from playfield.games.demonstrations import Demonstrations, Playback
from playfield.games.settings import Rules, TrainingWrappers
from playfield.games.transforms.auto_reset import AutoReset
from playfield.games.transforms.episode_stats import EpisodeStats
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.base import Network
from playfield.nets.distribution import IMPOSSIBLE

_GAMES_AT_ONCE = 64
_SAMPLES_OBSERVED, _ROWS_A_SAMPLE = 16, 512
_DEVIATION = 0.3
"""Continuous actions are fitted by least squares, weighed against choices as if this noisy."""


def store_demos(
    demos: Demonstrations,
    context: Context,
    spec: TransitionSpec,
    as_stored: Callable[[np.ndarray], np.ndarray],
    observe: Callable[[list[Step]], None] = lambda _: None,
) -> ReplayBuffer:
    """Through the run's own view and reward aids. `as_stored` converts the view's actions."""
    capacity, copies = demos.steps + len(demos.games), min(len(demos.games), _GAMES_AT_ONCE)
    check_memory({"the number of --demos": spec.bytes_for(capacity)})
    buffer, settings = ReplayBuffer(spec, capacity, copies), context.game_config.settings
    # A bonus for novelty would be out of date at once, as these steps are stored for good.
    aids = replace(settings.wrappers, position_bonus=0, pixel_bonus=0, novelty_bonus=0)
    ends = TrainingWrappers(
        episodic_life=aids.episodic_life, episode_per_reward=aids.episode_per_reward
    )
    for first in range(0, len(demos.games), copies):
        playback = Playback(replace(demos, games=demos.games[first : first + copies]))
        viewed = with_training_wrappers(
            EpisodeStats(playback, Rules()), replace(settings, wrappers=aids)
        )
        step = (game := AutoReset(viewed, context.seed, ends)).start()
        buffer.use_copies(len(step.fresh))
        legal = None if step.legal is None else step.legal[:, 0]
        buffer.begin(first_seat(step.obs), legal, step.fresh)
        memory, steps = np.zeros((len(step.fresh), spec.memory_size), np.float32), []
        while not step.closed.all():
            actions = viewed.from_game_action(playback.actions)
            step = game.step(actions[:, None], ~step.closed)
            buffer.add(as_stored(actions), step, memory)
            steps.append(replace(step, obs={}))
        observe(steps)
    return buffer


def observe_demos(network: Network, buffer: ReplayBuffer) -> None:
    """Start the network's running statistics from them."""
    rng = np.random.default_rng(0)
    for _ in range(_SAMPLES_OBSERVED):
        obs = buffer.sample(_ROWS_A_SAMPLE, 0, 1.0, rng).obs.obs
        network.inputs.observe({name: part[None] for name, part in obs.items()})


def labelled(context: Context, network: Network, sequence: int) -> TransitionSpec:
    """Steps that are stored with an action to imitate, on the network's own scale."""
    return TransitionSpec(
        view=context.view,
        masked=context.game_info.spec.masked,
        action=np.zeros(context.view.actions.width, np.float32),
        objectives=1,
        memory_size=network.memory_size,
        sequence=sequence if network.memory_size else 1,
    )


def cloning_loss(network: ActorCritic, sample: Sample) -> tuple[Tensor, Tensor]:
    """The mean negative log-likelihood of the stored actions, and the share of the choices that
    the network's likeliest matches. It leaves the noise of continuous actions alone."""
    batch, distribution = Batch.of(sample, network.device), network.distribution
    outputs, first = outputs_for(network, batch.obs), len(distribution.layout.sizes)
    miss = batch.action[:, first:] - outputs[:, distribution.layout.choices :]
    loss = 0.5 * (miss / _DEVIATION).square().sum(dim=1).mean()
    if not first:
        return loss, torch.ones_like(loss)
    log_probs, wanted = distribution.log_probs(outputs, batch.legal), batch.action[:, :first].long()
    # A merged or mapped action may not be legal, and then teaches nothing.
    log_prob = log_probs.gather(2, wanted[..., None])[..., 0]
    loss = loss - (log_prob * (log_prob > IMPOSSIBLE / 2)).sum(dim=1).mean()
    return loss, (log_probs.argmax(dim=2) == wanted).float().mean()
