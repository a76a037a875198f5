"""A network's first stage: from what the view gives to well-scaled floats.

Observations stay uint8 until here, and the running statistics are buffers of the network, so
they are saved with it and change only when a learner calls `observe`.
"""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from playfield.agents import motion
from playfield.agents.precision import Reducible
from playfield.core.errors import BadInputError
from playfield.core.game import Arrays
from playfield.games.settings import ViewSettings
from playfield.games.transforms.lenses import NumberLens
from playfield.games.transforms.view import View

CLIP_DEVIATIONS = 10.0
_SLOWEST_PIXEL_RATE = 0.01


class Input(Reducible):
    shape: tuple[int, ...]
    """Of one output."""

    def observe(self, values: np.ndarray) -> None:
        """Update the running statistics from [T, N, ...] values."""


class Categories(Input):
    def __init__(self, sizes: np.ndarray) -> None:
        super().__init__()
        self.shape = (int(sizes.sum()),)
        self.offsets = nn.Buffer(torch.tensor(np.cumsum(sizes) - sizes), persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        blank = torch.zeros(len(values), *self.shape, device=values.device)
        return blank.scatter_(1, values + self.offsets, 1.0)


class Numbers(Input):
    def __init__(self, count: int, normalise: bool) -> None:
        super().__init__()
        self.shape, self._normalise = (count,), normalise
        self.mean, self.variance = nn.Buffer(torch.zeros(count)), nn.Buffer(torch.ones(count))
        self.count = nn.Buffer(torch.zeros((), dtype=torch.int64))

    @property
    def scale(self) -> Tensor:
        return torch.rsqrt(self.variance + 1e-8)

    def forward(self, values: Tensor) -> Tensor:
        if not self._normalise:
            return values
        return ((values - self.mean) * self.scale).clamp_(-CLIP_DEVIATIONS, CLIP_DEVIATIONS)

    def observe(self, values: np.ndarray) -> None:
        batch = torch.from_numpy(values).flatten(0, 1).to(self.mean.device)
        self.count.add_(len(batch))
        share = len(batch) / int(self.count)
        centre = batch.mean(dim=0)
        shift = centre - self.mean
        self.mean.add_(shift, alpha=share)
        self.variance.lerp_((batch - centre).square().mean(dim=0) + (1 - share) * shift**2, share)


class ScaledPicture(Input):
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

    def pixels(self, pictures: Tensor) -> motion.Pixels:
        return motion.Pixels(pictures.contiguous().numpy(), self._mean, self._scale)

    def forward(self, pictures: Tensor) -> Tensor:
        floats = pictures.contiguous(memory_format=torch.channels_last).to(self.precision)
        return floats.mul_(self._scale).sub_(self.offset)


class Motion(Input):
    """The differences between frames, and the newest frame less its running mean.

    So whatever moves stands out, in any game, and the background is near zero.
    """

    def __init__(self, shape: tuple[int, ...], settings: ViewSettings) -> None:
        super().__init__()
        self.shape, self._newest_first = shape, bool(settings.history)
        self._colours = shape[0] // settings.frames
        self.mean = nn.Buffer(torch.zeros(self._colours, *shape[1:]))
        self.count = nn.Buffer(torch.zeros((), dtype=torch.int64))

    def oldest_first(self, pictures: Tensor) -> Tensor:
        if not self._newest_first:
            return pictures
        return torch.unflatten(pictures, 1, (-1, self._colours)).flip(1).flatten(1, 2)

    def pixels(self, pictures: Tensor) -> motion.Pixels:
        frames = self.oldest_first(pictures).contiguous().numpy()
        return motion.Pixels(frames, self.mean.numpy(), motion.NEWEST_SCALE)

    def forward(self, pictures: Tensor) -> Tensor:
        if pictures.device.type != "cpu":
            return self.on_any_device(self.oldest_first(pictures))
        return motion.on_cpu(self.pixels(pictures), self.precision)

    def on_any_device(self, pictures: Tensor) -> Tensor:
        frames, colours = pictures.float(), self._colours
        differences = (frames[:, colours:] - frames[:, :-colours]) * motion.DIFFERENCE_SCALE
        newest = (frames[:, -colours:] - self.mean) * motion.NEWEST_SCALE
        return torch.cat([differences, newest], dim=1)

    def observe(self, values: np.ndarray) -> None:
        newest = self.oldest_first(torch.from_numpy(values[-1]))[:, -self._colours :]
        self.count.add_(1)
        rate = max(1 / int(self.count), _SLOWEST_PIXEL_RATE)
        self.mean.lerp_(newest.to(self.mean.device).float().mean(dim=0), rate)


class Planes(Input):
    """A board that the view gave as numbers, with its planes first."""

    def __init__(self, source: tuple[int, ...], frames: int) -> None:
        super().__init__()
        self._source, self._planes_last = source, source[2] < source[0]
        planes, *sides = np.roll(source, self._planes_last).tolist()
        self.shape = (frames * planes, *sides)

    def forward(self, values: Tensor) -> Tensor:
        boards = torch.unflatten(values, 1, (-1, *self._source))
        planes = (boards.movedim(4, 2) if self._planes_last else boards).flatten(1, 2)
        return planes.contiguous(memory_format=torch.channels_last)


def input_for(part: Space[Any], settings: ViewSettings) -> Input:
    if isinstance(part, spaces.MultiDiscrete):
        return Categories(part.nvec)
    shape = part.shape or ()
    if len(shape) == 1:
        return Numbers(shape[0], settings.normalise)
    if settings.pixels == "motion":
        return Motion(shape, settings)
    if settings.pixels == "unit":
        return ScaledPicture(shape, np.zeros(1), 1)
    if shape[0] // settings.frames % len(settings.pixel_mean):
        raise BadInputError("The picture is not RGB, so --game.pixel-mean takes one number.")
    return ScaledPicture(shape, np.array(settings.pixel_mean), 2)


class Inputs(nn.ModuleList):
    """The first stage for every part that a view gives."""

    keeps_bytes = False
    """Whether pictures are left as Pixels, for compiled layers."""

    def __init__(self, view: View, boards: bool = False) -> None:
        stages = {name: input_for(part, view.settings) for name, part in view.parts.items()}
        for name, source in view.sources.items():
            if (
                boards
                and isinstance(view.lenses[name], NumberLens)
                and len(source.shape or ()) == 3
            ):
                stages[name] = Planes(source.shape or (), view.settings.frames)
        super().__init__(stages.values())
        self._stages = stages
        self.shapes = {name: stage.shape for name, stage in stages.items()}

    def forward(self, obs: dict[str, Tensor]) -> dict[str, Any]:
        return {
            name: stage.pixels(obs[name])
            if self.keeps_bytes and isinstance(stage, ScaledPicture | Motion)
            else stage.forward(obs[name])
            for name, stage in self._stages.items()
        }

    def observe(self, obs: Arrays) -> None:
        """Update the running statistics from [T, N, ...] observations."""
        for name, stage in self._stages.items():
            stage.observe(obs[name])
