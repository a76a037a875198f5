"""Playing a fixed number of steps with a network, and keeping what PPO learns from."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from playfield.agents.actor_critic import ActorCritic
from playfield.agents.tensors import diverged, to_torch
from playfield.core.game import Arrays, Finished, Step
from playfield.core.seeding import Streams, derive
from playfield.core.state import Tree, snapshot
from playfield.core.stopwatch import Stopwatch
from playfield.games.transforms.episodes import AutoRestart


@dataclass(frozen=True)
class Rollout:
    """Every array is [T, N, ...]."""

    obs: Arrays
    columns: Arrays
    """raw (actions), log_chance, value, next_value, reward, terminated, truncated, moved, fresh,
    memory (before the step), and legal if the game has masks."""


@dataclass(frozen=True)
class Played:
    rollout: Rollout
    steps: int
    frames: int
    finished: list[tuple[int, Finished]]
    seconds: dict[str, float]


class Collector:
    def __init__(self, game: AutoRestart, network: ActorCritic, seed: int) -> None:
        self._game, self._network = game, network
        self._device = network.value_head.weight.device
        self._random = Streams(derive(seed, "actions", game.spec.copies))
        self._memory = torch.zeros(game.spec.copies, network.memory_size, device=self._device)
        self.start_games()

    def start_games(self) -> None:
        self._look_at(self._game.start())

    def _look_at(self, step: Step) -> None:
        self._obs = _first_seat(step.obs)
        self._facts = {"fresh": step.fresh}
        if step.legal is not None:
            self._facts["legal"] = step.legal[:, 0]

    @torch.no_grad()
    def play(self, length: int) -> Played:
        distribution, watch = self._network.distribution, Stopwatch()
        width = self._game.spec.actions.width
        noise = self._random.uniform(length * width).reshape(-1, length, width).swapaxes(0, 1)
        seen, rows, cut_values = [], [], []
        finished: list[tuple[int, Finished]] = []
        steps = frames = 0
        for t, uniform in enumerate(torch.tensor(noise, dtype=torch.float32, device=self._device)):
            facts, before = to_torch(self._facts, self._device), self._memory
            outputs, value, self._memory = self._think(self._obs, before, facts["fresh"])
            raw = distribution.draw(outputs, facts.get("legal"), uniform)
            made = {"outputs": outputs, "value": value, "raw": raw, "memory": before}
            row = {name: tensor.cpu().numpy() for name, tensor in made.items()} | self._facts
            if not np.isfinite(row["outputs"]).all():
                raise diverged()
            watch.lap("act")
            step = self._game.step(
                distribution.to_actions(row["raw"])[:, None], self._game.everyone
            )
            watch.lap("game")
            row.update(
                reward=step.reward[:, 0, 0],
                terminated=step.terminated[:, 0],
                truncated=step.truncated[:, 0],
                moved=step.moved,
            )
            seen.append(self._obs)
            rows.append(row)
            if row["truncated"].any():
                cut_values.append((t, self._value_at_the_cut(step, row["truncated"])))
            steps, frames = steps + int(step.moved.sum()), frames + int(step.frames.sum())
            if step.finished:
                finished.append((steps, step.finished))
            self._look_at(step)
        columns = _stack(rows)
        fresh = torch.from_numpy(self._facts["fresh"]).to(self._device)
        last_value = self._think(self._obs, self._memory, fresh)[1].cpu().numpy()
        columns["next_value"] = np.concatenate([columns["value"][1:], last_value[None]])
        for t, values in cut_values:
            columns["next_value"][t, columns["truncated"][t]] = values
        columns["log_chance"] = self._log_chances(columns.pop("outputs"), columns)
        rollout = Rollout(_stack(seen), columns)
        watch.lap("act")
        return Played(rollout, steps, frames, finished, watch.seconds)

    def _think(self, obs: Arrays, memory: Tensor, fresh: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        return self._network.forward(to_torch(obs, self._device), memory, fresh[None])

    def _value_at_the_cut(self, step: Step, cut: np.ndarray) -> np.ndarray:
        """A time limit is not the end of the world: value the state that was really reached."""
        reached = {name: part[cut, 0] for name, part in (step.final_obs or step.obs).items()}
        memory = self._memory[torch.from_numpy(cut).to(self._device)]
        going_on = torch.zeros(len(memory), dtype=torch.bool, device=self._device)
        return self._think(reached, memory, going_on)[1].cpu().numpy()

    def _log_chances(self, outputs: np.ndarray, columns: Arrays) -> np.ndarray:
        needed = {"outputs": outputs} | {k: columns[k] for k in ("raw", "legal") if k in columns}
        flat = {name: t.flatten(0, 1) for name, t in to_torch(needed, self._device).items()}
        judge = self._network.distribution.judge
        log_chance, _ = judge(flat["outputs"], flat.get("legal"), flat["raw"])
        return log_chance.view(outputs.shape[:2]).cpu().numpy()

    def state(self) -> Tree:
        return {
            "random": self._random.counters.copy(),
            "memory": self._memory.cpu().numpy().copy(),
            "obs": snapshot(self._obs),
            "facts": snapshot(self._facts),
            "game": self._game.state(),
        }

    def restore(self, state: Tree) -> None:
        self._random.counters[:] = state["random"]
        self._memory = torch.tensor(state["memory"], device=self._device).view(self._memory.shape)
        self._obs = {name: state["obs"][name].reshape(a.shape) for name, a in self._obs.items()}
        self._facts = {
            name: state["facts"][name].reshape(a.shape) for name, a in self._facts.items()
        }
        self._game.restore(state["game"])


def _first_seat(arrays: Arrays) -> Arrays:
    return {name: array[:, 0] for name, array in arrays.items()}


def _stack(rows: list[Arrays]) -> Arrays:
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
