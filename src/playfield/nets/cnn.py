"""The named networks that read pictures."""

import math

import torch
from torch import Tensor, nn

from playfield.core.errors import BadInputError
from playfield.nets.cpu.conv import features_of
from playfield.nets.cpu.delta_conv import DeltaConvolutions, background_of
from playfield.nets.cpu.frame_diff import Pixels
from playfield.nets.cpu.llvm_gemm import LANES
from playfield.nets.cpu.pooling import Cosines
from playfield.nets.padding import covered_side
from playfield.nets.settings import TorsoSettings

# The size and stride of each convolution.
_KERNELS = {"small": ((4, 2), (4, 2)), "nature": ((8, 4), (4, 2), (3, 1))}


def _kernels(settings: TorsoSettings) -> tuple[tuple[int, int], ...]:
    """Of a network that is a plain stack of unpadded convolutions."""
    if settings.network == "grid":
        return ((3, 1),) * len(settings.filters)
    return _KERNELS.get(settings.network, ())


def grid_margin(settings: TorsoSettings) -> int:
    """The cells of padding around a grid, so that each of its own is the centre of a feature."""
    return len(_kernels(settings)) if settings.network == "grid" else 0


def reads_pixels(settings: TorsoSettings) -> bool:
    """Whether its convolutions can run as compiled layers."""
    return bool(_kernels(settings)) and not any(wide % LANES for wide in settings.filters)


def padded_shape(shape: tuple[int, ...], settings: TorsoSettings) -> tuple[int, ...]:
    """Of the pictures [C, H, W] that the convolutions take."""
    kernels = _kernels(settings) if settings.pad else ()
    return shape[0], *(covered_side(side, kernels) for side in shape[1:])


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, 3, padding=1),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x.add(self.layers(x))


class FoldedConv2d(nn.Conv2d):
    """The same sums as a strided convolution, with a backward pass nearly twice as quick on a CPU.

    With channels last, neighbouring columns can be read as extra channels without a copy, and
    the convolution then needs no stride across.
    """

    def forward(self, images: Tensor) -> Tensor:
        stride = self.stride[1]
        if stride == 1 or not images.requires_grad or images.shape[3] % stride:
            return super().forward(images)

        def fold(x: Tensor) -> Tensor:
            return (
                x.permute(0, 2, 3, 1)
                .reshape(len(x), x.shape[2], -1, stride * x.shape[1])
                .permute(0, 3, 1, 2)
            )

        return nn.functional.conv2d(fold(images), fold(self.weight), self.bias, (stride, 1))


class DCTPool(nn.Module):
    """Each channel's map as its slowest cosines, the slowest loudest.

    The next layer shrinks, and what it learns at one place carries over to those nearby. Unlike
    pooling, it still tells neighbouring places apart.
    """

    def __init__(self, sides: list[int], count: int) -> None:
        super().__init__()
        shape = math.prod(min(count, side) for side in sides), math.prod(sides)
        self.basis = nn.Buffer(torch.empty(shape), persistent=False)
        if self.basis.is_meta:  # where any arithmetic makes torch import its compiler, for seconds
            return
        cosines, squares = [], []
        for side in sides:
            order = torch.arange(min(count, side))
            waves = torch.cos(torch.pi / side * order[:, None] * (torch.arange(side) + 0.5))
            cosines.append(nn.functional.normalize(waves, dim=1))
            squares.append(order.square())
        loudness = 2 * (1 + (squares[0][:, None] + squares[1]).flatten() / 4).rsqrt()
        self.basis.copy_(loudness[:, None] * torch.kron(*cosines))
        self.cosines = cosines[0], loudness.view(len(cosines[0]), -1, 1) * cosines[1]
        """The basis as two factors, for compiled code."""

    def forward(self, features: Tensor) -> Tensor:
        """From [n, H * W * C] to [n, waves * C]."""
        return (self.basis @ torch.unflatten(features, 1, (self.basis.shape[1], -1))).flatten(1)


class CNN(nn.Module):
    """From pictures [n, C, H, W] to [n, size] features."""

    def __init__(self, shape: tuple[int, ...], settings: TorsoSettings) -> None:
        super().__init__()
        name = settings.network
        channels, *sides = shape
        layers: list[nn.Module] = []
        for stage, wide in enumerate(settings.filters):
            if name == "impala":
                layers += [nn.Conv2d(channels, wide, 3, padding=1), nn.MaxPool2d(3, 2, padding=1)]
                layers += [_Residual(wide), _Residual(wide)]
                sides = [(side + 1) // 2 for side in sides]
            elif name == "board":  # the patterns around each cell, then a few words about it
                size = 1 if stage else 7
                layers += [
                    nn.Conv2d(channels, wide, size, padding=size // 2),
                    nn.ReLU(inplace=True),
                ]
            else:
                size, stride = _kernels(settings)[stage]
                layers += [FoldedConv2d(channels, wide, size, stride), nn.ReLU(inplace=True)]
                sides = [(side - size) // stride + 1 for side in sides]
            channels = wide
        if min(sides) < 1:
            raise BadInputError(
                f"A picture {shape[2]} wide and {shape[1]} high is too small for the {name} "
                "network. Raise --game.width and --game.height, or use --game.flatten true."
            )
        self.layers = nn.Sequential(*layers, *([nn.ReLU()] if name == "impala" else []))
        self.waves = DCTPool(sides, settings.waves) if settings.waves else None
        self.size = channels * (len(self.waves.basis) if self.waves else sides[0] * sides[1])

    @property
    def cosines(self) -> Cosines | None:
        return self.waves.cosines if self.waves else None

    @property
    def convolutions(self) -> list[nn.Conv2d]:
        return [layer for layer in self.layers if isinstance(layer, nn.Conv2d)]

    def delta_convolutions(self, pixels: Pixels) -> DeltaConvolutions | None:
        """For pictures like these, if that would be quicker."""
        if (background := background_of(pixels.frames, layers := self.convolutions)) is None:
            return None
        return DeltaConvolutions(pixels._replace(frames=background[None]), layers, self.cosines)

    def forward(self, images: Tensor | Pixels) -> Tensor:
        if isinstance(images, Pixels):
            if delta := self.delta_convolutions(images):
                return delta.features(images.frames)
            return features_of(images, self.convolutions, self.cosines)
        # No copy, as channels are last in memory.
        features: Tensor = self.layers(images).permute(0, 2, 3, 1).flatten(1)
        return self.waves.forward(features) if self.waves else features
