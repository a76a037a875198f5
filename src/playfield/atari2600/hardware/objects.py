"""The six things that the TIA draws: their registers, and which pixels of a line each covers."""

import numpy as np

from playfield.atari2600.compiler.language import (
    Array,
    Block,
    Lanes,
    byte,
    integer,
    load,
    spread,
    table,
)

WIDTH = 160
LANES = 64
"""The pixels that are worked on at once."""
CELL = 4
"""The pixels in one bit of the playfield, and in one bit of an outline."""


class Player(Block):
    position = byte(WIDTH - 1)
    motion = byte(15)
    colour = byte()
    copies = byte(7)
    """The low three bits of NUSIZ."""
    reflected = byte(1)
    graphics = byte()
    old_graphics = byte()
    delayed = byte()
    shown = byte()
    """`graphics`, or with vertical delay `old_graphics`."""
    first_copy_from = integer()
    """The clock before which the first copy is left out, as it is on the line of a reset."""


class Missile(Block):
    position = byte(WIDTH - 1)
    motion = byte(15)
    size = byte(3)
    enabled = byte()
    locked = byte()
    """To its player, by RESMP."""
    shown = byte()


class Ball(Block):
    position = byte(WIDTH - 1)
    motion = byte(15)
    size = byte(3)
    enabled = byte()
    old_enabled = byte()
    delayed = byte()
    shown = byte()


class Strip(Block):
    """One of the playfield's three registers."""

    shown = byte()


class Playfield(Block):
    pf0, pf1, pf2 = Strip(), Strip(), Strip()
    colour = byte()
    background = byte()
    layering = byte()
    """The SCORE and PRIORITY bits of CTRLPF."""
    reflected = byte(1)
    was_reflected = byte(1)
    reflected_from = integer()
    """The clock until which `was_reflected` holds."""


class Objects(Block):
    p0, p1, m0, m1, bl, pf = Player(), Player(), Missile(), Missile(), Ball(), Playfield()
    live = byte()
    """A bit for each of `SHOWN` that shows anything."""


objects = Objects()
P0, P1, M0, M1, BL, PF = objects.p0, objects.p1, objects.m0, objects.m1, objects.bl, objects.pf
SHOWN = (P0, P1, M0, M1, BL, PF.pf0, PF.pf1, PF.pf2)
MOVABLE = 0x1F

# By the low bits of NUSIZ: where the copies begin, and how wide a player's bits are.
COPIES = ((0,), (0, 16), (0, 32), (0, 16, 32), (0, 64), (0,), (0, 32, 64), (0,))
STRETCH = (1, 1, 1, 1, 1, 2, 1, 4)
# A row goes on past the line's end and round again, so that a position is just an offset into it.
_ROW = 2 * WIDTH + LANES


def _player_rows() -> np.ndarray:
    """Which bit of the graphics each pixel shows: [copies, reflected, first left out, pixel]."""
    rows = np.zeros((8, 2, 2, WIDTH), np.uint8)
    for copies, (starts, stretch) in enumerate(zip(COPIES, STRETCH, strict=True)):
        bits = np.repeat([0x80 >> np.arange(8), 1 << np.arange(8)], stretch, axis=1)
        for start in starts:
            left = start + (stretch > 1)  # a wide player begins a pixel late
            rows[copies, :, : 2 if start else 1, left : left + 8 * stretch] = bits[:, None]
    return rows


def _missile_rows() -> np.ndarray:
    """[copies, size, pixel]. The ball has the shape of a single missile."""
    rows = np.zeros((8, 4, WIDTH), np.uint8)
    for copies, starts in enumerate(COPIES):
        for start in starts:
            rows[copies, :, start : start + 8] = np.arange(8) < 1 << np.arange(4)[:, None]
    return rows


def _playfield_rows() -> np.ndarray:
    """Which bit of each register each cell shows: [reflected, register, cell]."""
    half = np.zeros((3, 20), np.uint8)
    half[0, :4], half[1, 4:12] = 0x10 << np.arange(4), 0x80 >> np.arange(8)
    half[2, 12:] = 1 << np.arange(8)
    return np.array([np.hstack([half, half]), np.hstack([half, half[:, ::-1]])])


def _wrapped(rows: np.ndarray) -> np.ndarray:
    return rows[..., np.arange(_ROW) % WIDTH]


def _outlines(cells: np.ndarray) -> np.ndarray:
    return np.asarray((cells > 0) @ (1 << np.arange(WIDTH // CELL)))


def _moved_outlines(rows: np.ndarray) -> np.ndarray:
    """The cells that each row covers, at each position."""
    cells, position = WIDTH // CELL, np.arange(WIDTH)
    nudged = np.stack([np.roll(rows, pixels, axis=-1) for pixels in range(CELL)], axis=-2)
    outlines = _outlines(nudged.view(np.uint32))[..., position % CELL]
    turned = outlines << position // CELL | outlines >> cells - position // CELL
    return np.asarray(turned & (1 << cells) - 1)


class Shapes(Block):
    player = table(np.uint8, _wrapped(_player_rows()))
    missile = table(np.uint8, _wrapped(_missile_rows()))
    playfield = table(np.uint8, _wrapped(_playfield_rows().repeat(CELL, axis=-1)))
    right_half = table(np.uint8, np.arange(WIDTH + LANES) >= WIDTH // 2)
    player_outline = table(np.int64, _moved_outlines(_player_rows()[:, 0, 0]))
    missile_outline = table(np.int64, _moved_outlines(_missile_rows()))
    playfield_outline = table(
        np.int64, _outlines(_playfield_rows()[:, :, None] & np.arange(256)[:, None])
    )


shapes = Shapes()


Stencil = tuple[Array, int, Lanes]
"""A table, where in it the line begins, and the bits that are to show."""


def _player(player: Player, clock: int) -> Stencil:
    row = player.copies * 4 + player.reflected * 2 + (clock < player.first_copy_from)
    return shapes.player, row * _ROW + WIDTH - player.position, spread(player.shown, LANES)


def _missile(missile: Missile | Ball, copies: int) -> Stencil:
    row = copies * 4 + missile.size
    return shapes.missile, row * _ROW + WIDTH - missile.position, spread(missile.shown, LANES)


def _reflected(clock: int) -> int:
    return PF.was_reflected if clock < PF.reflected_from else PF.reflected


def movable_stencils(clock: int) -> tuple[Stencil, ...]:
    """Of P0, P1, M0, M1 and BL, on the line that holds `clock`."""
    players = _player(P0, clock), _player(P1, clock)
    return (*players, _missile(M0, P0.copies), _missile(M1, P1.copies), _missile(BL, 0))


def playfield_stencils(clock: int) -> tuple[Stencil, ...]:
    at = _reflected(clock) * 3 * _ROW
    return (
        (shapes.playfield, at, spread(PF.pf0.shown, LANES)),
        (shapes.playfield, at + _ROW, spread(PF.pf1.shown, LANES)),
        (shapes.playfield, at + 2 * _ROW, spread(PF.pf2.shown, LANES)),
    )


def covered(stencils: tuple[Stencil, ...], x: int) -> Lanes:
    """A mask of the pixels from `x` on that any of them covers."""
    bits = spread(0, LANES)
    for rows, at, shown in stencils:
        bits |= load(rows, at + x, LANES) & shown
    return bits != 0


def _outline(thing: Player | Missile | Ball, rows: Array, row: int) -> int:
    return rows[row * WIDTH + thing.position] & -bool(thing.shown)


def outlines(clock: int) -> tuple[int, ...]:
    """For P0, P1, M0, M1, BL and PF, a bit for each cell of the line that the object may cover."""
    at = _reflected(clock) * 3 * 256
    return (
        _outline(P0, shapes.player_outline, P0.copies),
        _outline(P1, shapes.player_outline, P1.copies),
        _outline(M0, shapes.missile_outline, P0.copies * 4 + M0.size),
        _outline(M1, shapes.missile_outline, P1.copies * 4 + M1.size),
        _outline(BL, shapes.missile_outline, BL.size),
        shapes.playfield_outline[at + PF.pf0.shown]
        | shapes.playfield_outline[at + 256 + PF.pf1.shown]
        | shapes.playfield_outline[at + 512 + PF.pf2.shown],
    )
