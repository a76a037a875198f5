"""A torso turns prepared observations into features, with or without memory."""

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from playfield.core.errors import BadInputError
from playfield.nets.cnn import CNN
from playfield.nets.cpu.matmul import Linear
from playfield.nets.precision import MixedPrecisionModule
from playfield.nets.sets import SetEncoder
from playfield.nets.settings import TorsoSettings
from playfield.nets.tuples import TupleTable

Shapes = dict[str, tuple[int, ...]]
OwnNetwork = nn.Module | Callable[[Any], nn.Module]
"""The user's module, or a function from the shape (or dict of shapes) of its input to one."""


def _unwrap(by_part: dict[str, Any]) -> Any:
    return by_part if len(by_part) > 1 else next(iter(by_part.values()))


def _reader(
    shape: tuple[int, ...], settings: TorsoSettings
) -> CNN | TupleTable | SetEncoder | nn.Identity:
    if len(shape) == 3 and settings.network == "tuples":
        return TupleTable(shape, *settings.filters)
    if len(shape) == 3:
        return CNN(shape, settings)
    return SetEncoder(shape) if len(shape) == 2 else nn.Identity()


class DefaultEncoder(MixedPrecisionModule):
    """Convolutions for each picture, then dense layers over all the parts together."""

    def __init__(self, shapes: Shapes, settings: TorsoSettings) -> None:
        super().__init__()
        readers = [_reader(shape, settings) for shape in shapes.values()]
        images = [reader for reader in readers if isinstance(reader, CNN | TupleTable)]
        self.size = sum(reader.size for reader in readers if not isinstance(reader, nn.Identity))
        self.size += sum(shape[0] for shape in shapes.values() if len(shape) == 1)
        layers: list[nn.Module] = []
        for width in settings.widths(convolved=bool(images)):
            layers.append(Linear(self.size, width))
            layers.append(nn.LayerNorm(width) if settings.layer_norm else nn.Identity())
            layers.append(nn.ReLU() if settings.activation == "relu" else nn.Tanh())
            self.size = width
        self.readers, self.dense = nn.ModuleList(readers), nn.Sequential(*layers)
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Conv2d):
                initialise(layer, 2**0.5)
            if isinstance(layer, nn.Conv2d):
                layer.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        if settings.layer_norm and not images:
            # With no bias, layer norm would hide how large a few numbers are, and a game with one
            # state would leave every ReLU shut.
            first: Any = layers[0]
            nn.init.normal_(first.bias, std=(2 / first.out_features) ** 0.5)

    def forward(self, parts: dict[str, Tensor]) -> Any:
        if self.precision == torch.float32:
            return self._features(parts)
        with torch.autocast("cpu", self.precision):
            return self._features(parts).float()

    def _features(self, parts: dict[str, Tensor]) -> Any:
        read = [reader(part) for reader, part in zip(self.readers, parts.values(), strict=True)]
        return self.dense(read[0] if len(read) == 1 else torch.cat(read, dim=1))


class CustomEncoder(nn.Module):
    def __init__(self, shapes: Shapes, network: OwnNetwork) -> None:
        super().__init__()
        try:
            is_module = isinstance(network, nn.Module)
            module: Any = copy.deepcopy(network) if is_module else network(_unwrap(shapes))
            # Dropout and batch statistics would make learning disagree with acting.
            self.module = module.eval()
            _, self.size = self(
                {name: torch.zeros(2, *shape) for name, shape in shapes.items()}
            ).shape
        except Exception as error:
            raise BadInputError(
                f"Your network failed on a batch of inputs of shape {_unwrap(shapes)}: {error!r}. "
                "Give an nn.Module that maps such a batch to [batch, features], or a function "
                "from that shape to one."
            ) from error

    def forward(self, parts: dict[str, Tensor]) -> Any:
        return self.module(_unwrap({name: part.contiguous() for name, part in parts.items()}))


class Torso(nn.Module):
    def __init__(self, shapes: Shapes, settings: TorsoSettings, own: OwnNetwork | None) -> None:
        super().__init__()
        self.body = DefaultEncoder(shapes, settings) if own is None else CustomEncoder(shapes, own)
        recurrent = settings.memory == "lstm"
        self.lstm = nn.LSTMCell(self.body.size, settings.memory_size) if recurrent else None
        self.memory_size = 2 * settings.memory_size * recurrent
        # The heads see the present beside the memory, so a game that needs none loses nothing.
        self.size = self.body.size + settings.memory_size * recurrent

    def forward(
        self, parts: dict[str, Tensor], memory: Tensor, fresh: Tensor
    ) -> tuple[Tensor, Tensor]:
        """For T steps of n rows: parts [T * n, ...], memory [n, memory_size] before the first step,
        and fresh [T, n]. Gives features [T * n, size] and the memory after the last step."""
        features = self.body(parts)
        if self.lstm is None:
            return features, memory
        recalled = []
        for now, keep in zip(features.unflatten(0, fresh.shape), ~fresh[..., None], strict=True):
            state = self.lstm(now, (memory * keep).chunk(2, dim=1))
            memory = torch.cat(state, dim=1)
            recalled.append(state[0])
        return torch.cat([features, torch.cat(recalled)], dim=1), memory


def initialise(layer: nn.Linear | nn.Conv2d, gain: float) -> None:
    """Biases start at zero: beside a mostly blank picture, any other value drowns the signal."""
    if not layer.weight.is_meta:
        nn.init.orthogonal_(layer.weight, gain)
        assert layer.bias is not None
        nn.init.zeros_(layer.bias)
