"""An agent as one ONNX file, from the game's own observation to the game's own action.

Everything that it remembers is one row of floats, in which all zeros means a new game. An agent
that samples or explores draws its random numbers inside the model.
"""

import json
import logging
import math
import warnings
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.errors import BadInputError, missing_extra
from playfield.core.settings import as_values
from playfield.export.encoders import prepare
from playfield.games.transforms.view import PREVIOUS
from playfield.nets.preprocess import BoardPlanes, FrameDiff, OneHot
from playfield.nets.q_network import QNetwork, dueling
from playfield.nets.squashed_gaussian import SquashedGaussian, sample
from playfield.policies.agent_file import AgentFile

_NOISE_MARGIN = 1e-7
_KINDS = ("actor-critic", "action-values", "squashed-gaussian")


def check_exportable(file: AgentFile, label: str) -> None:
    if file.policy["kind"] not in _KINDS or file.view.egocentric:
        raise BadInputError(
            f"{label} cannot be written as ONNX. That takes one network from ppo, sac, clone, "
            "pqn, dqn, rainbow or tamer. For a goose or Connect Four, use --format kaggle."
        )


def is_export(data: bytes) -> bool:
    """A model holds names as plain text: here an output's, and the key of the metadata `rules`."""
    return b"next_memory" in data and b"\n\x05rules\x12" in data


def _uniform(like: Tensor) -> Tensor:
    return torch.rand_like(like).clamp(_NOISE_MARGIN, 1 - _NOISE_MARGIN)


def _halves(values: Tensor) -> Tensor:
    if values.dtype != torch.float64:
        return values
    return torch.cat([values.float(), (values - values.float()).float()], dim=1)


class _ExportedPolicy(nn.Module):
    def __init__(self, policy: Any, file: AgentFile) -> None:
        super().__init__()
        self.network, self._view, self._spec = policy.network, policy.view, file.spec
        self._policy, self._torso = policy, self.network.towers[0]
        self._shapes = {name: tuple(part.shape) for name, part in self._view.parts.items()}
        stacked = self._view.settings.frames > 1
        # The memory is float32, so a float64 is kept as two numbers that add up to it.
        self._kept = [
            math.prod(s)
            * (stacked or name == PREVIOUS)
            * (1 + (self._view.parts[name].dtype == float))
            for name, s in self._shapes.items()
        ]
        self.memory_size = 1 + sum(self._kept) + self._torso.memory_size
        self.extra_names = (
            ["memory"] + ["legal"] * file.spec.masked + ["reward"] * file.view.previous
        )

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        view = self._view
        given = dict(zip(self.extra_names, inputs[len(view.encoders) :], strict=True))
        begun, *past, recalled = given["memory"].split(
            [1, *self._kept, self._torso.memory_size], dim=1
        )
        seen = [
            self._stack(prepare(encoder, obs).flatten(1), before, begun)
            for encoder, obs, before in zip(view.encoders.values(), inputs, past, strict=False)
        ]
        if view.settings.previous:
            seen.append(torch.cat([past[-1][:, :-1], given["reward"][:, None]], dim=1) * begun)
        stages = zip(self._shapes.items(), self.network.inputs, seen, strict=True)
        features = self._torso.body(
            {name: _scale(stage, x.reshape(-1, *shape)) for (name, shape), stage, x in stages}
        )
        if self._torso.lstm is not None:
            state = self._torso.lstm(features, recalled.chunk(2, dim=1))
            features, recalled = torch.cat([features, state[0]], dim=1), torch.cat(state, dim=1)
        rule = self._by_value if isinstance(self.network, QNetwork) else self._by_policy
        rule = self._by_squashing if isinstance(self.network, SquashedGaussian) else rule
        row, ratings = rule(features, given.get("legal"))
        if view.settings.previous:
            sizes = view.actions.sizes.tolist()
            flags = [
                (row[:, i, None] == torch.arange(size)).float() for i, size in enumerate(sizes)
            ]
            seen[-1] = torch.cat([*flags, row[:, len(sizes) :], begun], dim=1)
        kept = [_halves(x) for x, size in zip(seen, self._kept, strict=True) if size]
        return (
            self._press(row),
            torch.cat([torch.ones_like(begun), *kept, recalled], dim=1),
            ratings,
        )

    def _stack(self, frame: Tensor, before: Tensor, begun: Tensor) -> Tensor:
        settings, size = self._view.settings, frame.shape[1]
        if settings.frames == 1:
            return frame
        if frame.dtype == torch.float64:
            before = before.double().unflatten(1, (2, -1)).sum(dim=1)
        if settings.history:
            return torch.cat([frame, before[:, :-size]], dim=1)
        return torch.cat(
            [torch.where(begun > 0, before[:, size:], frame.repeat(1, settings.frames - 1)), frame],
            dim=1,
        )

    def _by_value(self, features: Tensor, legal: Tensor | None) -> tuple[Tensor, Tensor]:
        network, action_set = self.network, self.network.action_set
        outputs = network.head(features).unflatten(
            1, (action_set.size + network.settings.dueling, -1)
        )
        values = (
            network.values(dueling(outputs) if network.settings.dueling else outputs) * network.unit
        )
        allowed = values
        if not self._policy.greedy:
            noise = _uniform(torch.cat([values[:, :1], values], dim=1))
            allowed = torch.where(noise[:, :1] < self._policy.exploring, noise[:, 1:], values)
        if legal is not None:
            allowed = allowed.masked_fill(
                ~legal[:, torch.tensor(action_set.flags)].all(dim=2), -torch.inf
            )
        return torch.tensor(action_set.rows).float()[allowed.argmax(dim=1)], values

    def _by_policy(self, features: Tensor, legal: Tensor | None) -> tuple[Tensor, Tensor]:
        layout, outputs = self._view.actions, self.network.policy_head(features)
        drawn = outputs if self._policy.greedy else self._with_noise(outputs)
        logits = drawn[:, : layout.choices]
        logits = logits if legal is None else logits.masked_fill(~legal, -torch.inf)
        spans = zip(layout.offsets.tolist(), layout.sizes.tolist(), strict=True)
        columns = [
            logits[:, first : first + size].argmax(dim=1, keepdim=True).float()
            for first, size in spans
        ]
        if len(layout.low):
            columns.append(self._within_bounds(drawn[:, layout.choices :]))
        return torch.cat(columns, dim=1), outputs

    def _by_squashing(self, features: Tensor, legal: Tensor | None) -> tuple[Tensor, Tensor]:
        outputs, layout = self.network.head(features), self._view.actions
        means = outputs[:, : layout.width]
        squashed = sample(outputs, None if self._policy.greedy else torch.randn_like(means))
        return self._within_bounds(squashed), means

    def _within_bounds(self, unscaled: Tensor) -> Tensor:
        layout = self._view.actions
        bounds = (*layout.centre_and_radius, layout.low, layout.high)
        centre, radius, low, high = (torch.tensor(x, dtype=torch.float32) for x in bounds)
        return (centre + radius * unscaled).maximum(low).minimum(high)

    def _with_noise(self, outputs: Tensor) -> Tensor:
        """The largest logit with Gumbel noise is a sample of the softmax. The means that follow
        the logits get normal noise."""
        choices, temperature = self._view.actions.choices, self._policy.temperature
        noise = []
        if choices:
            noise.append(-temperature * (-_uniform(outputs[:, :choices]).log()).log())
        if choices < outputs.shape[1]:
            deviation = self.network.distribution.log_deviation.exp() * temperature**0.5
            noise.append(deviation * torch.randn_like(outputs[:, choices:]))
        return outputs + torch.cat(noise, dim=1)

    def _press(self, row: Tensor) -> Tensor:
        """In the shape of the action space, or if that is nested, as a flat row."""
        layout, space = self._spec.actions, self._spec.action_space
        if self._view.presses is not None:
            row = torch.tensor(self._view.presses)[row[:, 0].long()]
        row = row + torch.tensor(layout.origin)
        row = row if len(layout.low) else row.long()
        return row if space.shape is None else row.reshape(-1, *space.shape)


def _scale(stage: Any, values: Tensor) -> Tensor:
    """The network's first stage, without what would fix the size of the batch."""
    if isinstance(stage, OneHot):
        places = (values.long() + stage.offsets)[..., None]
        return (places == torch.arange(stage.shape[0])).float().sum(dim=1)
    if isinstance(stage, FrameDiff):
        return stage.on_any_device(stage.oldest_first(values))
    scaled: Tensor = stage(values if isinstance(stage, BoardPlanes) else values.clone())
    return scaled


def onnx_model(policy: Any, file: AgentFile) -> bytes:
    try:
        import onnxscript  # noqa: F401
    except ImportError as error:
        raise missing_extra("--format onnx", "onnx") from error
    player, spec = _ExportedPolicy(policy, file).eval().requires_grad_(False), file.spec
    # An example batch of one would be taken for a fixed size.
    extras = {
        "memory": torch.zeros(2, player.memory_size),
        "legal": torch.ones(2, spec.actions.choices, dtype=torch.bool),
        "reward": torch.zeros(2),
    }
    inputs = {
        name: torch.from_numpy(np.zeros((2, *(p.shape or ())), p.dtype))
        for name, p in spec.parts.items()
    }
    if clash := set(inputs) & {*player.extra_names, "action", "next_memory", "ratings"}:
        raise BadInputError(
            f"The observation has a part named {min(clash)}, as the model has. Rename it."
        )
    inputs |= {name: extras[name] for name in player.extra_names}
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            player,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["action", "next_memory", "ratings"],
            dynamic_shapes=(tuple({0: "batch"} for _ in inputs),),
            verbose=False,
        )
    assert program is not None
    for node in program.model.graph:  # these hold the paths of our source files
        node.metadata_props.clear()
    program.model.metadata_props.update(game=spec.name, rules=json.dumps(as_values(file.rules)))
    return bytes(program.model_proto.SerializeToString())
