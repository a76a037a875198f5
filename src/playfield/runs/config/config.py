"""Every setting of a run, once it is resolved."""

from dataclasses import dataclass, field, replace
from typing import Any

import tomli_w

from playfield.algos.registry import AlgoSettings
from playfield.core.settings import as_values
from playfield.games.config import GameConfig
from playfield.policies.scripted import is_scripted
from playfield.runs.config.settings import RunSettings
from playfield.runs.config.sources import CONFIG_VERSION

CODE_KEYS = ("shaping", "behaviour")
_MAY_CHANGE = ("workers", "timeout", "record", "emulator")
# Files get moved, and servers are started in new folders.
_ANONYMOUS = {"user": "your own", "remote": "a remote one"}


@dataclass(frozen=True, kw_only=True)
class Config:
    run: RunSettings
    game_config: GameConfig
    algo: str
    algo_settings: AlgoSettings
    origins: dict[str, str] = field(default_factory=dict, compare=False)
    """Where each value that is not a default came from."""

    def with_run(self, **changes: Any) -> "Config":
        return replace(self, run=replace(self.run, **changes))

    @property
    def fits_default_minutes(self) -> bool:
        """Whether the budget is one that nobody chose for this game, and so yields to the clock."""
        return (
            bool(self.run.defaults)
            and self.origins.get("steps", "").startswith("preset ")
            and self.run.steps is not None
        )

    def values(self) -> dict[str, Any]:
        """Every setting, by names such as steps and algo.lr."""
        game = {"name": self.game_config.game.name, **self.game_config.settings.values()}
        algo = {"name": self.algo, **as_values(self.algo_settings)}
        sections = {"": as_values(self.run), "game.": game, "algo.": algo}
        return {prefix + key: x for prefix, own in sections.items() for key, x in own.items()}

    def to_toml(self) -> str:
        run = {key: value for key, value in as_values(self.run).items() if value != "none"}
        game = {"name": self.game_config.game.name, **self.game_config.settings.values()}
        algo = {"name": self.algo, **as_values(self.algo_settings)}
        return tomli_w.dumps({"version": CONFIG_VERSION, **run, "game": game, "algo": algo})

    def fixed(self) -> dict[str, Any]:
        """By name, what must stay the same for a checkpoint to be continued."""
        game = self.game_config.game
        values = self.game_config.settings.values()
        return {
            "the game": _ANONYMOUS.get(game.family, game.name),
            "--algo": self.algo,
            "--seed": self.run.seed,
            "--levels": list(self.game_config.levels),
            "--opponents": [name if is_scripted(name) else "a file" for name in self.run.opponents],
            "a count of --demos of": len(self.run.demos),
            **{f"--game.{key}": value for key, value in values.items() if key not in _MAY_CHANGE},
            **{f"--algo.{key}": value for key, value in as_values(self.algo_settings).items()},
        }
