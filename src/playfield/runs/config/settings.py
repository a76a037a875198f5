"""The settings of a run as a whole. Each is a flag of `train` and a top-level key in TOML."""

from dataclasses import dataclass
from typing import Literal

from playfield.core import limits
from playfield.core.errors import BadInputError
from playfield.core.settings import flag, setting

BUDGETS = ("steps", "episodes", "emulator_frames")
_LARGEST = 2**63 - 1
_SIMULATIONS_HELP = "How far alphazero agents search at each move. 0 is the bare network."


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    steps: int | None = setting(
        None,
        "The budget, in decisions summed over copies.",
        1,
        10**15,
        usual="total_timesteps, n_timesteps",
    )
    episodes: int | None = setting(None, "The budget, in whole games.", 1, 10**15)
    emulator_frames: int | None = setting(None, "The budget, in frames.", 1, 10**15)
    minutes: float | None = setting(
        None, "Stop after this long. With no budget beside it, fit the budget to it.", 0.001, 10**7
    )
    until: float | None = setting(
        None, "Stop once the agent surely averages this score.", usual="reward_threshold"
    )
    seed: int | None = setting(None, "By default one is drawn, printed and recorded.", 0, _LARGEST)
    cores: int | None = setting(None, "Use at most this many. By default, all.", 1, 10**5)
    threads: int | None = setting(
        None, "Of those, how many learn. It changes rounding, so a run keeps its own.", 1, 1024
    )
    device: Literal["auto", "cpu", "cuda", "mps"] = setting(
        "auto",
        "Where the network runs. auto is cuda for ppo on pictures, if it works here, or else cpu.",
    )
    defaults: str = setting(
        "",
        "Use the defaults for this kind of game, such as quick-grid. A game with no preset gets "
        "those that suit it.",
    )
    init: str = setting("", "Start from this agent's weights.")
    demos: tuple[str, ...] = setting(
        (), "Recorded play to learn from: play logs, .bk2 movies, routes or minari:ID."
    )
    teacher: str = setting("", "For clone: any agent, whose choices it learns (DAgger).")
    levels: tuple[str, ...] = setting((), "The levels to play. Atari: games. racing: tracks.")
    opponents: tuple[str, ...] = setting(
        (), "Agents to train against, in a game with several seats. By default, itself."
    )
    eval_every: int = setting(
        0, "Evaluate every N steps, and keep the best agent.", 0, 10**15, usual="eval_freq"
    )
    eval_episodes: int = setting(
        10, "Games in each such evaluation.", 1, limits.EVALUATION_GAMES, usual="n_eval_episodes"
    )
    evaluate: bool = setting(True, "End by scoring the saved agent, beside random play.")
    choose_rule: bool | None = setting(
        None,
        "Before that, keep the better of the greedy and the sampling rule. By default, unless "
        "--algo.greedy is given or the preset says otherwise.",
    )
    record_every: int = setting(
        0, "After every Nth game, film one into the run's videos.", 0, 10**15, usual="capture_video"
    )
    checkpoint_seconds: float = setting(60.0, "Time between checkpoints.", 0, 10**9)
    tensorboard: bool = setting(
        False, "Also log for TensorBoard, in the run's folder.", usual="tensorboard_log"
    )

    def __post_init__(self) -> None:
        given = [flag("", name) for name in BUDGETS if getattr(self, name)]
        if len(given) > 1:
            raise BadInputError(f"{' and '.join(given)} are each a whole budget. Give just one.")

    @property
    def budget(self) -> tuple[str, int] | None:
        """What is counted, and how many."""
        return next(((name, getattr(self, name)) for name in BUDGETS if getattr(self, name)), None)


@dataclass(frozen=True, kw_only=True)
class ScoringSettings:
    """Of `eval` and `watch`."""

    episodes: int = setting(30, "Games to play on each level.", 1, limits.EVALUATION_GAMES)
    seed: int = setting(0, "The same seed plays the same games.", 0, _LARGEST)
    levels: tuple[str, ...] = setting((), "The levels to play. By default, the agent's own.")
    opponents: tuple[str, ...] = setting(
        (), "The agents in the other seats, if there are any. By default, random."
    )
    greedy: bool | None = setting(None, "Take the likeliest action, or sample one.")
    epsilon: float | None = setting(None, "Act greedily, but at random with this chance.", 0, 1)
    simulations: int | None = setting(None, _SIMULATIONS_HELP, 0, limits.SIMULATIONS)
    cores: int | None = setting(None, "Use at most this many. By default, all.", 1, 10**5)


@dataclass(frozen=True, kw_only=True)
class MatchSettings:
    games: int = setting(100, "Games for each group that meets.", 1, limits.EVALUATION_GAMES)
    seed: int = setting(0, "The same seed plays the same games.", 0, _LARGEST)
    levels: tuple[str, ...] = setting((), "The levels to play, in turn.")
    simulations: int | None = setting(None, _SIMULATIONS_HELP, 0, limits.SIMULATIONS)
    cores: int | None = setting(None, "Use at most this many. By default, all.", 1, 10**5)


@dataclass(frozen=True, kw_only=True)
class ServingSettings:
    levels: tuple[str, ...] = setting((), "The levels to draw from, for each game.")
    steps: int | None = setting(None, "End after this many steps.", 1, 10**15)
    minutes: float | None = setting(None, "End after this long.", 1e-6, 10**7)
    seed: int | None = setting(None, "The same seed and actions play the same games.", 0, _LARGEST)
    shared: bool = setting(False, "Let other users connect, as from another container.")


@dataclass(frozen=True, kw_only=True)
class ContestSettings:
    levels: tuple[str, ...] = setting((), "The levels to score. By default, the split test.")
    steps: int = setting(1_000_000, "The steps allowed on each level.", 1, 10**15)
    seed: int = setting(0, "The same seed gives the same result.", 0, _LARGEST)
    init: str = setting("", "Start every level from this agent's weights.")
    cores: int | None = setting(None, "Levels played at once. By default, one a core.", 1, 10**5)


@dataclass(frozen=True, kw_only=True)
class SweepSettings:
    seeds: int | None = setting(
        None, "Independent runs of each setting: 3, or with --trials 1.", 1, limits.SWEEP_RUNS
    )
    trials: int = setting(
        0, "Let Optuna try this many settings of each learner.", 0, limits.SWEEP_RUNS
    )
