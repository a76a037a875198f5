"""Colour augmentation: each game is recoloured in its own way, from its first frame to its last."""

import numpy as np
from PIL import Image, ImageEnhance

from playfield.core.errors import BadInputError
from playfield.core.game import Game, Step
from playfield.core.seeding import PerRowRng, branch
from playfield.games.transforms.base import Transform
from playfield.games.transforms.images import find_images

_ENHANCERS = (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color)


class ColourJitter(Transform):
    def __init__(self, inner: Game, layout: str) -> None:
        super().__init__(inner)
        images = find_images(self.spec.parts, layout)
        self._formats = {name: found for name, found in images.items() if found.channels == 3}
        if not self._formats:
            raise BadInputError(
                f"{self.spec.name} shows no RGB picture. Leave out --game.colour-jitter."
            )
        self._draws = self.remember("draws", np.zeros((self.spec.copies, 4)))

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self._draws[which] = PerRowRng(branch(seeds[which], "colours")).uniform(4)
        return super().reset(which, seeds, levels)

    def after(self, step: Step) -> Step:
        # The view, next in line, looks only at the copies that changed.
        if (changed := step.moved | step.fresh).any():
            for name, found in self._formats.items():
                images = found.standard(step.obs[name][changed, 0])
                recoloured = np.stack(list(map(recolour, images, self._draws[changed])))
                step.obs[name][changed, 0] = found.native(recoloured)
        return step


def recolour(pixels: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Brightness, contrast and saturation times 0.7 to 1.3, then hue on by up to 0.3 of a turn."""
    image = Image.fromarray(pixels)
    for enhancer, draw in zip(_ENHANCERS, draws, strict=False):
        image = enhancer(image).enhance(0.7 + 0.6 * draw)
    hue, *rest = image.convert("HSV").split()
    turned = hue.point([(value + round(0.3 * 255 * draws[3])) % 256 for value in range(256)])
    return np.asarray(Image.merge("HSV", (turned, *rest)).convert("RGB"))
