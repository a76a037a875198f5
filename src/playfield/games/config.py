"""What it takes to make the same game again, in a worker or on another day."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.core.errors import BadInputError, GameError
from playfield.core.game import GameSpec
from playfield.games.gym.registrations import Registrations
from playfield.games.settings import GameSettings, Rules


@dataclass(frozen=True, kw_only=True)
class GameName:
    """A name that has been looked up. No code of the user's has run."""

    name: str
    family: str
    """Which source plays it, as `local.py` lists them."""
    group: str = ""
    """The relatives that it shares a preset with, such as mujoco."""
    preset: str = ""
    """Its own preset, where that is not its name."""
    rules: dict[str, Any] = field(default_factory=dict)
    """Settings that the name itself stands for, as ALE/Pong-v5 does for sticky actions."""
    factory: Callable[..., Any] | None = None
    """Makes a game that was handed over in Python."""
    registrations: Registrations | None = field(default=None, compare=False)
    """The ids that such a factory may ask Gymnasium for."""

    @property
    def presets(self) -> list[str]:
        return [self.group, self.preset or self.name]


@dataclass(frozen=True)
class GameConfig:
    game: GameName
    settings: GameSettings = field(default_factory=GameSettings)
    levels: tuple[str, ...] = ()

    @property
    def rules(self) -> Rules:
        return self.settings.rules

    def with_vector(self, **changes: Any) -> "GameConfig":
        vector = replace(self.settings.vector, **changes)
        return replace(self, settings=replace(self.settings, vector=vector))

    def for_scoring(self) -> "GameConfig":
        """On ale-py, so that no fault of our own Atari core can flatter a score."""
        return self.with_vector(emulator="ale")

    def observation(self, *offered: str) -> str:
        """The chosen one of the observations that the game offers; by default the first."""
        kind = self.rules.observation
        if kind not in ("default", *offered):
            raise BadInputError(
                f"{self.game.name} has no {kind} observation. "
                f"--game.observation takes {' or '.join(offered)} for this game."
            )
        return offered[0] if kind == "default" else kind


@dataclass(frozen=True, kw_only=True)
class GameInfo:
    """What a look at one copy of a game showed."""

    spec: GameSpec
    step_seconds: float = 0.0
    """What one frame of one copy takes, with its share of the resets."""
    binary: tuple[str, ...] = ()
    """The parts of the observation that held only 0 and 1 in a short random trial."""
    shaded: tuple[str, ...] = ()
    """The pictures of floats that held only their 256 shades there, and not only the two ends."""
    has_goals: bool = False
    """It can say what any step would have paid, had the goal been another."""
    copy_bytes: int = 0
    dropped: tuple[str, ...] = ()
    """Parts of the observation that cannot be learned from."""
    groups: tuple[tuple[int, ...], ...] = ()
    """Of a console's pad, what can be held at once: one mask of buttons from each group."""
    fault: GameError | None = None
    """Why the game failed as soon as it was played, if it did."""
    stays_here: bool = False
    """It cannot be handed to a worker."""
    render_modes: tuple[str, ...] = ()
    """Those that an environment declares."""

    def render_mode(self, as_text: bool = False) -> str:
        """A game that declares only text is filmed as text. One for people may print its board."""
        modes = self.render_modes
        text = next((mode for mode in ("ansi", "text", "ascii") if mode in modes), "")
        if as_text:
            return text or ("human" if "human" in modes and "rgb_array" not in modes else "")
        return text if text and "rgb_array" not in modes else "rgb_array"


@dataclass(frozen=True)
class Resize:
    """The first steps of a view, which a source may do itself to pass on fewer bytes."""

    height: int
    width: int
    grey: bool

    @property
    def space(self) -> spaces.Box:
        return spaces.Box(0, 255, (self.height, self.width, 1 if self.grey else 3), np.uint8)


@dataclass(frozen=True, kw_only=True)
class BuildArgs:
    """A request for copies of a game, as a source gets it."""

    game_config: GameConfig
    spec: GameSpec
    """What the source must give, with the number of copies."""
    render: str = ""
    """Gymnasium's render mode, if the game is to be shown."""
    shrink: Resize | None = None
