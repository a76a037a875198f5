"""The winner predictor and the track generator. A track here is its curvatures, [segments]."""

import torch
from torch import Tensor, nn

from playfield.games.builtin.racing.geometry import SEGMENTS

LATENTS, CURVATURES = 16, 9
_WIDTH, _STRETCH = 32, 16
_SHARPNESS = 10.0


class Predictor(nn.Module):
    """Time adds up along a track, so what the convolutions find is averaged over it."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for channels in (2, _WIDTH, _WIDTH, _WIDTH):
            layers += [nn.Conv1d(channels, _WIDTH, 7, 2, 3), nn.GELU()]
        self.towers = nn.Sequential(*layers)
        self.mix = nn.Sequential(nn.Linear(2 * _WIDTH, 2 * _WIDTH), nn.GELU())
        self.head = nn.Linear(2 * _WIDTH, 4)

    def forward(self, tracks: Tensor) -> tuple[Tensor, Tensor]:
        """The log-probabilities of invalid, car 0 and car 1, and the margin of time."""
        place = torch.linspace(-1, 1, SEGMENTS).expand_as(tracks)
        found = self.towers(torch.stack([tracks, place], dim=1))
        outputs = self.head(self.mix(torch.cat([found.mean(dim=2), found.amax(dim=2)], dim=1)))
        return outputs[:, :3].log_softmax(dim=1), outputs[:, 3]


class Generator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = [nn.Linear(LATENTS, _WIDTH * SEGMENTS // 16), nn.Unflatten(1, (_WIDTH, -1))]
        for channels in (_WIDTH, CURVATURES):
            layers += [nn.GELU(), nn.ConvTranspose1d(_WIDTH, channels, 8, 4, 2)]
        self.towers = nn.Sequential(*layers)

    def forward(self, latents: Tensor) -> Tensor:
        """Each segment's expected curvature under its sharpened logits."""
        logits: Tensor = self.towers(latents)
        return torch.linspace(-1, 1, CURVATURES) @ (_SHARPNESS * logits).softmax(dim=1)


def generator_loss(log_probs: Tensor, tracks: Tensor, diversity: float) -> Tensor:
    return -0.5 * log_probs[:, 1:].sum(dim=1).mean() - diversity * difference(tracks)


def difference(tracks: Tensor) -> Tensor:
    """Between two tracks, on average, in the mean curvature of a stretch. Segment by segment, one
    shape with different jitter would pass for many."""
    stretches = tracks.view(len(tracks), -1, _STRETCH).mean(dim=2)
    return (stretches[:, None] - stretches).abs().mean() * len(tracks) / max(1, len(tracks) - 1)
