"""What `playfield sweep atari-5` does: five games stand in for all 57 (Aitchison et al. 2023)."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from playfield.api.scoring import evaluate
from playfield.api.training import run_request
from playfield.arena.evaluation import Evaluation
from playfield.runs.config.sources import ConfigSource, merge
from playfield.runs.session import TrainRequest

WEIGHTS = {
    "Atari-5": {
        "battle_zone": 0.3820,
        "double_dunk": 0.0679,
        "name_this_game": 0.3108,
        "phoenix": 0.1241,
        "qbert": 0.0805,
    },
    "Atari-3": {"battle_zone": 0.3706, "name_this_game": 0.5133, "phoenix": 0.1015},
}


def estimates(of_human: Mapping[str, float]) -> dict[str, float]:
    """Of the median human-normalised score, in percent, from each game's, where a human's is 1."""
    return {
        name: math.prod((1 + max(0, 100 * of_human[game])) ** w for game, w in weights.items()) - 1
        for name, weights in WEIGHTS.items()
    }


def train_each(request: TrainRequest, out: Path, games: int) -> list[Evaluation]:
    """One after another, each on all the cores, so that its minutes mean what `train`'s do."""
    results = []
    for game in WEIGHTS["Atari-5"]:
        flags = merge(
            [ConfigSource(run={"seed": 0}), request.flags, ConfigSource(game={"name": game})]
        )
        run, interrupt = run_request(
            replace(request, flags=flags, out=out / game, resume=True), None, progress=True
        )
        if interrupt:
            raise KeyboardInterrupt
        results.append(evaluate(run.path, episodes=games, progress=True))
    return results
