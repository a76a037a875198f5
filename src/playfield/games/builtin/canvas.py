"""Smooth-edged drawing in a game's own coordinates, for people to look at."""

import numpy as np
from PIL import Image, ImageDraw

Point = tuple[float, float]

SEAT_COLOURS = ("#ef4444", "#3b82f6", "#22c55e", "#eab308", "#a855f7", "#06b6d4")
_OVERSAMPLING = 3


class Canvas:
    def __init__(self, corner: Point, size: Point, pixels_per_unit: float, colour: str) -> None:
        """`corner` is the top left one, and y runs downwards."""
        self._corner, self._scale = corner, pixels_per_unit * _OVERSAMPLING
        width, height = (round(side * pixels_per_unit) * _OVERSAMPLING for side in size)
        self._image = Image.new("RGB", (width, height), colour)
        self._pen = ImageDraw.Draw(self._image)

    def _place(self, point: Point) -> Point:
        return (point[0] - self._corner[0]) * self._scale, (
            point[1] - self._corner[1]
        ) * self._scale

    def disc(self, centre: Point, radius: float, colour: str) -> None:
        self._pen.circle(self._place(centre), radius * self._scale, fill=colour)

    def box(self, centre: Point, half_sizes: Point, colour: str) -> None:
        (x, y), (across, down) = centre, half_sizes
        corners = [self._place((x - across, y - down)), self._place((x + across, y + down))]
        self._pen.rectangle(corners, fill=colour)

    def polygon(self, corners: np.ndarray, colour: str) -> None:
        self._pen.polygon([self._place(corner) for corner in corners], fill=colour)

    def line(self, start: Point, end: Point, width: float, colour: str) -> None:
        ends = [self._place(start), self._place(end)]
        self._pen.line(ends, fill=colour, width=round(width * self._scale))

    def image(self) -> np.ndarray:
        return np.array(self._image.reduce(_OVERSAMPLING))
