"""Writing mp4 and GIF, a frame at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import av.filter
import numpy as np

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
    with replacing(path) as partial, av.open(str(partial), "w", format=name) as container:
        encoder = _Encoder(container, codec, pixels, frames_per_second)
        yield encoder.add
        container.mux(encoder.stream.encode())


class _Encoder:
    def __init__(self, container: Any, codec: str, pixels: str, frames_per_second: float) -> None:
        self._container, self._frames = container, 0
        self._is_gif = codec == "gif"
        # Viewers play a GIF that is any faster very slowly.
        rate = min(frames_per_second, _FASTEST_GIF) if self._is_gif else frames_per_second
        self._rate = Fraction(rate).limit_denominator(1000)
        options = {} if self._is_gif else {"crf": "18", "preset": "veryfast"}
        self.stream = container.add_stream(codec, self._rate, options)
        self.stream.pix_fmt, self.stream.codec_context.thread_count = pixels, 1

    def add(self, picture: np.ndarray) -> None:
        zoom = -(-_SMALLEST_SIDE // max(picture.shape[:2]))
        picture = picture.repeat(zoom, axis=0).repeat(zoom, axis=1)
        # H.264 needs even sides.
        picture = np.pad(
            picture, [(0, picture.shape[0] % 2), (0, picture.shape[1] % 2), (0, 0)], "edge"
        )
        frame: Any = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
        if not self._frames:
            self.stream.width, self.stream.height = frame.width, frame.height
            self._palette = self._palette_filter() if self._is_gif else None
        frame = frame.reformat(self.stream.width, self.stream.height)
        frame.pts, frame.time_base = self._frames, 1 / self._rate
        self._frames += 1
        if self._palette:
            self._palette.push(frame)
            frame = self._palette.pull()
        self._container.mux(self.stream.encode(frame))

    def _palette_filter(self) -> av.filter.Graph:
        """Each frame gets a palette of its own, so that none has to be held back."""
        graph = av.filter.Graph()
        source = graph.add_buffer(
            width=self.stream.width,
            height=self.stream.height,
            format=av.VideoFormat("rgb24"),
            time_base=1 / self._rate,
        )
        split, choose = graph.add("split"), graph.add("palettegen", "stats_mode=single")
        use = graph.add("paletteuse", "new=1:dither=none")
        source.link_to(split)
        split.link_to(use, 0, 0)
        split.link_to(choose, 1)
        choose.link_to(use, 0, 1)
        use.link_to(graph.add("buffersink"))
        graph.configure()
        return graph
