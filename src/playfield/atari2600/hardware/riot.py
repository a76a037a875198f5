"""The 6532 RIOT: 128 bytes of RAM, the timer, and the ports for joysticks and switches."""

import numpy as np

from playfield.atari2600.compiler.language import Block, array, byte, long
from playfield.atari2600.hardware import controllers

RAM_BYTES = 128
SWCHA, SWACNT, SWCHB, SWBCNT, INTIM, TIMINT = range(6)
_TIMER, _SETS_TIMER = 0x04, 0x14


class Riot(Block):
    ram = array(np.uint8, RAM_BYTES)
    timer_set_at = long()
    timer_start = byte()
    timer_shift = byte(10)
    """The timer ticks every 1, 8, 64 or 1,024 cycles: 1 shifted by this."""
    timer_acknowledged = byte()
    """It was read after it had run out."""
    timer_overrun = byte()
    swacnt = byte()
    swbcnt = byte()


riot = Riot()


def set_timer(value: int, shift: int, cycles: int) -> None:
    riot.timer_start, riot.timer_shift, riot.timer_set_at = value, shift, cycles
    riot.timer_acknowledged = riot.timer_overrun = 0


def timer_runs_out_at() -> int:
    """The last cycle at which INTIM has not yet passed 0."""
    return riot.timer_set_at + (riot.timer_start << riot.timer_shift)


def _intim(cycles: int) -> int:
    ticks = riot.timer_start - (cycles - 1 - riot.timer_set_at >> riot.timer_shift)
    if ticks > 0:
        return ticks - 1 & 0xFF
    # Past 0 it counts every cycle. In ale-py the first such read slows it to its old rate again.
    overrun = cycles - timer_runs_out_at()
    if overrun > 1 and not riot.timer_acknowledged:
        riot.timer_acknowledged, riot.timer_overrun = True, overrun
    return (ticks - riot.timer_overrun if riot.timer_acknowledged else -overrun) & 0xFF


def skip_waiting(register: int, branch: str, cycles: int, period: int) -> int:
    """For a loop of one read, now at `cycles`, and a branch back: the cycles in the turns that
    are certain to go round again."""
    left = timer_runs_out_at() - cycles
    if register == INTIM and branch == "BNE":
        left -= 1 << riot.timer_shift
    elif register == INTIM:  # BPL, which also stops while the timer is above 127
        left = left if left < 128 << riot.timer_shift else 0
    return max(left, 0) // period * period


WAITS = {(INTIM, "BNE"), (INTIM, "BPL"), (TIMINT, "BPL")}


def read(address: int, cycles: int) -> int:
    register = address & (5 if address & _TIMER else 3)
    if register == INTIM:
        return _intim(cycles)
    if register == TIMINT:
        return 0x80 if cycles > timer_runs_out_at() and not riot.timer_acknowledged else 0
    if register == SWCHA:
        return controllers.swcha()
    if register == SWCHB:
        return controllers.swchb()
    return riot.swacnt if register == SWACNT else riot.swbcnt


def write(address: int, value: int, cycles: int) -> None:
    if address & _SETS_TIMER == _SETS_TIMER:
        interval = address & 3
        set_timer(value, 10 if interval == 3 else 3 * interval, cycles)
    elif address & 7 == SWACNT:
        riot.swacnt = value
