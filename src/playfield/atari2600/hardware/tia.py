"""The TIA's registers: what each write does, and what each read gives. Sound is left out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from playfield.atari2600.compiler.language import (
    Block,
    byte,
    cases,
    integer,
    is_known,
    long,
    routine,
    table,
)
from playfield.atari2600.hardware import controllers
from playfield.atari2600.hardware.beam import (
    HBLANK,
    HEIGHT,
    LINE,
    PRIORITY,
    SCORE,
    beam,
    catch_up,
    review,
    screen,
)
from playfield.atari2600.hardware.objects import (
    BL,
    COPIES,
    M0,
    M1,
    P0,
    P1,
    PF,
    SHOWN,
    WIDTH,
    Ball,
    Missile,
    Player,
    Strip,
    objects,
)

CYCLES_A_LINE = LINE // 3
OVERLONG = 291 * CYCLES_A_LINE
"""From this cycle on, any write ends the frame."""
NEVER = (1 << 31) - 1

_NAMES = """
VSYNC VBLANK WSYNC RSYNC NUSIZ0 NUSIZ1 COLUP0 COLUP1 COLUPF COLUBK CTRLPF REFP0 REFP1 PF0 PF1 PF2
RESP0 RESP1 RESM0 RESM1 RESBL AUDC0 AUDC1 AUDF0 AUDF1 AUDV0 AUDV1 GRP0 GRP1 ENAM0 ENAM1 ENABL
HMP0 HMP1 HMM0 HMM1 HMBL VDELP0 VDELP1 VDELBL RESMP0 RESMP1 HMOVE HMCLR CXCLR
"""
REGISTERS = _NAMES.split()
"""Those that can be written, by address."""
WSYNC = REGISTERS.index("WSYNC")
INPT0, INPT4, INPT5 = 0x08, 0x0C, 0x0D


class Tia(Block):
    dumped_until = long()
    """The cycle at which the paddles' capacitors began to charge."""
    hmove_at = integer()
    vsync_done_at = integer()
    touched_at = integer()
    """The clock of the last read or write, which is as far as a frame is painted."""
    dumping = byte()
    frame_over = byte()


_LAST_WHOLE_HMOVE, _LAST_BLANKING_HMOVE = 39, 63


def _movements() -> np.ndarray:
    """How far right HMOVE puts an object: [clock in the line plus 3, its HM register].

    The object gets up to 15 extra ticks, four clocks apart, and each that falls in the horizontal
    blank moves it a pixel left. A blank that HMOVE begins in is eight pixels longer, which moves
    everything eight to the right.
    """
    at, ticks = np.arange(LINE)[:, None], np.arange(16) ^ 8
    early = 8 - np.minimum(ticks, (73 - at) // 4)
    late = np.minimum((225 - at) // 4 - ticks, 0)
    return np.asarray(np.where(at <= _LAST_BLANKING_HMOVE, early, late) % WIDTH)


class Movement(Block):
    pixels = table(np.uint8, _movements())


tia, movement = Tia(), Movement()


def _next_line(clock: int) -> int:
    """The start of the next line. Above the picture, ale-py waits until its first line is done."""
    return (max(clock, screen.top) // LINE + 1) * LINE


# What each write does. A clock with something added is when the change shows, as measured.


def _vsync(value: int, clock: int) -> None:
    if value & 2:
        tia.vsync_done_at = clock + LINE
    elif clock >= tia.vsync_done_at:
        tia.vsync_done_at, tia.frame_over = NEVER, True
        tia.touched_at = clock


def _vblank(value: int, clock: int) -> None:
    catch_up(clock + 1)
    beam.vblank = value & 2
    review()
    if tia.dumping and not value & 0x80:
        tia.dumped_until = clock // 3
    tia.dumping = value >> 7


def _show(thing: Player | Missile | Ball | Strip, graphics: int, clock: int) -> None:
    if graphics != thing.shown:
        catch_up(clock)
        bit = SHOWN.index(thing)
        thing.shown, objects.live = graphics, objects.live & ~(1 << bit) | bool(graphics) << bit


def _show_player(player: Player, clock: int) -> None:
    _show(player, player.old_graphics if player.delayed else player.graphics, clock)


def _show_missile(missile: Missile, clock: int) -> None:
    _show(missile, missile.enabled & ~missile.locked, clock)


def _show_ball(clock: int) -> None:
    _show(BL, BL.old_enabled if BL.delayed else BL.enabled, clock)


def _nusiz(value: int, clock: int, player: Player, missile: Missile) -> None:
    copies, size = value & 7, value >> 4 & 3
    changing = copies != player.copies or size != missile.size or player.first_copy_from
    catch_up(clock + 8, changing)
    player.copies, player.first_copy_from, missile.size = copies, 0, size


def _colour(value: int, clock: int, thing: Any) -> None:
    if screen.painting:
        catch_up(clock, value & 0xFE != thing.colour)
    thing.colour = value & 0xFE


def _colubk(value: int, clock: int) -> None:
    if screen.painting:
        catch_up(clock, value & 0xFE != PF.background)
    PF.background = value & 0xFE


def _ctrlpf(value: int, clock: int) -> None:
    layering, size = value & (SCORE | PRIORITY), value >> 4 & 3
    reflected = value & 1
    if layering != PF.layering or size != BL.size:
        catch_up(clock)
        PF.layering, BL.size = layering, size
    if reflected != PF.reflected or clock < PF.reflected_from:
        # The right half is reflected or not as the beam nears the middle.
        catch_up(clock)
        PF.was_reflected = PF.was_reflected if clock < PF.reflected_from else PF.reflected
        in_time = clock % LINE < HBLANK + WIDTH // 2 - 1
        PF.reflected, PF.reflected_from = reflected, 0 if in_time else _next_line(clock)


def _refp(value: int, clock: int, player: Player) -> None:
    catch_up(clock + 1, value >> 3 & 1 != player.reflected)
    player.reflected = value >> 3 & 1


def _pf(value: int, clock: int, strip: Strip) -> None:
    """It takes two clocks, and then waits for the next cell."""
    _show(strip, value & 0xF0 if strip is PF.pf0 else value, clock + 5 & ~3)


# Where each later copy begins, and a bit for each value of NUSIZ that has it.
_LATER_COPIES = [
    (start, sum(1 << nusiz for nusiz, starts in enumerate(COPIES) if start in starts))
    for start in (64, 32, 16)
]


def _stretch(player: Player) -> int:
    return 4 if player.copies == 7 else 2 if player.copies == 5 else 1


def _reset_position(clock: int, lag: int) -> int:
    x = clock % LINE - HBLANK
    return lag - 2 if x < 0 else (x + lag) % WIDTH


def _resp(_: int, clock: int, player: Player) -> None:
    position, width = _reset_position(clock, 5), 8 * _stretch(player)
    # How far the new place lies beyond the start of a copy that is near.
    beyond = (position - player.position + WIDTH) % WIDTH
    for start, having in _LATER_COPIES:
        beyond -= start if having >> player.copies & 1 and start <= beyond < start + 12 else 0
    # A copy that has begun is given time to finish, and one that is about to begin still does.
    clock += 11 if 4 <= beyond < 4 + width else 0
    catch_up(clock)
    player.position = position
    player.first_copy_from = 0 if beyond < 4 else _next_line(clock - 1)


# ale-py puts these objects elsewhere, when they are reset a certain number of cycles after HMOVE.
_AFTER_HMOVE = {  # (cycles since HMOVE, clock in the line, position)
    M0: ((20, 69, 8),),
    M1: ((3, 18, 3),),
    BL: ((3, 18, 3), (6, 27, 5), (7, 30, 6), (18, 60, 10), (18, 69, 10)),
}


def _resm(_: int, clock: int, thing: Missile | Ball) -> None:
    catch_up(clock if thing is BL else clock + 8)
    position = _reset_position(clock, 4)
    for cycles, in_line, moved in _AFTER_HMOVE[thing]:
        if clock - tia.hmove_at == 3 * cycles and clock % LINE == in_line:
            position = moved
    thing.position = position


def _grp(value: int, clock: int, player: Player, other: Player) -> None:
    player.graphics, other.old_graphics = value, other.graphics
    _show_player(player, clock + 1)
    _show_player(other, clock + 1)
    if player is P1:
        BL.old_enabled = BL.enabled
        _show_ball(clock + 1)


def _enam(value: int, clock: int, missile: Missile) -> None:
    missile.enabled = value >> 1 & 1
    _show_missile(missile, clock)


def _enabl(value: int, clock: int) -> None:
    BL.enabled = value >> 1 & 1
    _show_ball(clock)


def _hm(value: int, _: int, thing: Player | Missile | Ball) -> None:
    thing.motion = value >> 4


def _vdelp(value: int, clock: int, player: Player) -> None:
    player.delayed = value & 1
    _show_player(player, clock)


def _vdelbl(value: int, clock: int) -> None:
    BL.delayed = value & 1
    _show_ball(clock)


def _resmp(value: int, clock: int, missile: Missile, player: Player) -> None:
    if missile.locked and not value & 2:
        missile.position = (player.position + 4 * _stretch(player)) % WIDTH
    missile.locked = value >> 1 & 1
    _show_missile(missile, clock)


def _hmove(_: int, clock: int) -> None:
    # Cycle 75 counts as the start of the next line.
    line, at = (clock + 3) // LINE * LINE, (clock + 3) % LINE
    motions = P0.motion | P1.motion | M0.motion | M1.motion | BL.motion
    moves = motions or at > _LAST_WHOLE_HMOVE or P0.first_copy_from | P1.first_copy_from
    if moves or screen.painting:
        catch_up(clock)
    tia.hmove_at = clock
    if at <= _LAST_BLANKING_HMOVE:
        beam.blank_until = max(line, screen.top) + HBLANK + 8
    if moves:
        for thing in (P0, P1, M0, M1, BL):
            position = thing.position + movement.pixels[at * 16 + thing.motion]
            thing.position = position - (WIDTH if position >= WIDTH else 0)
        P0.first_copy_from = P1.first_copy_from = 0


def _hmclr(_: int, __: int) -> None:
    P0.motion = P1.motion = M0.motion = M1.motion = BL.motion = 0


def _cxclr(_: int, clock: int) -> None:
    catch_up(clock)
    beam.collisions = 0
    review()


# What a write does, and to which objects. The rest are for sound, or do nothing in ale-py.
_EFFECTS: dict[str, tuple[Callable[..., None], tuple[Block, ...]]] = {
    "VSYNC": (_vsync, ()),
    "VBLANK": (_vblank, ()),
    "NUSIZ0": (_nusiz, (P0, M0)),
    "NUSIZ1": (_nusiz, (P1, M1)),
    "COLUP0": (_colour, (P0,)),
    "COLUP1": (_colour, (P1,)),
    "COLUPF": (_colour, (PF,)),
    "COLUBK": (_colubk, ()),
    "CTRLPF": (_ctrlpf, ()),
    "REFP0": (_refp, (P0,)),
    "REFP1": (_refp, (P1,)),
    "PF0": (_pf, (PF.pf0,)),
    "PF1": (_pf, (PF.pf1,)),
    "PF2": (_pf, (PF.pf2,)),
    "RESP0": (_resp, (P0,)),
    "RESP1": (_resp, (P1,)),
    "RESM0": (_resm, (M0,)),
    "RESM1": (_resm, (M1,)),
    "RESBL": (_resm, (BL,)),
    "GRP0": (_grp, (P0, P1)),
    "GRP1": (_grp, (P1, P0)),
    "ENAM0": (_enam, (M0,)),
    "ENAM1": (_enam, (M1,)),
    "ENABL": (_enabl, ()),
    "HMP0": (_hm, (P0,)),
    "HMP1": (_hm, (P1,)),
    "HMM0": (_hm, (M0,)),
    "HMM1": (_hm, (M1,)),
    "HMBL": (_hm, (BL,)),
    "VDELP0": (_vdelp, (P0,)),
    "VDELP1": (_vdelp, (P1,)),
    "VDELBL": (_vdelbl, ()),
    "RESMP0": (_resmp, (M0, P0)),
    "RESMP1": (_resmp, (M1, P1)),
    "HMOVE": (_hmove, ()),
    "HMCLR": (_hmclr, ()),
    "CXCLR": (_cxclr, ()),
}
_WRITES = {REGISTERS.index(name): effect for name, effect in _EFFECTS.items()}
_WRITABLE = (WSYNC, *_WRITES)
_SHORT = (_hm, _hmclr)


def _perform(entry: Any, value: int, cycles: int) -> None:
    effect, things = entry
    effect(value, 3 * cycles, *things)


@routine
def _perform_apart(entry: Any, value: int, cycles: int) -> None:
    _perform(entry, value, cycles)


def write(address: int, value: int, cycles: int) -> int:
    """Gives the cycle at which the CPU goes on."""
    register = address & 0x3F
    if not is_known(register):
        return _write_any(register, value, cycles)
    if register == WSYNC:
        return (cycles + CYCLES_A_LINE - 1) // CYCLES_A_LINE * CYCLES_A_LINE
    if register in _WRITES:
        perform = _perform if _WRITES[register][0] in _SHORT else _perform_apart
        perform(_WRITES[register], value, cycles)
    return cycles


@routine
def _write_any(register: int, value: int, cycles: int) -> int:
    """The interpreter always comes this way, so only this need watch for a frame's limit."""
    tia.touched_at = 3 * cycles
    if cycles >= OVERLONG:
        tia.frame_over = True
    for known in cases(register, _WRITABLE):
        return write(known, value, cycles)
    return cycles


def read(address: int, cycles: int, floating: int) -> int:
    """The TIA drives two bits. The other six keep what was last on the bus, which is `floating`."""
    register = address & 0xF
    tia.touched_at = 3 * cycles
    driven = 0
    if register < INPT0:
        catch_up(3 * cycles)
        driven = (beam.collisions >> 2 * register & 3) << 6
    elif register < INPT4:
        charged = controllers.paddle_charged(register - INPT0, cycles - tia.dumped_until)
        driven = 0x80 if charged and not tia.dumping else 0
    elif register <= INPT5:
        driven = controllers.trigger(register - INPT4)
    return driven | floating & 0x3F


def begin_frame(cycles_gone: int) -> None:
    """Count time from a later line, and carry over what waits for the next pixel to be shown."""
    done = min(tia.touched_at, screen.top + HEIGHT * LINE)
    first_line_end = screen.top + LINE
    for player in (P0, P1):
        player.first_copy_from = first_line_end if player.first_copy_from > done else 0
    PF.reflected_from = first_line_end if PF.reflected_from > done else 0
    beam.blank_until = screen.top + HBLANK + 8 if beam.blank_until > done else 0
    beam.clock = screen.top + HBLANK
    if tia.vsync_done_at != NEVER:
        tia.vsync_done_at = max(tia.vsync_done_at - 3 * cycles_gone, 0)
    tia.hmove_at = max(tia.hmove_at - 3 * cycles_gone, -LINE)
    tia.dumped_until -= cycles_gone
    tia.frame_over = tia.touched_at = 0
