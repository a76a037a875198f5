"""The network that evolution works on: one flat vector of weights, run for many members at once."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.lib.stride_tricks import sliding_window_view

from playfield.core.game import Arrays
from playfield.games.transforms.view import View
from playfield.nets.padding import covered_side
from playfield.nets.settings import FlatNetworkSettings

_KERNELS = ((8, 4), (4, 2))
_TWO_LAYERS = 20  # the shortest side that has room for both
_VARIANCE_FLOOR = np.float32(1e-3)
_CLIP = 10
_LAST_GAIN = 0.1


@dataclass(frozen=True)
class _Layer:
    inputs: int
    outputs: int
    start: int
    """In the flat vector, which has its matrix, then its shift, then its scale less one."""
    part: str = ""
    """The picture that it convolves, with the size and stride in `kernel`."""
    kernel: tuple[int, int] = (0, 0)


class FlatNetwork:
    """The shape of the network, and how it reads observations. It holds no weights."""

    def __init__(self, view: View, settings: FlatNetworkSettings, reference: Arrays) -> None:
        """`reference` is what the view gave in random play."""
        self.view, self.settings, self.reference = view, settings, reference
        self.layers: list[_Layer] = []
        self.size = features = 0
        for name, part in view.parts.items():
            shape = self._floats(name, reference[name][:1]).shape[1:]
            features += self._convolutions(name, *shape) if len(part.shape or ()) == 3 else shape[0]
        for width in (*settings.hidden, view.actions.choices + len(view.actions.low)):
            self._add(features, features := width)
        self._scaling = {name: self._usual(name) for name in view.parts}

    def _add(self, inputs: int, outputs: int, *convolving: Any) -> None:
        self.layers.append(_Layer(inputs, outputs, self.size, *convolving))
        self.size += (inputs + 1 + self.settings.virtual_batch_norm) * outputs

    def _convolutions(self, name: str, height: int, width: int, channels: int) -> int:
        for wide, (size, stride) in zip(self.settings.channels, _KERNELS, strict=False):
            if min(height, width) >= size:
                self._add(size * size * channels, channels := wide, name, (size, stride))
                height, width = ((side - size) // stride + 1 for side in (height, width))
        return height * width * channels

    def _floats(self, name: str, values: np.ndarray) -> np.ndarray:
        """Pictures get their channels last."""
        if isinstance(part := self.view.parts[name], spaces.MultiDiscrete):
            flags = np.zeros((len(values), part.nvec.sum()), np.float32)
            np.put_along_axis(flags, values + (np.cumsum(part.nvec) - part.nvec), 1, axis=1)
            return flags
        if values.ndim == 4:
            values = self._padded(values) if self.settings.pad else values
            return values.transpose(0, 2, 3, 1).astype(np.float32, order="C") / 255
        return values

    def _padded(self, images: np.ndarray) -> np.ndarray:
        sides, kernels = images.shape[2:], _KERNELS[: len(self.settings.channels)]
        kernels = kernels[:1] if covered_side(min(sides), kernels[:1]) < _TWO_LAYERS else kernels
        spare = [(0, covered_side(side, kernels) - side) for side in sides]
        return np.pad(images, [(0, 0), (0, 0), *spare]) if np.any(spare) else images

    def _usual(self, name: str) -> tuple[np.ndarray, np.ndarray] | None:
        if not self.view.settings.normalise or isinstance(
            self.view.parts[name], spaces.MultiDiscrete
        ):
            return None
        values = self._floats(name, self.reference[name])
        exact = self.view.readings.get(name) in ("numbers", "heatmap", "entities")
        origin = values[0] * exact  # so that what never changes has no variance at all
        variance = (values - origin).var(axis=0)
        variance = variance if values.ndim == 2 else variance.mean()
        variance = np.where(variance > (0 if exact else 1e-10), variance, np.float32(1))
        return origin + (values - origin).mean(axis=0), 1 / np.sqrt(variance)

    def read(self, seen: Arrays) -> Arrays:
        parts = {name: self._floats(name, values) for name, values in seen.items()}
        for name, usual in self._scaling.items():
            if usual:
                parts[name] = ((parts[name] - usual[0]) * usual[1]).clip(-_CLIP, _CLIP)
        return {name: part.astype(np.float32, copy=False) for name, part in parts.items()}

    def first_weights(self, noise: np.ndarray) -> np.ndarray:
        """From standard normal numbers. Each unit starts with weights of about unit length."""
        weights = np.zeros(self.size, np.float32)
        for layer in self.layers:
            matrix = slice(layer.start, layer.start + layer.inputs * layer.outputs)
            gain = _LAST_GAIN if layer is self.layers[-1] else 1
            weights[matrix] = noise[matrix] * (gain / math.sqrt(layer.inputs))
        return weights

    def choose(self, outputs: np.ndarray, legal: np.ndarray | None) -> np.ndarray:
        """The best legal option of each choice, and each value squashed into its bounds."""
        layout = self.view.actions
        actions = np.empty((len(outputs), layout.width), layout.dtype)
        ratings = (
            outputs if legal is None else np.where(legal, outputs[:, : layout.choices], -np.inf)
        )
        for i, (first, size) in enumerate(zip(layout.offsets, layout.sizes, strict=True)):
            actions[:, i] = ratings[:, first : first + size].argmax(axis=1)
        if len(layout.low):
            low, high = layout.usual_range()
            share = 0.5 + 0.5 * np.tanh(outputs[:, layout.choices :])
            actions[:, len(layout.sizes) :] = (low + share * (high - low)).clip(low, high)
        return actions


class BatchedForward:
    """Member i's weights drive row i. A single member drives any number of rows."""

    def __init__(self, network: FlatNetwork, weights: np.ndarray) -> None:
        """`weights` is [members, size]."""
        self._network, self._tensors = network, list[list[np.ndarray]]()
        for layer in network.layers:
            rows = layer.inputs + 1 + network.settings.virtual_batch_norm
            block = weights[:, layer.start : layer.start + rows * layer.outputs]
            block = block.reshape(len(weights), rows, layer.outputs)
            self._tensors.append(
                [block[:, : layer.inputs].copy(), block[:, layer.inputs, None].copy()]
            )
            if network.settings.virtual_batch_norm:
                self._tensors[-1].append(1 + block[:, -1:])
        if network.settings.virtual_batch_norm:
            reference = network.read(network.reference)
            self._forward({name: part[None] for name, part in reference.items()}, calibrate=True)

    def keep(self, members: np.ndarray) -> None:
        self._tensors = [[tensor[members] for tensor in layer] for layer in self._tensors]

    def outputs(self, seen: Arrays) -> np.ndarray:
        parts = {name: part[:, None] for name, part in self._network.read(seen).items()}
        return self._forward(parts)[:, 0]

    def _forward(self, parts: Arrays, calibrate: bool = False) -> np.ndarray:
        """Each part is [members, batch, ...]."""
        parts, dense = dict(parts), None
        for layer, tensors in zip(self._network.layers, self._tensors, strict=True):
            if layer.part:
                size, stride = layer.kernel
                windows = sliding_window_view(parts[layer.part], (size, size), axis=(2, 3))
                patches = windows[:, :, ::stride, ::stride].transpose(0, 1, 2, 3, 5, 6, 4)
                found = _apply(patches.reshape(len(patches), -1, layer.inputs), tensors, calibrate)
                parts[layer.part] = np.maximum(found, 0).reshape(
                    len(found), *patches.shape[1:4], -1
                )
                continue
            if dense is None:
                rows = max(map(len, parts.values()))
                flat = [part.reshape(*part.shape[:2], -1) for part in parts.values()]
                dense = (
                    flat[0]
                    if len(flat) == 1
                    else np.concatenate(
                        [np.broadcast_to(part, (rows, *part.shape[1:])) for part in flat], axis=2
                    )
                )
            is_last = layer is self._network.layers[-1]
            dense = _apply(dense, tensors, calibrate and not is_last)
            dense = dense if is_last else np.maximum(dense, 0, out=dense)
        assert dense is not None
        return dense


def _apply(inputs: np.ndarray, tensors: list[np.ndarray], calibrate: bool) -> np.ndarray:
    """Calibrating folds the batch's statistics into the layer, once and for all."""
    sums: np.ndarray = inputs @ tensors[0]
    if calibrate:
        gain = tensors[2] / np.sqrt(sums.var(axis=1, keepdims=True) + _VARIANCE_FLOOR)
        tensors[:] = tensors[0] * gain, tensors[1] - gain * sums.mean(axis=1, keepdims=True)
        sums *= gain
    sums += tensors[1]
    return sums
