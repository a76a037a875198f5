"""Cells: states that look alike count as one place. A cell is known by a 64-bit hash."""

import numpy as np
from gymnasium import spaces

from playfield.algos.common.behaviour import OwnBehaviour
from playfield.algos.go_explore.settings import GoExploreSettings
from playfield.core.errors import BadInputError
from playfield.core.game import Game, GameSpec, Step
from playfield.core.jit import jit
from playfield.games import local
from playfield.games.config import GameConfig, Resize
from playfield.games.transforms.images import find_images, shrink, taps


class Cells:
    """From the user's function if there is one. Otherwise a picture is shrunk to a few shades,
    floats are cut into a few ranges, and whole numbers count as they are."""

    def __init__(
        self, settings: GoExploreSettings, game_config: GameConfig, spec: GameSpec
    ) -> None:
        reference, self._settings = game_config.settings.wrappers.behaviour, settings
        self._own = OwnBehaviour(reference) if reference else None
        self._images, self._parts = (
            find_images(spec.parts, game_config.settings.view.layout),
            spec.parts,
        )
        self._size = Resize(settings.cell_height, settings.cell_width, grey=True)
        self._taps = {
            name: (taps(image.height, self._size.height), taps(image.width, self._size.width))
            for name, image in self._images.items()
        }
        is_emulator = game_config.game.family in local.EMULATORS
        is_plain = game_config.rules.observation != "palette"
        self.shrink = (
            self._size if self._images and is_emulator and is_plain and not reference else None
        )
        """What the emulator is to do to its picture."""
        for part in spec.parts.values() if not reference else ():
            if isinstance(part, spaces.Box) and part.dtype.kind == "f" and _is_unbounded(part):
                raise BadInputError(
                    f"{spec.name} shows numbers with no bounds, which go-explore cannot cut into "
                    "cells. Give --game.behaviour FILE.py:NAME, a function that names the cell."
                )

    def __call__(self, game: Game, step: Step, copies: np.ndarray) -> np.ndarray:
        keys = np.ones(len(copies), np.uint64)
        if self._own:
            found = self._own(game, step, copies)
            rows = np.zeros((len(found), max(map(len, found))), np.float32)
            for row, values in zip(rows, found, strict=True):
                row[: len(values)] = values
            _hash(keys, rows.view(np.int32))
            return keys
        for name, part in step.obs.items():
            _hash(
                keys, self._coarse(name, part[copies, 0]).reshape(len(copies), -1).astype(np.int32)
            )
        return keys

    def _coarse(self, name: str, values: np.ndarray) -> np.ndarray:
        shades, part = self._settings.shades, self._parts[name]
        if image := self._images.get(name):
            if not self.shrink:
                whole = image.standard(values)
                if image.channels not in (1, 3):
                    whole = whole.max(axis=3, keepdims=True)
                values = np.empty((len(whole), *self._size.space.shape), np.uint8)
                shrink(whole, np.ones(len(whole), bool), *self._taps[name], values)
            return values.astype(np.int32) * shades // 256
        if isinstance(part, spaces.Box) and part.dtype.kind == "f":
            span = np.where(part.high > part.low, part.high - part.low, 1)
            return np.asarray(((values - part.low) / span * shades).clip(0, shades - 1))
        return values


def _is_unbounded(part: spaces.Box) -> bool:
    return bool(max(abs(part.low).max(), abs(part.high).max()) >= np.finfo(np.float32).max)


@jit
def _hash(keys: np.ndarray, rows: np.ndarray) -> None:
    for i in range(len(keys)):
        for value in rows[i]:
            mixed = (keys[i] ^ np.uint64(value)) * np.uint64(0x9E3779B97F4A7C15)
            keys[i] = mixed ^ (mixed >> np.uint64(29))
