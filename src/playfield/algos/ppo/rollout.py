"""Playing a fixed number of steps with a network, and keeping what PPO learns from."""

import numpy as np
import torch
from torch import Tensor

from playfield.algos.common.env_runner import EnvRunner, final_observation
from playfield.algos.common.rollouts import Rollout, RolloutBuffer
from playfield.algos.ppo.sampler import CorrelatedSampler
from playfield.core.game import Arrays, Step
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.tensors import diverged, to_torch


class Collector:
    def __init__(self, runner: EnvRunner, network: ActorCritic, noise: CorrelatedSampler) -> None:
        self._runner, self._network, self._noise = runner, network, noise
        self._device = network.value_head.weight.device
        self._memory = torch.zeros(runner.spec.copies, network.memory_size, device=self._device)

    @torch.no_grad()
    def play(self, length: int, done: float) -> tuple[Rollout, dict[str, float]]:
        """A rollout with the columns outputs, raw (actions) and log_chance, and the time taken."""
        runner, distribution = self._runner, self._network.distribution
        watch, tape = Stopwatch(), RolloutBuffer()
        for uniform in self._noise.draw(length, done):
            obs = runner.obs
            row = self._choose(obs, runner.facts, uniform) | runner.facts
            if not np.isfinite(row["outputs"]).all():
                raise diverged()
            watch.lap("act")
            step = runner.step(distribution.to_actions(row["raw"]))
            watch.lap("game")
            tape.add(obs, row, step, self._value_at_the_cut)
        fresh = torch.from_numpy(runner.facts["fresh"]).to(self._device)
        rollout = tape.finish(self._value(runner.obs, self._memory, fresh))
        columns = rollout.columns
        columns["log_chance"] = self._log_probs(columns["outputs"], columns)
        watch.lap("act")
        return rollout, watch.seconds

    def _choose(self, obs: Arrays, facts: Arrays, uniform: np.ndarray) -> Arrays:
        known, before = to_torch(facts | {"uniform": uniform}, self._device), self._memory
        outputs, value, self._memory = self._forward(obs, before, known["fresh"])
        raw = self._network.distribution.sample(outputs, known.get("legal"), known["uniform"])
        made = {"outputs": outputs, "value": value, "raw": raw, "memory": before}
        return {name: tensor.cpu().numpy() for name, tensor in made.items()}

    def _forward(self, obs: Arrays, memory: Tensor, fresh: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self._network.forward(to_torch(obs, self._device), memory, fresh[None])

    def _value(self, obs: Arrays, memory: Tensor, fresh: Tensor) -> np.ndarray:
        return self._forward(obs, memory, fresh)[1].cpu().numpy()

    def _value_at_the_cut(self, step: Step) -> np.ndarray:
        cut = step.truncated[:, 0]
        obs = {name: part[cut] for name, part in final_observation(step)[0].items()}
        memory = self._memory[torch.from_numpy(cut).to(self._device)]
        going_on = torch.zeros(len(memory), dtype=torch.bool, device=self._device)
        return self._value(obs, memory, going_on)

    def _log_probs(self, outputs: np.ndarray, columns: Arrays) -> np.ndarray:
        needed = {"outputs": outputs} | {k: columns[k] for k in ("raw", "legal") if k in columns}
        flat = {name: t.flatten(0, 1) for name, t in to_torch(needed, self._device).items()}
        judge = self._network.distribution.log_prob_entropy
        log_prob, _ = judge(flat["outputs"], flat.get("legal"), flat["raw"])
        return log_prob.view(outputs.shape[:2]).cpu().numpy()

    def state(self) -> Tree:
        return {
            **self._noise.state(),
            "memory": self._memory.cpu().numpy().copy(),
            **self._runner.state(),
        }

    def restore(self, state: Tree) -> str | None:
        self._noise.restore(state)
        self._memory = torch.tensor(state["memory"], device=self._device).view(self._memory.shape)
        return self._runner.restore(state)
