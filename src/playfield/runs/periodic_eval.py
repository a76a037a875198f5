"""Evaluation during training, and the best agent so far."""

from contextlib import suppress
from pathlib import Path

from playfield.arena.evaluation import open_for_scoring, score
from playfield.arena.router import NamedPolicy
from playfield.core.errors import BadInputError
from playfield.core.game import Game
from playfield.core.learner import StoredPolicy
from playfield.core.machine import usable_cores
from playfield.games.config import GameInfo
from playfield.policies.agent_file import AgentFile
from playfield.runs.config.config import Config
from playfield.runs.named_policies import opponents_for

EVALUATION_METRICS = ("eval_mean", "eval_low", "eval_high")


def agent_file(
    policy: StoredPolicy,
    config: Config,
    game_info: GameInfo,
    steps: int,
    score: float | None = None,
) -> AgentFile:
    settings = config.game_config.settings
    return AgentFile(
        algo=config.algo,
        steps=steps,
        score=score,
        spec=game_info.spec,
        rules=settings.rules,
        view=settings.view,
        policy=policy.state(),
    )


class PeriodicEvaluation:
    """Plays on games of its own, with the same seeds each time, so training is not disturbed."""

    def __init__(self, config: Config, game_info: GameInfo, best: Path) -> None:
        self._config, self._game_info, self._best = config, game_info, best
        self._game: Game | None = None
        # From the file and not the checkpoint, because the file may be the newer of the two.
        self._best_score: float | None = None
        with suppress(BadInputError):
            self._best_score = AgentFile.read(best).score

    def __call__(self, policy: StoredPolicy, steps: int) -> dict[str, float]:
        run, game_config = self._config.run, self._config.game_config
        if self._game is None:
            cores = usable_cores(run.cores)
            self._opponents = opponents_for(run.opponents, self._game_info.spec, game_config)
            self._game = open_for_scoring(game_config, self._game_info, run.eval_episodes, cores)
        # Not the seed that `eval` uses by default, which would flatter the agent chosen here.
        seed = (run.seed or 0) + 1
        result = score(
            self._game,
            NamedPolicy("", policy),
            self._opponents,
            rules=game_config.rules,
            games=run.eval_episodes,
            seed=seed,
        )
        if self._best_score is None or result.mean >= self._best_score:
            agent_file(policy, self._config, self._game_info, steps, result.mean).write(self._best)
            self._best_score = result.mean
        return dict(zip(EVALUATION_METRICS, (result.mean, *result.ci95), strict=True))

    def close(self) -> None:
        if self._game is not None:
            self._game.close()
