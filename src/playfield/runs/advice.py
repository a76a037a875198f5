"""What a verdict can advise, each with the command that does it."""

from pathlib import Path
from typing import NamedTuple

from playfield.algos.registry import ALGOS
from playfield.core.terminal import command_line
from playfield.games.names import is_own_game, names_code
from playfield.policies.user.script import split_reference
from playfield.runs.config.config import CODE_KEYS
from playfield.runs.config.sources import read_config
from playfield.runs.store import folder

_PERSISTENCE = 100
_SMALL_BUDGET = 100_000


class Advice(NamedTuple):
    text: str
    command: str | None = None


def uses_own_code(run: Path, in_training: bool) -> bool:
    """Whether playing the run's agent, or training it further, needs --trust-code."""
    config = read_config(run / folder.CONFIG)
    own_opponents = any(map(split_reference, config.run.get("opponents", ())))
    trains_with_code = own_opponents or any(map(config.game.get, CODE_KEYS))
    return names_code(str(config.game.get("name"))) or (in_training and trains_with_code)


class Adviser:
    def __init__(self, run: Path, steps: int, by_command: bool) -> None:
        """`by_command` is false if the run had something that no flag can give it again."""
        self._run, self._steps, self._config = run, steps, read_config(run / folder.CONFIG)
        self._game = game = str(self._config.game.get("name"))
        values = self._config.algo | {"steps": self._config.run.get("steps")}
        self._numbers = {key: x for key, x in values.items() if isinstance(x, int | float)}
        algo = str(self._config.algo.get("name"))
        is_built_in = algo in ALGOS and not callable(ALGOS[algo].learner)
        has_a_name = names_code(game) or not is_own_game(game)
        self._by_command, self._is_coached = (
            by_command and is_built_in and has_a_name,
            algo == "tamer",
        )

    def train_longer(self, times: int = 2) -> Advice:
        """A larger total also lifts a learning rate that has been annealed to zero."""
        if self._is_coached:
            return Advice("Go on coaching it.")
        total = max(round(float(f"{times * self._steps:.2g}")), int(self._numbers.get("steps", 1)))
        return Advice(
            f"Train it on, to {total:,} steps.",
            self._command("resume", self._run, "--steps", total),
        )

    def explore(self) -> Advice:
        if self._is_coached or self._has_most_to_come:
            return self.train_longer()
        if self._numbers.get("persistence", _PERSISTENCE) < _PERSISTENCE / 4:
            return Advice(
                "Explore further, by holding each random choice for longer.",
                self._again("--algo.persistence", _PERSISTENCE),
            )
        return Advice("Reward progress towards the goal, in the game or with --game.shaping.")

    def learn_slower(self) -> Advice:
        key = next((key for key in ("lr", "sigma") if key in self._numbers), None)
        if self._is_coached or key is None:
            return self.train_longer()
        return Advice(
            f"Train again, with a third of the {'learning rate' if key == 'lr' else 'noise'}.",
            self._again(f"--algo.{key}", f"{self._numbers[key] / 3:.2g}"),
        )

    def find_the_fault(self) -> Advice:
        """A game of the user's own is the first suspect, once the run has had a fair chance."""
        is_early = self._steps < _SMALL_BUDGET or self._has_most_to_come
        if self._is_coached or is_early or not is_own_game(self._game):
            return self.train_longer(5)
        arguments = self._config.game.get("arg", {}).items()
        flags = [word for key, value in arguments for word in ("--game.arg", f"{key}={value!r}")]
        return Advice(
            "Check that the observation shows what a player needs, and is read as you meant.",
            self._command("check", self._game, *flags),
        )

    def sample_actions(self) -> Advice:
        if "greedy" not in self._config.algo:
            return self.train_longer()
        return Advice(
            "Let it sample its actions, as it did in training.",
            self._command("eval", self._run, "--sample"),
        )

    def score_it(self) -> Advice:
        return Advice(
            "More steps may add little, so score it as it is.",
            self._command("eval", self._run),
        )

    @property
    def _has_most_to_come(self) -> bool:
        return 2 * self._steps < self._numbers.get("steps", 0)

    def _again(self, *flags: object) -> str | None:
        return self._command("train", "--config", self._run / folder.CONFIG, *flags)

    def _command(self, verb: str, *words: object) -> str | None:
        trust = ["--trust-code"] * (verb != "check" and uses_own_code(self._run, verb != "eval"))
        command = command_line(["playfield", verb, *words, *trust])
        return command if self._by_command else None
