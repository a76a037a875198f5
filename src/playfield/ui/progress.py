"""Progress on standard error: one live line on a terminal, or a plain line every few seconds."""

import html
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

import rich.console
import rich.progress

from playfield.arena.play import PlayStep
from playfield.core.formatting import duration, format_score
from playfield.runs.progress import Progress
from playfield.ui.notebook import LiveOutput, in_notebook

_PLAIN_SECONDS, _NOTEBOOK_SECONDS = 5.0, 0.5
_SPEED_SECONDS = 20.0


def shows_progress(asked: bool | None) -> bool:
    """Unless the caller says, only a notebook gets it."""
    return in_notebook() if asked is None else asked


def number(value: float | None) -> str:
    return "none yet" if value is None else format_score(value)


class StatusLine:
    def __init__(self) -> None:
        self._console = rich.console.Console(stderr=True)
        self._live: rich.progress.Progress | None = None
        self._printed = time.monotonic()
        self._output = LiveOutput() if in_notebook() else None
        self._unshown: tuple[float, str] | None = None

    def __enter__(self) -> Self:
        return self

    def show(self, done: float, text: str) -> None:
        if self._output:
            self._unshown = done, text
            if time.monotonic() - self._printed >= _NOTEBOOK_SECONDS:
                self._show_in_notebook()
        elif self._console.is_terminal:
            self._show_live(done, text)
        elif time.monotonic() - self._printed >= _PLAIN_SECONDS:
            self._printed = time.monotonic()
            print(f"{done:4.0%}  {text}", file=sys.stderr, flush=True)  # noqa: T201

    def _show_in_notebook(self) -> None:
        if self._output and self._unshown:
            (done, text), self._printed = self._unshown, time.monotonic()
            bar = f'<progress value="{done:.3f}"></progress> {done:.0%} {html.escape(text)}'
            self._output.show(f"{done:4.0%}  {text}", f"<pre>{bar}</pre>")

    def _show_live(self, done: float, text: str) -> None:
        if self._live is None:
            self._live = rich.progress.Progress(
                rich.progress.BarColumn(bar_width=16),
                rich.progress.TaskProgressColumn(),
                rich.progress.TextColumn("{task.description}", markup=False),
                console=self._console,
                transient=True,
                refresh_per_second=2,
            )
            self._live.add_task(text, total=1)
            self._live.start()
        self._live.update(self._live.task_ids[0], completed=done, description=text)

    def __exit__(self, *exception: object) -> None:
        self._show_in_notebook()
        if self._live is not None:
            self._live.stop()


class TrainingDisplay(StatusLine):
    def __init__(self) -> None:
        super().__init__()
        self._history: deque[Progress] = deque()

    def __call__(self, now: Progress) -> None:
        self._history.append(now)
        while len(self._history) > 2 and now.seconds - self._history[0].seconds > _SPEED_SECONDS:
            self._history.popleft()
        then = self._history[0]
        text = f"score {number(now.score)}  {now.steps:,} steps"
        if "rating" in now.metrics:  # against itself, the score says little
            text = f"rating {round(now.metrics['rating']):+,}  {text}"
        if "route_score" in now.metrics:
            route, cells = number(now.metrics["route_score"]), now.metrics["cells"]
            text = f"route {route}  {cells:,.0f} cells  {now.steps:,} steps"
        if (elapsed := now.seconds - then.seconds) > 0:
            text += f"  {(now.steps - then.steps) / elapsed:,.0f}/s"
        if now.done > then.done:
            text += f"  {duration((1 - now.done) * elapsed / (now.done - then.done))} left"
        self.show(now.done, text)


@contextmanager
def counting_games(total: int, shown: bool | None) -> Iterator[Callable[[PlayStep], None]]:
    ended, steps, shown = 0, 0, shows_progress(shown)
    with StatusLine() as line:

        def count(play_step: PlayStep) -> None:
            nonlocal ended, steps
            ended += int(play_step.step.ended.sum())
            steps += int(play_step.step.moved.sum())
            if shown:
                line.show(ended / total, f"{ended:,} of {total:,} games  {steps:,} steps")

        yield count
