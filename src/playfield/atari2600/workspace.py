"""One thread's memory, from Python's side: a cartridge is put in, and the console started."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from playfield.atari2600 import libraries, steps
from playfield.atari2600.games import Variant
from playfield.atari2600.hardware import beam
from playfield.atari2600.hardware.cartridge import LARGEST, Scheme, cartridge
from playfield.atari2600.hardware.controllers import ports
from playfield.atari2600.hardware.objects import WIDTH
from playfield.atari2600.hardware.riot import RAM_BYTES
from playfield.atari2600.memory import GAME_BYTES, LAYOUT, ROW_BYTES, SNAPSHOT_VERSION, STATE_BYTES

# ale-py draws these at random, from a seed that is always the same.
_RAM_AT_POWER_ON = bytes.fromhex(
    "b896c049cb55c87ffbb445662b3410cab9ceff8f4f44a18a04c5cdfc75e70aad"
    "2d9b609eaa171e54f984513e34977c5e50b68685be77458b6d04b5ee4239c14b"
    "9c33524749b3ee6b70ac246bd4fefed617dc389a498e21acd61c0d5cdaad0b77"
    "a36c283851c5895c5a169855955baf4aaf990d4bec0aba5ea7bde6f7ab146fc0"
)
_TIMER_AT_EACH_RESET = (0x33, 0x4A, 0x41)
_FRAMES_AT_POWER_ON = 60
_RUN_IN = (1, 3)


def cartridge_fields(variant: Variant) -> dict[Any, Any]:
    """The fields that never change while this cartridge is in."""
    game = variant.game
    return {
        cartridge.scheme: Scheme[game.cartridge],
        cartridge.rom: np.resize(np.frombuffer(variant.rom, np.uint8), LARGEST),
        ports.paddles: game.paddles,
        ports.swapped: game.swapped,
        beam.screen.top: game.first_line * beam.LINE,
        beam.screen.hmove_blanks: game.hmove_blanks,
    }


class Workspace:
    def __init__(self, variant: Variant) -> None:
        self.variant, self.memory = variant, LAYOUT.allocate(cartridge_fields(variant))
        self.address: int = self.memory.ctypes.data
        self.fields: Any = self.memory.view(LAYOUT.dtype)[0]
        self.row = self.memory[:ROW_BYTES]
        canvases = self.fields["screen"]["pixels"].reshape(beam.CANVASES, -1)[:, : beam.PIXELS]
        self.canvases = canvases.reshape(-1, beam.HEIGHT, WIDTH)
        self._interpreter = libraries.interpreter()

    @property
    def profile(self) -> np.ndarray:
        """What the interpreter has noted for the translator: its landings, and its hints."""
        run = self.fields["run"]
        return np.stack([run["landings"], run["hints"]])

    def twin(self) -> "Workspace":
        twin = Workspace(self.variant)
        twin.memory[:] = self.memory
        return twin

    def reset_console(self, timer: int, difficulty: int = 0) -> None:
        self.memory[RAM_BYTES:STATE_BYTES] = 0
        self.fields["controls"]["difficulty"], self.fields["job"]["argument"] = difficulty, timer
        self._interpreter.entry_point("reset_console")(self.address)

    def play(self, presses: Iterable[int]) -> None:
        """A frame for each, whether or not the game is over."""
        run_frame, job = self._interpreter.entry_point("run_frame"), self.fields["job"]
        for job["argument"] in presses:
            run_frame(self.address)

    def repaint(self) -> np.ndarray:
        """The screen, as ale-py would show it now. The one before it is painted too."""
        self._interpreter.entry_point("repaint")(self.address)
        return np.asarray(self.canvases[steps.LATEST])

    def boot(self) -> None:
        """Do as ale-py does for `loadROM`, `setMode`, `setDifficulty` and `reset_game`."""
        game, _, mode, difficulty = self.variant
        at_power_on, at_load, at_start = _TIMER_AT_EACH_RESET
        self.fields["riot"]["ram"] = np.frombuffer(_RAM_AT_POWER_ON, np.uint8)
        self.reset_console(at_power_on)
        self.play([0] * _FRAMES_AT_POWER_ON)
        self.reset_console(at_load)
        self.play(game.opening(game.default_mode))
        self.reset_console(at_start, difficulty)
        self.play(game.opening(mode))
        tally = self.fields["tally"]
        tally["version"], tally["rom_checksum"] = SNAPSHOT_VERSION, int(game.md5[:7], 16)
        tally["lives"], tally["showing"] = game.first_lives, steps.FIRST_SCREEN
        libraries.rules(game).entry_point("keep_score")(self.address)
        self.canvases[steps.FIRST_SCREEN] = self.repaint()
        if not tally["over"]:  # as it is from the start in some of Demon Attack's modes
            self._run_in()

    def _run_in(self) -> None:
        """ale-py's snapshots leave out its screen, and whether a frame is under way. Playfield
        settles both there by playing a few frames and going back, and so it must here."""
        start, tia = self.row[:GAME_BYTES].copy(), self.fields["tia"]
        for frames in _RUN_IN:
            self.play([0] * frames)
            frame_over = tia["frame_over"]
            self.row[:GAME_BYTES] = start
            tia["frame_over"] = frame_over
