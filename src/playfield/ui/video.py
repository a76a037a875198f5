"""Writing mp4 and GIF, a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from PIL import Image

from playfield.core.errors import BadInputError
from playfield.core.storage import replacing

# The container, codec and pixel format for each suffix.
_FORMATS = {".mp4": ("mp4", "libx264", "yuv420p"), ".gif": ("gif", "gif", "pal8")}
_SMALLEST_SIDE = 160
_FASTEST_GIF = 50


def check_video_path(path: Path) -> None:
    if path.suffix.lower() not in _FORMATS or path.is_dir():
        raise BadInputError(f"Cannot write a video to {path}. Name a file ending in .mp4 or .gif.")
    if not path.parent.is_dir():
        raise BadInputError(
            f"There is no folder {path.parent}. Create it, or name another --video."
        )


@contextmanager
def video_writer(path: Path, frames_per_second: float) -> Iterator[Callable[[np.ndarray], None]]:
    """Gives a function that adds an RGB picture. The file appears only once it is whole."""
    name, codec, pixels = _FORMATS[path.suffix.lower()]
    # Given a name, FFmpeg would take whatever comes before a colon for a protocol.
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        av.open(file, "w", format=name) as container,
    ):
        encoder = _Encoder(container, codec, pixels, frames_per_second)
        yield encoder.add
        container.mux(encoder.stream.encode())


class _Encoder:
    def __init__(self, container: Any, codec: str, pixels: str, frames_per_second: float) -> None:
        self._container, self._frames, self._images = container, 0, 0
        self._is_gif = codec == "gif"
        # Viewers play a GIF that is any faster very slowly, so it leaves some pictures out.
        rate = min(frames_per_second, _FASTEST_GIF) if self._is_gif else frames_per_second
        self._kept_share = rate / frames_per_second
        self._rate = Fraction(rate).limit_denominator(1000)
        options = {} if self._is_gif else {"crf": "18", "preset": "veryfast"}
        self.stream = container.add_stream(codec, self._rate, options)
        self.stream.pix_fmt, self.stream.codec_context.thread_count = pixels, 1

    def add(self, pixels: np.ndarray) -> None:
        self._images += 1
        if (self._images - 1) * self._kept_share < self._frames:
            return
        zoom = -(-_SMALLEST_SIDE // max(pixels.shape[:2]))
        pixels = pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)
        # H.264 needs even sides.
        pixels = np.pad(
            pixels, [(0, pixels.shape[0] % 2), (0, pixels.shape[1] % 2), (0, 0)], "edge"
        )
        image = Image.fromarray(pixels)
        if not self._frames:
            self.stream.width, self.stream.height = image.size
        image = image.resize((self.stream.width, self.stream.height))
        frame = _with_own_palette(image) if self._is_gif else av.VideoFrame.from_image(image)
        frame.pts, frame.time_base = self._frames, 1 / self._rate
        self._frames += 1
        self._container.mux(self.stream.encode(frame))


def _with_own_palette(image: Image.Image) -> av.VideoFrame:
    """Each frame gets a palette of its own, so that none has to be held back."""
    indexed = image.quantize(255)  # the encoder uses a spare index for what has not changed
    colours = np.reshape(indexed.getpalette() or [], (-1, 3))
    palette = np.full((256, 4), 255, np.uint8)
    palette[: len(colours), 1:] = colours
    planes: Any = (np.asarray(indexed), palette)
    return av.VideoFrame.from_ndarray(planes, format="pal8")
