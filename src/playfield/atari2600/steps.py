"""The compiled side of a batch: frames, the frame rules, and screens that are painted on demand.

`reset` and `step` give what `playfield.games.atari` gives on ale-py, byte for byte.
"""

from collections.abc import Callable

from playfield.atari2600.compiler.language import call, copy, routine, take_next
from playfield.atari2600.hardware import console, controllers
from playfield.atari2600.hardware.beam import CANVAS, PIXELS, screen
from playfield.atari2600.hardware.console import run
from playfield.atari2600.hardware.tia import tia
from playfield.atari2600.memory import (
    DEPTH,
    GAME_BYTES,
    ROW_BYTES,
    STATE_BYTES,
    history,
    job,
    picture,
    tally,
    whole,
)

UNSEEN = -1
PREVIOUS, LATEST, FIRST_SCREEN, _SCRATCH = range(4)
"""The canvases. `tally.showing` is the one that is pooled with the latest, or FIRST_SCREEN."""


@routine
def _run_frame(canvas: int) -> None:
    """The console's state must be in `job.before` too."""
    screen.painting, screen.canvas = canvas != UNSEEN, canvas * CANVAS
    if run.translated:
        if console.translated_frame():
            return
        copy(whole.bytes, 0, job.before, 0, STATE_BYTES)
    console.interpret_frame()


@routine
def _emulate(pressed: int, canvas: int) -> None:
    controllers.press(pressed)
    history.buffer ^= bool(tia.frame_over)
    copy(job.before, 0, whole.bytes, 0, STATE_BYTES)
    _run_frame(canvas)
    first, last = run.painted_from, run.painted_to
    job.painted = canvas if first == 0 and last == PIXELS else UNSEEN
    if first < last:
        _remember(first, last)


def _remember(first: int, last: int) -> None:
    """Add the frame in `job.before` to its buffer's history, in place of those that it covers."""
    oldest = kept = history.buffer * DEPTH
    count = history.count[history.buffer]
    for old in range(oldest + (count == DEPTH), oldest + count):
        if history.first[old] < first or history.last[old] > last:
            history.first[kept], history.last[kept] = history.first[old], history.last[old]
            copy(history.states, kept * STATE_BYTES, history.states, old * STATE_BYTES, STATE_BYTES)
            kept += 1
    history.first[kept], history.last[kept] = first, last
    copy(history.states, kept * STATE_BYTES, job.before, 0, STATE_BYTES)
    history.count[history.buffer] = kept - oldest + 1


@routine
def _repaint(buffer: int, canvas: int) -> None:
    copy(job.spare, 0, whole.bytes, 0, STATE_BYTES)
    for pixel in range(PIXELS):
        screen.pixels[canvas * CANVAS + pixel] = 0
    for old in range(buffer * DEPTH, buffer * DEPTH + history.count[buffer]):
        copy(job.before, 0, history.states, old * STATE_BYTES, STATE_BYTES)
        copy(whole.bytes, 0, job.before, 0, STATE_BYTES)
        _run_frame(_SCRATCH)
        for pixel in range(history.first[old], history.last[old]):
            screen.pixels[canvas * CANVAS + pixel] = screen.pixels[_SCRATCH * CANVAS + pixel]
    copy(whole.bytes, 0, job.spare, 0, STATE_BYTES)


def _read_screen(canvas: int) -> None:
    if job.uses_screen and job.painted != canvas:
        _repaint(history.buffer, canvas)


@routine
def _act(pressed: int, canvas: int) -> int:
    """One frame, as ale-py's `act`. `canvas` says where the screen is likely to be wanted."""
    if tally.over:
        return 0
    _emulate(pressed, canvas if job.uses_screen else UNSEEN)
    call(job.keep_score)
    return tally.reward


def _serving_frames() -> int:
    return job.serves * job.frame_skip if job.fire_reset else 0


@routine
def _finish(i: int, showing: int, reward: int, frames: int) -> None:
    if showing != FIRST_SCREEN:
        _read_screen(LATEST)
    tally.showing, picture.copy = showing, i
    picture.one, picture.other = showing, max(showing, LATEST)
    call(job.observe)
    job.reward[i], job.frames[i] = reward, frames
    job.lives[i], job.terminated[i] = tally.lives, tally.over
    copy(job.rows, i * ROW_BYTES, whole.bytes, 0, ROW_BYTES)


def _reset_copy(i: int) -> None:
    copy(whole.bytes, 0, job.start, 0, ROW_BYTES)
    noops, played = job.noops[i], 0
    opening = noops + _serving_frames()
    for frame in range(opening):
        press = 0 if frame < noops else job.serve[max(frame - noops, 0) // job.frame_skip]
        _act(press, LATEST if frame == opening - 1 else UNSEEN)
        played += 1
        if tally.over:
            copy(whole.bytes, 0, job.start, 0, GAME_BYTES)
            played = 0
    _finish(i, LATEST if played else FIRST_SCREEN, 0, played)


def _step_copy(i: int) -> None:
    copy(whole.bytes, 0, job.rows, i * ROW_BYTES, ROW_BYTES)
    job.painted = UNSEEN
    lives, last, showing = tally.lives, job.frame_skip - 1, LATEST
    reward = frames = 0
    while frames <= last:
        if job.max_pool and frames and frames == last:
            _read_screen(PREVIOUS)
            showing = PREVIOUS
        if not job.stuck[i * job.frame_skip + frames]:
            tally.held = job.pressed[i]
        pooled = job.max_pool and frames == last - 1
        reward += _act(tally.held, LATEST if frames == last else PREVIOUS if pooled else UNSEEN)
        frames += 1
        if tally.over or (job.cut_on_death and tally.lives < lives):
            break
    if tally.lives < lives and not tally.over:
        for frame in range(_serving_frames()):
            reward += _act(job.serve[frame // job.frame_skip], UNSEEN)
            frames, showing = frames + 1, LATEST
    _finish(i, showing, reward, frames)


def _take_turns(work: Callable[[int], None]) -> None:
    turn = take_next(job.turns)
    while turn < job.turns[1]:
        work(job.chosen[turn])
        turn = take_next(job.turns)


# The entry points


def reset() -> None:
    _take_turns(_reset_copy)


def step() -> None:
    _take_turns(_step_copy)


def reset_console() -> None:
    console.reset(job.argument)


def run_frame() -> None:
    _emulate(job.argument, UNSEEN)


def repaint() -> None:
    _repaint(history.buffer ^ 1, PREVIOUS)
    _repaint(history.buffer, LATEST)


ENTRY_POINTS = (reset, step, reset_console, run_frame, repaint)
