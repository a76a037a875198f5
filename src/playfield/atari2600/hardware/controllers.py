"""The left player's joystick or paddle, and the switches on the console."""

from playfield.atari2600.compiler.language import Block, byte, integer

UP, DOWN, LEFT, RIGHT, FIRE, RESET, SELECT = 0x10, 0x20, 0x40, 0x80, 0x04, 0x01, 0x02
"""What can be pressed. The directions have their bits of SWCHA, and the switches those of SWCHB."""

ACTIONS = {
    "NOOP": 0,
    "FIRE": FIRE,
    "UP": UP,
    "RIGHT": RIGHT,
    "LEFT": LEFT,
    "DOWN": DOWN,
    "UPRIGHT": UP | RIGHT,
    "UPLEFT": UP | LEFT,
    "DOWNRIGHT": DOWN | RIGHT,
    "DOWNLEFT": DOWN | LEFT,
    "UPFIRE": UP | FIRE,
    "RIGHTFIRE": RIGHT | FIRE,
    "LEFTFIRE": LEFT | FIRE,
    "DOWNFIRE": DOWN | FIRE,
    "UPRIGHTFIRE": UP | RIGHT | FIRE,
    "UPLEFTFIRE": UP | LEFT | FIRE,
    "DOWNRIGHTFIRE": DOWN | RIGHT | FIRE,
    "DOWNLEFTFIRE": DOWN | LEFT | FIRE,
}
"""In the order of ale-py's numbers for them."""

# A paddle is a resistor, which LEFT and RIGHT turn by a fixed step a frame. These are in ohms.
_LEAST, _MOST, _TURN = 27_450, 790_196, 23_000
CENTRE = (_LEAST + _MOST) // 2


class Ports(Block):
    """What is plugged in."""

    paddles = byte()
    """How many: none, two in the left port, or two in each."""
    swapped = byte()
    """The player holds the second paddle, or the right joystick."""


class Controls(Block):
    pressed = byte()
    difficulty = byte()
    """Bit 0 is the left switch and bit 1 the right. A set bit means A, the harder."""
    resistance = integer()


ports, controls = Ports(), Controls()


def press(pressed: int) -> None:
    """Set the controls for one frame."""
    controls.pressed = pressed
    if ports.paddles:
        turned = controls.resistance + (
            _TURN if pressed & LEFT else -_TURN if pressed & RIGHT else 0
        )
        controls.resistance = min(max(turned, _LEAST), _MOST)


def swcha() -> int:
    if ports.paddles:
        button = 0x40 if ports.swapped else 0x80
        return 0xFF ^ (button if controls.pressed & FIRE else 0)
    directions = controls.pressed & 0xF0
    return 0xFF ^ (directions >> 4 if ports.swapped else directions)


def swchb() -> int:
    return controls.difficulty << 6 | 0x3F ^ controls.pressed & (RESET | SELECT)


def trigger(port: int) -> int:
    """Bit 7 of INPT4 or INPT5, which is clear while a joystick's button is down."""
    down = not ports.paddles and port == ports.swapped and controls.pressed & FIRE
    return 0 if down else 0x80


def paddle_charged(paddle: int, cycles: int) -> int:
    """Whether that many cycles are enough to charge the paddle's capacitor."""
    ohms = controls.resistance if paddle == ports.swapped else CENTRE
    return paddle < ports.paddles and (paddle >= 2 or cycles > ohms * 1904 // 100_000)
