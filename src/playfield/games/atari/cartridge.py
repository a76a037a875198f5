"""One Atari game, and the emulators that are loaded with it."""

import zlib

from ale_py import Action, ALEInterface, LoggerMode

from playfield.core.errors import BadInputError
from playfield.games.atari import roms
from playfield.games.atari.screen import Palette
from playfield.games.settings import Rules


def _run_in(ale: ALEInterface) -> ALEInterface:
    """The first frame after loading changes a flag that snapshots omit. Without this, Qbert plays
    differently on an emulator that has played before, and so with another number of copies."""
    ale.act(Action.NOOP)
    return ale


class Cartridge:
    def __init__(self, game: str, rules: Rules) -> None:
        self.game, self._rules, self._path = game, rules, roms.path_of(game)
        ale = self._load()
        own = ale.getMinimalActionSet()
        self.actions = ale.getLegalActionSet() if rules.full_actions else own
        self.serve = own[1:3] if own[1] == Action.FIRE else []
        """The presses that put the ball into play, in a game that waits for them."""
        self.palette = Palette(ale)
        self.first_screen = ale.getScreen()
        # Every game starts from this snapshot: it is thirty times quicker than the console's
        # reset, and carries nothing over from the game before.
        self.start = ale.cloneState(include_rng=True)
        self.stamp = zlib.crc32(self.start.serialize())
        """Differs under a version of the emulator whose snapshots do."""
        self._idle = [_run_in(ale)]

    def borrow(self) -> ALEInterface:
        return self._idle.pop() if self._idle else _run_in(self._load())

    def restart(self, ale: ALEInterface) -> None:
        """Snapshots omit the emulator's two screen buffers, and a few games, such as Amidar, leave
        part of their first frame undrawn. The frames played here put the same pixels there."""
        ale.restoreState(self.start)
        for _ in range(3):
            ale.act(Action.NOOP)
        ale.restoreState(self.start)

    def give_back(self, ale: ALEInterface) -> None:
        self._idle.append(ale)

    def _load(self) -> ALEInterface:
        ALEInterface.setLoggerMode(LoggerMode.Error)
        ale = ALEInterface()
        # The emulator's own sticky actions are not in its snapshots, so we do them ourselves.
        ale.setFloat("repeat_action_probability", 0.0)
        ale.setInt("random_seed", 1)
        with roms.plainly_named(self._path) as path:
            ale.loadROM(path)
        for key, offered, choose in (
            ("mode", ale.getAvailableModes(), ale.setMode),
            ("difficulty", ale.getAvailableDifficulties(), ale.setDifficulty),
        ):
            if (value := getattr(self._rules, key)) is not None:
                if value not in offered:
                    raise BadInputError(
                        f"{self.game} has no {key} {value}. "
                        f"--game.{key} takes {', '.join(map(str, offered))} for this game."
                    )
                choose(value)
        ale.reset_game()
        return ale
