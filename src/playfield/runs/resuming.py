"""Finding the checkpoint that a run goes on from, and going back to it."""

import logging
from dataclasses import dataclass
from pathlib import Path

import msgspec

from playfield.core.errors import BadInputError
from playfield.core.learner import Learner
from playfield.core.state import Tree
from playfield.runs import folder
from playfield.runs.checkpoints import CHECKPOINT, Checkpoints
from playfield.runs.config import Config
from playfield.runs.loop import Ledger

log = logging.getLogger("playfield")


@dataclass(frozen=True)
class Resumption:
    checkpoints: Checkpoints
    path: Path
    ledger: Ledger
    learner_state: Tree

    def check_ranks(self, count: int) -> None:
        with CHECKPOINT.reading(self.path):
            before = len(self.learner_state.get("ranks", [None]))
        if before != count:
            how = f"under torchrun with {before} ranks" if before > 1 else "without torchrun"
            raise BadInputError(
                f"This run was started {how}. Resume it the same way, or use --init."
            )

    def restore(self, learner: Learner) -> None:
        with CHECKPOINT.reading(self.path):
            if inexact := learner.restore(self.learner_state):
                log.warning("All learning is kept, but this resume is not exact: %s.", inexact)


def find_resumption(run: Path, config: Config) -> Resumption | None:
    """None if the run stopped before its first checkpoint, and so starts from the beginning."""
    from_its_agent = f"start a new run from its agent, with --init {run}."
    latest = (checkpoints := Checkpoints(run)).latest()
    if latest is None:
        if (run / folder.AGENT).exists():
            raise BadInputError(f"The checkpoints of {run} are gone. You can {from_its_agent}")
        return None
    path, state = latest
    with CHECKPOINT.reading(path):
        now = config.fixed()
        for name, before in state["fixed"].items():
            if now.get(name) != before:
                raise BadInputError(
                    f"{run} was started with {name.replace('_', '-')} {before}, and cannot go on "
                    f"with another. Put that back, or {from_its_agent}"
                )
        return Resumption(
            checkpoints, path, msgspec.convert(state["ledger"], Ledger), state["learner"]
        )
