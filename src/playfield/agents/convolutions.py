"""The named networks that read pictures."""

from torch import Tensor, nn

from playfield.agents.compiled_layers import features_of
from playfield.agents.motion import Pixels
from playfield.agents.products import LANES
from playfield.agents.settings import TowerSettings
from playfield.core.errors import BadInputError

CHANNELS = {"small": (16, 32), "nature": (32, 64, 64), "impala": (16, 32, 32), "board": (32, 8)}
HIDDEN = {"small": (256,), "nature": (512,), "impala": (256,), "board": (128, 128)}
# The size and stride of each convolution.
_KERNELS = {"small": ((4, 2), (4, 2)), "nature": ((8, 4), (4, 2), (3, 1))}


def reads_pixels(settings: TowerSettings) -> bool:
    """Whether its convolutions can run as compiled layers."""
    widths = settings.channels or CHANNELS[settings.network]
    return settings.network in _KERNELS and not any(wide % LANES for wide in widths)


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

    def forward(self, pictures: Tensor) -> Tensor:
        stride = self.stride[1]
        if not pictures.requires_grad or pictures.shape[3] % stride:
            return super().forward(pictures)

        def fold(x: Tensor) -> Tensor:
            return (
                x.permute(0, 2, 3, 1)
                .reshape(len(x), x.shape[2], -1, stride * x.shape[1])
                .permute(0, 3, 1, 2)
            )

        return nn.functional.conv2d(fold(pictures), fold(self.weight), self.bias, (stride, 1))


class Convolutions(nn.Module):
    """From pictures [n, C, H, W] to [n, size] features."""

    def __init__(self, shape: tuple[int, ...], settings: TowerSettings) -> None:
        super().__init__()
        name = settings.network
        channels, *sides = shape
        layers: list[nn.Module] = []
        for stage, wide in enumerate(settings.channels or CHANNELS[name]):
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
                size, stride = _KERNELS[name][stage]
                layers += [FoldedConv2d(channels, wide, size, stride), nn.ReLU(inplace=True)]
                sides = [(side - size) // stride + 1 for side in sides]
            channels = wide
        if min(sides) < 1:
            raise BadInputError(
                f"A picture {shape[2]} wide and {shape[1]} high is too small for the {name} "
                "network. Raise --game.width and --game.height, or use --game.flatten true."
            )
        self.layers = nn.Sequential(*layers, *([nn.ReLU()] if name == "impala" else []))
        self.size = channels * sides[0] * sides[1]

    def forward(self, pictures: Tensor | Pixels) -> Tensor:
        if isinstance(pictures, Pixels):
            return features_of(pictures, [x for x in self.layers if isinstance(x, nn.Conv2d)])
        features: Tensor = self.layers(pictures)
        return features.permute(0, 2, 3, 1).flatten(1)  # no copy, as channels are last in memory
