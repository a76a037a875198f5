"""Showing things in Jupyter. IPython is never imported unless it is running already."""

import sys
from pathlib import Path
from typing import Any


def in_notebook() -> bool:
    shell = (ipython := sys.modules.get("IPython")) and ipython.get_ipython()
    return hasattr(shell, "kernel")


class LiveOutput:
    """One output of a cell, which each call replaces."""

    def __init__(self) -> None:
        self._handle: Any = None

    def show(self, text: str, html: str) -> None:
        from IPython.display import display

        bundle = {"text/plain": text, "text/html": html}
        if self._handle is None:
            self._handle = display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)


def show_video(path: Path) -> None:
    """Inside the notebook itself, so that it travels with it."""
    from IPython.display import Image, Video, display

    if path.suffix.lower() == ".gif":
        display(Image(path.read_bytes()))
    else:
        options = {"mimetype": "video/mp4", "html_attributes": "controls autoplay muted loop"}
        display(Video(path.read_bytes(), embed=True, **options))
