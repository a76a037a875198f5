"""Whether a run can use its `--demos` and `--teacher`."""

from playfield.algos.registry import ALGOS
from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.machine import under_torchrun
from playfield.runs.config.config import Config


def check_imitation(config: Config, spec: GameSpec) -> None:
    run, starts = config.run, config.game_config.settings.wrappers.demo_starts
    if run.teacher and config.algo != "clone":
        raise BadInputError(
            f"--teacher is for --algo clone. Train a clone first, and start {config.algo} from it "
            "with --init, or record the teacher with `playfield eval --log` and give --demos."
        )
    if run.demos and not ALGOS[config.algo].takes_demos:
        able = ", ".join(name for name, algo in ALGOS.items() if algo.takes_demos)
        raise BadInputError(f"{config.algo} cannot learn from --demos. These can: {able}.")
    if run.demos and under_torchrun():
        raise BadInputError("--demos is for one machine. Start the run without torchrun.")
    if run.demos and (config.game_config.game.family == "remote" or not spec.early_reset):
        raise BadInputError(
            f"{spec.name} cannot start a game from a recorded seed, which --demos needs. "
            "Name the game itself, and not a server or a vector of its copies."
        )
    if starts and (not run.demos or run.teacher or spec.seats > 1):
        raise BadInputError(
            "--game.demo-starts is for a game of one player, with --demos and no --teacher. "
            "Leave it out."
        )
    if config.algo == "go-explore" and (run.episodes or run.eval_every):
        raise BadInputError(
            "go-explore plays no whole games. Leave out --episodes and --eval-every."
        )
