"""A network's first stage: from what the view gives to well-scaled floats.

Observations stay uint8 until here, and the running statistics are buffers of the network, so
they are saved with it and change only when a learner calls `observe`.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.games.settings import ViewSettings
from playfield.games.transforms.readings import GRIDS, code_range, grid_axes
from playfield.games.transforms.view import View
from playfield.nets.cnn import grid_margin, padded_shape
from playfield.nets.cpu import frame_diff
from playfield.nets.cpu.planes import spread_planes
from playfield.nets.precision import MixedPrecisionModule
from playfield.nets.settings import TorsoSettings

CLIP_DEVIATIONS = 10.0
_SLOWEST_PIXEL_RATE = 0.01
_ROUNDED_VARIANCE = 1e-8
Shape = tuple[int, ...]


class InputStage(MixedPrecisionModule):
    shape: tuple[int, ...]
    """Of one output."""

    def observe(self, values: np.ndarray) -> None:
        """Update the running statistics from [T, N, ...] values."""

    def padded(self, planes: Tensor) -> Tensor:
        """[n, C, H, W], with zeros below and to the right up to `shape`."""
        down, across = self.shape[1] - planes.shape[2], self.shape[2] - planes.shape[3]
        return nn.functional.pad(planes, (0, across, 0, down)) if down or across else planes


class OneHot(InputStage):
    def __init__(self, sizes: np.ndarray) -> None:
        super().__init__()
        self.shape = (int(sizes.sum()),)
        self.offsets = nn.Buffer(torch.tensor(np.cumsum(sizes) - sizes), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        blank = torch.zeros(len(values), *self.shape, device=values.device)
        return blank.scatter_(1, values + self.offsets, 1.0)


class RunningNorm(InputStage):
    """Standardised by running statistics, in the precision that the view gives."""

    def __init__(self, part: Space[Any], normalise: bool, rounded: bool = False) -> None:
        super().__init__()
        self.shape, self._normalise, self._rounded = part.shape or (), normalise, rounded
        dtype = torch.float64 if part.dtype == np.float64 else torch.float32
        self.mean = nn.Buffer(torch.zeros(self.shape, dtype=dtype))
        self.variance = nn.Buffer(torch.ones(self.shape, dtype=dtype))
        self.count = nn.Buffer(torch.zeros((), dtype=torch.int64))

    @property
    def scale(self) -> Tensor:
        if self._rounded:
            return torch.rsqrt(self.variance + _ROUNDED_VARIANCE)
        # The floor is the mean's own rounding error, so any real difference counts, however small.
        precision = torch.finfo(self.mean.dtype)
        return torch.rsqrt(self.variance + (precision.eps * self.mean).square() + precision.tiny)

    def forward(self, values: Tensor) -> Tensor:
        if not self._normalise:
            return values.float()
        standard = (values - self.mean) * self.scale
        return standard.clamp_(-CLIP_DEVIATIONS, CLIP_DEVIATIONS).float()

    def observe(self, values: np.ndarray) -> None:
        batch = torch.from_numpy(values).flatten(0, 1).to(self.mean)
        if not self.count and not self._rounded:  # or the blank statistics would leave an error
            self.mean.copy_(batch[0])
        self.count.add_(len(batch))
        share = len(batch) / int(self.count)
        # Sums of differences from the mean, as those of large numbers would round small ones away.
        batch = batch - self.mean
        shift = batch.mean(dim=0)
        self.mean.add_(shift, alpha=share)
        self.variance.lerp_((batch - shift).square().mean(dim=0) + (1 - share) * shift**2, share)


class ScaledImage(InputStage):
    """(pixel / 255 - mean) * gain."""

    def __init__(self, shape: tuple[int, ...], mean: np.ndarray, gain: float) -> None:
        super().__init__()
        self.shape, self._scale = shape, gain / 255
        offset = torch.tensor(np.resize(mean * gain, shape[0]), dtype=torch.float32)
        self.offset = nn.Buffer(offset[:, None, None], persistent=False)
        self._levels = np.resize(mean * 255, shape[0]).astype(np.float32)

    @cached_property
    def _mean(self) -> np.ndarray:
        return np.broadcast_to(self._levels[:, None, None], self.shape).copy()

    def pixels(self, images: Tensor) -> frame_diff.Pixels:
        return frame_diff.Pixels(self.padded(images).contiguous().numpy(), self._mean, self._scale)

    def forward(self, images: Tensor) -> Tensor:
        floats = (
            self.padded(images).contiguous(memory_format=torch.channels_last).to(self.precision)
        )
        return floats.mul_(self._scale).sub_(self.offset)


class FrameDiff(InputStage):
    """The differences between frames, and the newest frame less its running mean.

    So whatever moves stands out, in any game, and the background is near zero.
    """

    def __init__(self, shape: tuple[int, ...], settings: ViewSettings) -> None:
        super().__init__()
        self.shape, self._newest_first = shape, bool(settings.history)
        self._colours = shape[0] // settings.frames
        self.mean = nn.Buffer(torch.zeros(self._colours, *shape[1:]))
        self.count = nn.Buffer(torch.zeros((), dtype=torch.int64))

    def oldest_first(self, images: Tensor) -> Tensor:
        images = self.padded(images)
        if not self._newest_first:
            return images
        return torch.unflatten(images, 1, (-1, self._colours)).flip(1).flatten(1, 2)

    def pixels(self, images: Tensor) -> frame_diff.Pixels:
        frames = self.oldest_first(images).contiguous().numpy()
        return frame_diff.Pixels(frames, self.mean.numpy(), frame_diff.NEWEST_SCALE)

    def forward(self, images: Tensor) -> Tensor:
        if images.device.type != "cpu":
            return self.on_any_device(self.oldest_first(images))
        return frame_diff.on_cpu(self.pixels(images), self.precision)

    def on_any_device(self, images: Tensor) -> Tensor:
        frames, colours = images.float(), self._colours
        differences = (frames[:, colours:] - frames[:, :-colours]) * frame_diff.DIFFERENCE_SCALE
        newest = (frames[:, -colours:] - self.mean) * frame_diff.NEWEST_SCALE
        return torch.cat([differences, newest], dim=1)

    def observe(self, values: np.ndarray) -> None:
        newest = self.oldest_first(torch.from_numpy(values[-1]))[:, -self._colours :]
        self.count.add_(1)
        rate = max(1 / int(self.count), _SLOWEST_PIXEL_RATE)
        self.mean.lerp_(newest.to(self.mean.device).float().mean(dim=0), rate)


class BoardPlanes(InputStage):
    """A grid, which the view gave as a list of numbers, with its planes first."""

    def __init__(self, view: View, name: str, network: TorsoSettings | None) -> None:
        super().__init__()
        source, settings, reading = view.sources[name], view.settings, view.readings[name]
        self._source, (self._count,) = source.shape or (), view.parts[name].shape or (0,)
        self._axes = grid_axes(self._source, settings.layout)
        *planes, height, width = (self._source[axis] for axis in self._axes)
        standardised = reading == "heatmap"
        self.numbers = RunningNorm(view.parts[name], settings.normalise) if standardised else None
        low, count = code_range(source) if reading == "codes" else (0, 1)
        codes = torch.arange(low, low + count, device="cpu")[:, None, None]
        self.codes = nn.Buffer(codes, persistent=False) if reading == "codes" else None
        self._margin = margin = grid_margin(network) if network else 0
        # Beyond the edge no code is set, but other planes need one more to tell it from empty.
        self._marks_inside = margin > 0 and reading != "codes"
        depth = settings.frames * math.prod(planes) * count + self._marks_inside
        self.shape = _padded_shape((depth, height + 2 * margin, width + 2 * margin), network)

    def _laid_out(self, values: Tensor) -> Tensor:
        grids = torch.unflatten(values, 1, (-1, *self._source))
        return grids.permute(0, 1, *(axis + 2 for axis in self._axes)).flatten(1, -3)

    def _framed(self, planes: Tensor) -> Tensor:
        if self._marks_inside:
            planes = torch.cat([planes, torch.ones_like(planes[:, :1])], dim=1)
        return self.padded(
            nn.functional.pad(planes, (self._margin,) * 4) if self._margin else planes
        )

    def forward(self, values: Tensor) -> Tensor:
        planes = self._laid_out(self.numbers.forward(values) if self.numbers else values)
        if self.codes is not None:
            planes = (planes[:, :, None] == self.codes).flatten(1, 2)
        return self._framed(planes.float()).contiguous(memory_format=torch.channels_last)

    @cached_property
    def _cells(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Where each value goes (for a code, in its first plane), blank planes, and zeros."""
        numbered = self._laid_out(torch.arange(2, self._count + 2)[None])
        if self.codes is not None:
            numbered = (numbered[:, :, None] * (self.codes == self.codes[0])).flatten(1, 2)
        cells = self._framed(numbered).flatten().numpy()
        places = np.argsort(cells, kind="stable")[-self._count :]
        return places, (cells == 1).astype(np.float32), np.zeros(self.shape, np.float32)

    def pixels(self, values: Tensor) -> frame_diff.Pixels:
        values = self.numbers.forward(values) if self.numbers else values
        (places, blank, mean), codes = self._cells, np.zeros(0, np.int64)
        codes = codes if self.codes is None else self.codes.flatten().numpy()
        planes = spread_planes(values.contiguous().numpy(), places, blank, codes, mean[0].size)
        return frame_diff.Pixels(planes.reshape(-1, *self.shape), mean, 1.0)

    def observe(self, values: np.ndarray) -> None:
        if self.numbers:
            self.numbers.observe(values)


class EntityTable(InputStage):
    """[rows, 2 * columns]: each value by its own statistics, then by those of its column, which
    make the rows comparable. The first row, often the player's own, is left out of the latter."""

    def __init__(self, view: View, name: str) -> None:
        super().__init__()
        rows, columns = view.sources[name].shape or ()
        self._source, self._normalise = (
            (view.settings.frames, rows, columns),
            view.settings.normalise,
        )
        self.numbers = RunningNorm(view.parts[name], self._normalise)
        self.shape = (rows, 2 * view.settings.frames * columns)

    def _table(self, values: Tensor) -> Tensor:
        return torch.unflatten(values, -1, self._source).transpose(-3, -2).flatten(-2)

    def forward(self, values: Tensor) -> Tensor:
        by_cell = by_column = self._table(self.numbers.forward(values))
        if self._normalise:
            means, scales = self._table(self.numbers.mean)[1:], self._table(self.numbers.scale)[1:]
            mean = means.mean(dim=0)
            scale = (scales**-2 + (means - mean).square()).mean(dim=0).rsqrt()
            others = ((self._table(values)[:, 1:] - mean) * scale).clamp(
                -CLIP_DEVIATIONS, CLIP_DEVIATIONS
            )
            by_column = torch.cat([by_cell[:, :1], others.float()], dim=1)
        return torch.cat([by_cell, by_column], dim=2)

    def observe(self, values: np.ndarray) -> None:
        self.numbers.observe(values)


def _padded_shape(shape: Shape, network: TorsoSettings | None) -> Shape:
    return padded_shape(shape, network) if network else shape


def input_for(view: View, name: str, network: TorsoSettings | None) -> InputStage:
    part, settings, reading = view.parts[name], view.settings, view.readings.get(name, "rounded")
    if isinstance(part, spaces.MultiDiscrete):
        return OneHot(part.nvec)
    if reading in GRIDS:
        return BoardPlanes(view, name, network)
    if reading == "entities":
        return EntityTable(view, name)
    if len(part.shape or ()) == 1:
        return RunningNorm(part, settings.normalise, rounded=reading != "numbers")
    shape = _padded_shape(part.shape or (), network)
    if settings.pixels == "motion":
        return FrameDiff(shape, settings)
    if settings.pixels == "unit":
        return ScaledImage(shape, np.zeros(1), 1)
    if shape[0] // settings.frames % len(settings.pixel_mean):
        raise BadInputError("The picture is not RGB, so --game.pixel-mean takes one number.")
    return ScaledImage(shape, np.array(settings.pixel_mean), 2)


class Preprocessor(nn.ModuleList):
    """The first stage for every part that a view gives."""

    keeps_bytes = False
    """Whether pictures are left as Pixels, for compiled layers."""

    def __init__(self, view: View, network: TorsoSettings | None) -> None:
        """`network` is None for the user's own."""
        stages = {name: input_for(view, name, network) for name in view.parts}
        super().__init__(stages.values())
        self._stages = stages
        self.shapes = {name: stage.shape for name, stage in stages.items()}

    def forward(self, obs: dict[str, Tensor]) -> dict[str, Any]:
        return {
            name: stage.pixels(obs[name])
            if self.keeps_bytes and isinstance(stage, ScaledImage | FrameDiff | BoardPlanes)
            else stage.forward(obs[name])
            for name, stage in self._stages.items()
        }

    def observe(self, obs: Arrays) -> None:
        """Update the running statistics from [T, N, ...] observations."""
        for name, stage in self._stages.items():
            stage.observe(obs[name])
