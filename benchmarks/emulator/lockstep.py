"""Plays tapes on both emulators, and reports the first frame at which they differ."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from ale_py import ALEInterface

from benchmarks.emulator import reference
from benchmarks.emulator.tapes import Tape
from playfield.atari2600 import Batch, Variant

COLUMNS = ("reward", "lives", "game over", "RAM", "pixels")
"""What a trace holds for each frame. The last two are checksums."""


class Difference(NamedTuple):
    tape: int
    frame: int
    description: str

    def __str__(self) -> str:
        return f"tape {self.tape}, frame {self.frame}: {self.description}"


def _pokes(tapes: list[Tape]) -> dict[int, list[tuple[int, int, int]]]:
    by_frame = defaultdict(list)
    for i, tape in enumerate(tapes):
        for frame, at, value in tape.pokes.tolist():
            by_frame[frame].append((i, at, value))
    return by_frame


def _replay(variant: Variant, tape: Tape) -> Iterator[tuple[ALEInterface, int]]:
    ale, pokes = reference.start(variant), _pokes([tape])
    restart = reference.restarter(ale)
    for frame, action in enumerate(tape.actions.tolist()):
        for _, at, value in pokes.get(frame, ()):
            ale.setRAM(at, value)
        yield ale, ale.act(action)
        if ale.game_over():
            restart()


def trace(variant: Variant, tape: Tape) -> np.ndarray:
    """What ale-py makes of the tape, [frames, COLUMNS]."""
    rows = [
        (reward, ale.lives(), ale.game_over(), *map(zlib.crc32, (ale.getRAM(), ale.getScreen())))
        for ale, reward in _replay(variant, tape)
    ]
    return np.array(rows, np.int64)


def first_difference(
    variant: Variant, tapes: list[Tape], traces: list[np.ndarray], translate: bool = True
) -> Difference | None:
    """The core plays twice, since it takes other ways to collisions when it does not paint."""
    options = {"full_actions": True, "translate": translate}
    with Batch(variant, len(tapes), "palette", **options) as seen:
        assert seen.wait_for_translation() == translate, "The translator failed."
        unseen = Batch(variant, len(tapes), "ram", **options)
        pokes, wanted = _pokes(tapes), np.stack(traces, axis=1)
        for frame, actions in enumerate(np.stack([tape.actions for tape in tapes], axis=1)):
            for batch in (seen, unseen):
                for i, at, value in pokes.get(frame, ()):
                    batch.ram[i, at] = value
                batch.step(actions)
            sums = [list(map(zlib.crc32, batch.observations)) for batch in (unseen, seen)]
            got = np.array([seen.reward, seen.lives, seen.terminated, *sums]).T
            wrong = (got != wanted[frame]).any(axis=1) | (seen.ram != unseen.ram).any(axis=1)
            if wrong.any():
                i = int(wrong.argmax())
                return Difference(i, frame, _describe(variant, tapes[i], frame, i, seen, unseen))
            if (ended := seen.terminated.copy()).any():
                seen.reset(ended)
                unseen.reset(ended)
    return None


def _describe(variant: Variant, tape: Tape, frame: int, i: int, seen: Batch, unseen: Batch) -> str:
    ale, reward = next(now for at, now in enumerate(_replay(variant, tape)) if at == frame)
    found = [
        f"{name} {theirs} in ale-py and {ours} here"
        for name, theirs, ours in zip(
            COLUMNS,
            (reward, ale.lives(), ale.game_over()),
            (seen.reward[i], seen.lives[i], seen.terminated[i]),
            strict=False,
        )
        if theirs != ours
    ]
    for name, ram in (("painting", seen.ram[i]), ("not painting", unseen.ram[i])):
        for at in np.flatnonzero(ram != ale.getRAM())[:4]:
            found.append(f"${0x80 + at:X} {ale.getRAM()[at]} in ale-py and {ram[at]} here, {name}")
    if len(pixels := np.argwhere(ale.getScreen() != seen.observations[i])):
        found.append(f"{len(pixels)} pixels, from row {pixels[0, 0]}, column {pixels[0, 1]}")
    return "; ".join(found)
