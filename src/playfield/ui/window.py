"""A resizable window: the game's picture, and a panel beside it."""

import os
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from playfield.core.errors import BadInputError, missing_extra
from playfield.core.policy import StopPlaying

_SIZE, _SMALLEST, _PANEL, _MARGIN, _LINE = (960, 600), (560, 360), 300, 16, 24
_BACK, _CARD, _TEXT, _DIM, _BAR, _CHOSEN = (
    "#0b1120",
    "#1e293b",
    "#f1f5f9",
    "#94a3b8",
    "#475569",
    "#38bdf8",
)
_MOST_BARS = 18


@dataclass
class Bars:
    title: str
    labels: Sequence[str]
    values: np.ndarray
    are_shares: bool


@dataclass
class Panel:
    facts: dict[str, str] = field(default_factory=dict)
    bars: list[Bars] = field(default_factory=list)
    keys: dict[str, str] = field(default_factory=dict)
    marks: list[tuple[float, float]] = field(default_factory=list)
    """The legal moves, as shares of the picture's width and height."""


def has_display() -> bool:
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER")))
    return named or sys.platform in ("darwin", "win32")


def need_display(cure: str) -> None:
    if not has_display():
        raise BadInputError(f"There is no display to open a window on. {cure}")


class _Display:
    """Mainline pygame has only its one display, where pygame-ce has `Window`."""

    def __init__(self, title: str, size: tuple[int, int], resizable: bool) -> None:
        import pygame

        pygame.display.set_mode(size, pygame.RESIZABLE * resizable)
        pygame.display.set_caption(title)
        self.get_surface, self.flip = pygame.display.get_surface, pygame.display.flip
        self.destroy = pygame.display.quit


class Window:
    def __init__(self, title: str) -> None:
        try:
            import pygame
        except ImportError as error:
            raise missing_extra("A window", "window") from error
        self._pygame: Any = pygame
        kind: Any = getattr(pygame, "Window", _Display)
        try:
            pygame.display.init()
            self._window = kind(f"Playfield: {title}", _SIZE, resizable=True)
        except pygame.error as error:
            raise BadInputError(
                f"The window could not be opened: {error}. Check DISPLAY."
            ) from None
        self._window.minimum_size = _SMALLEST
        pygame.font.init()
        self._font, self._small = (pygame.font.Font(None, size) for size in (26, 20))
        self._image_area = pygame.Rect(0, 0, 1, 1)
        self.held: dict[str, float] = {}
        """The keys that are down, and since when."""
        self._pressed: list[str] = []
        self.click: tuple[float, float] | None = None
        """The last one, as shares of the picture's width and height."""

    def poll(self) -> None:
        """Escape, or closing the window, raises StopPlaying."""
        pygame = self._pygame
        for event in pygame.event.get():
            name = (
                pygame.key.name(event.key) if event.type in (pygame.KEYDOWN, pygame.KEYUP) else ""
            )
            if event.type in (pygame.QUIT, pygame.WINDOWCLOSE) or name == "escape":
                raise StopPlaying
            if event.type == pygame.KEYDOWN:
                self.held[name] = time.monotonic()
                self._pressed.append(name)
            elif event.type == pygame.KEYUP:
                self.held.pop(name, None)
            elif event.type == pygame.MOUSEBUTTONDOWN and event.button == 1:
                area, (x, y) = self._image_area, event.pos
                if area.collidepoint(x, y):
                    self.click = (x - area.x) / area.width, (y - area.y) / area.height

    @property
    def has_presses(self) -> bool:
        return bool(self._pressed)

    def take(self, *names: str) -> list[str]:
        """Each press, once, of these keys or with none named, of all."""
        taken = [name for name in self._pressed if name in names or not names]
        self._pressed = [name for name in self._pressed if name not in taken][-100:]
        return taken

    def draw(self, image: np.ndarray, panel: Panel) -> None:
        pygame, screen = self._pygame, self._window.get_surface()
        width, height = map(max, screen.get_size(), _SMALLEST)
        screen.fill(_BACK)
        stage = pygame.Rect(0, 0, width - _PANEL, height).inflate(-2 * _MARGIN, -2 * _MARGIN)
        image = pygame.image.frombuffer(np.ascontiguousarray(image), image.shape[1::-1], "RGB")
        self._image_area = area = image.get_rect().fit(stage)
        # Small pictures keep their sharp pixels.
        scale = (
            pygame.transform.scale
            if area.width >= 2 * image.get_width()
            else pygame.transform.smoothscale
        )
        screen.blit(scale(image, area.size), area)
        for across, down in panel.marks:
            centre = area.x + across * area.width, area.y + down * area.height
            pygame.draw.circle(screen, _BACK, centre, 9)
            pygame.draw.circle(screen, _CHOSEN, centre, 7)
        screen.fill(_CARD, (width - _PANEL, 0, _PANEL, height))
        left, y = width - _PANEL + _MARGIN, _MARGIN
        for name, value in panel.facts.items():
            self._row(screen, self._font, name, value, y)
            y += _LINE + 4
        bottom = height - _MARGIN - 20 * len(panel.keys)
        for i, (key, meaning) in enumerate(panel.keys.items()):
            self._row(screen, self._small, meaning, key, bottom + 20 * i)
        rows = sum(2 + min(len(bars.labels), _MOST_BARS) for bars in panel.bars)
        for bars in panel.bars:
            y = self._bars(screen, bars, left, y, min(_LINE, (bottom - _MARGIN - y) // rows))
            rows -= 2 + min(len(bars.labels), _MOST_BARS)
        self._window.flip()

    def _row(self, screen: Any, font: Any, name: str, value: str, y: int) -> None:
        width = max(screen.get_width(), _SMALLEST[0])
        screen.blit(font.render(name, True, _DIM), (width - _PANEL + _MARGIN, y))
        text = font.render(value[-26:], True, _TEXT)
        screen.blit(text, text.get_rect(topright=(width - _MARGIN, y)))

    def _bars(self, screen: Any, bars: Bars, left: int, y: int, line: int) -> int:
        if line < 12:  # no room
            return y
        values, y = bars.values, y + line
        screen.blit(self._small.render(bars.title, True, _TEXT), (left, y))
        low, high = (
            (0, 1) if bars.are_shares else (values.min() - 0.1 * np.ptp(values), values.max())
        )
        for i in np.sort(np.argsort(-values, kind="stable")[:_MOST_BARS]):
            y += line
            self._row(screen, self._small, bars.labels[i].lower()[:14], f"{values[i]:.2f}", y)
            length = round(110 * (values[i] - low) / (high - low or 1))
            screen.fill(
                _CHOSEN if i == values.argmax() else _BAR, (left + 110, y + 1, max(1, length), 10)
            )
        return y + line

    def close(self) -> None:
        self._window.destroy()
        self._pygame.display.quit()
