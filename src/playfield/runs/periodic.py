"""Evaluation during training, and the best agent so far."""

from contextlib import suppress
from pathlib import Path

from playfield.agents.files import AgentFile
from playfield.arena.evaluation import open_for_scoring, score
from playfield.arena.table import Contestant
from playfield.core.errors import BadInputError
from playfield.core.game import Game
from playfield.core.learner import StoredPolicy
from playfield.core.machine import usable_cores
from playfield.games.recipe import Probe
from playfield.runs.config import Config
from playfield.runs.contestants import opponents_for

EVALUATION_METRICS = ("eval_mean", "eval_low", "eval_high")


def save_agent(
    path: Path,
    policy: StoredPolicy,
    config: Config,
    probe: Probe,
    steps: int,
    score: float | None = None,
) -> None:
    settings = config.recipe.settings
    AgentFile(
        algo=config.algo,
        steps=steps,
        score=score,
        spec=probe.spec,
        rules=settings.rules,
        view=settings.view,
        policy=policy.state(),
    ).write(path)


class PeriodicEvaluation:
    """Plays on games of its own, with the same seeds each time, so training is not disturbed."""

    def __init__(self, config: Config, probe: Probe, best: Path) -> None:
        self._config, self._probe, self._best = config, probe, best
        self._game: Game | None = None
        # From the file and not the checkpoint, because the file may be the newer of the two.
        self._best_score: float | None = None
        with suppress(BadInputError):
            self._best_score = AgentFile.read(best).score

    def __call__(self, policy: StoredPolicy, steps: int) -> dict[str, float]:
        run, recipe = self._config.run, self._config.recipe
        if self._game is None:
            cores = usable_cores(run.cores)
            self._opponents = opponents_for(run.opponents, self._probe.spec, recipe)
            self._game = open_for_scoring(recipe, self._probe, run.eval_episodes, cores)
        # Not the seed that `eval` uses by default, which would flatter the agent chosen here.
        seed = (run.seed or 0) + 1
        result = score(
            self._game,
            Contestant("", policy),
            self._opponents,
            rules=recipe.rules,
            games=run.eval_episodes,
            seed=seed,
        )
        if self._best_score is None or result.mean >= self._best_score:
            save_agent(self._best, policy, self._config, self._probe, steps, result.mean)
            self._best_score = result.mean
        return dict(zip(EVALUATION_METRICS, (result.mean, *result.ci95), strict=True))

    def close(self) -> None:
        if self._game is not None:
            self._game.close()
