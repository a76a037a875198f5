"""Sample Factory's own Atari example, which also logs the raw score of each whole game.

Its usual log has clipped rewards for each life. This runs in that library's own environment.
"""

from typing import Any

from sample_factory.algo.utils.misc import EPISODIC
from sample_factory.train import make_runner
from sample_factory.utils.utils import log
from sf_examples.atari.train_atari import parse_atari_args, register_atari_components


def log_whole_game(_runner: Any, message: dict[str, Any], _policy: int) -> None:
    if (score := message[EPISODIC].get("RecordEpisodeStatistics_reward")) is not None:
        log.info("Whole game: %f", score.item())


if __name__ == "__main__":
    register_atari_components()
    _, runner = make_runner(parse_atari_args())
    runner.register_episodic_stats_handler(log_whole_game)
    runner.init()
    runner.run()
