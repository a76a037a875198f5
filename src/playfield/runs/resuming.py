"""Finding the checkpoint that a run goes on from, and going back to it."""

import logging
from dataclasses import dataclass
from pathlib import Path

import msgspec

from playfield.core.errors import BadInputError
from playfield.core.game import GameSpec
from playfield.core.learner import Learner
from playfield.core.settings import flag
from playfield.core.state import Tree
from playfield.core.storage import write_bytes
from playfield.policies.agent_file import AgentFile
from playfield.runs.config.config import Config
from playfield.runs.config.sources import ConfigSource, read_config
from playfield.runs.fingerprint import Fingerprint, changed_files, fingerprint
from playfield.runs.loop import LoopState
from playfield.runs.named_policies import fits
from playfield.runs.stats import RunStats
from playfield.runs.store import folder
from playfield.runs.store.checkpoints import CHECKPOINT, Checkpoints

log = logging.getLogger("playfield")


@dataclass(frozen=True)
class ResumePoint:
    checkpoints: Checkpoints
    path: Path
    loop_state: LoopState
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


def find_resume_point(run: Path, config: Config, spec: GameSpec) -> ResumePoint | None:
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
        loop_state, code = (
            msgspec.convert(state["loop"], LoopState),
            msgspec.convert(state["code"], Fingerprint | None),
        )
        resume_point = ResumePoint(checkpoints, path, loop_state, state["learner"])
    stored = read_config(run / folder.CONFIG)
    edited = [] if code is None else changed_files(code, fingerprint(config))
    if config.game_config.game.family == "user":
        _check_game(run, str(stored.game["name"]), config.game_config.game.name, edited)
    _check_spaces(run, spec)
    _check_budget(run, stored, config, loop_state.stats)
    if edited:
        log.warning(
            "%s changed since step %s. The run goes on, but earlier scores are of the old code.",
            " and ".join(edited),
            f"{loop_state.stats.steps:,}",
        )
    return resume_point


def _check_game(run: Path, before: str, now: str, edited: list[str]) -> None:
    """A game of the user's own may have been moved or edited, but not swapped for another."""
    if before == now:
        return
    (old_file, _, old_name), (new_file, _, new_name) = before.rpartition(":"), now.rpartition(":")
    if old_file.lower().endswith(".py") and new_file.lower().endswith(".py"):
        moved = Path(old_file).name == Path(new_file).name and not Path(old_file).exists()
        same = old_name == new_name and (moved or not edited)
    else:  # as when a class that was handed over in Python is now named by its file
        same = old_name == new_name or (not edited and "lambda" in (old_name, new_name))
    if not same:
        raise BadInputError(
            f"{run} is a run of {before}, and cannot go on with {now}. Choose another --out, and "
            f"to start from this run's agent, add --init {run}."
        )


def _check_spaces(run: Path, spec: GameSpec) -> None:
    if (agent := saved_agent(run)) and not fits(agent.spec, spec):
        then = agent.spec
        raise BadInputError(
            f"{spec.name} has changed. {run} was trained to see {then.observation_space} and "
            f"choose from {then.action_space}, and the game now has {spec.observation_space} and "
            f"{spec.action_space}. Put those back, or start a new run."
        )


def _check_budget(run: Path, stored: ConfigSource, config: Config, stats: RunStats) -> None:
    if config.run.budget is None:
        return
    counted, budget = config.run.budget
    # A run ends on a whole rollout, so it may have passed its own budget.
    if budget < (spent := getattr(stats, counted)) and budget != stored.run.get(counted):
        raise BadInputError(
            f"{run} has done {spent:,} {counted.replace('_', ' ')} already, and "
            f"{flag('', counted)} is the total. Give more than that, or leave it out."
        )


def saved_agent(run: Path) -> AgentFile | None:
    try:
        return AgentFile.read(run / folder.AGENT)
    except BadInputError:  # the next checkpoint mends it
        return None


def keep_agent(run: Path, config: Config, steps: int) -> int:
    """Before a run goes on from `steps`, copy an agent that it might not make again: one that is
    newer than the checkpoint, or one that was to be the last. Gives its steps, or -1."""
    if (agent := saved_agent(run)) is None:
        return -1
    stored = read_config(run / folder.CONFIG).run
    counted, budget = config.run.budget or ("", None)
    if agent.steps > steps or (agent.steps and budget != stored.get(counted)):
        kept = run / f"agent-{agent.steps}.safetensors"
        if not kept.exists():
            write_bytes(kept, (run / folder.AGENT).read_bytes())
        if agent.steps > steps:
            log.warning(
                f"The newest whole checkpoint is of step {steps:,}, and the agent is of step "
                f"{agent.steps:,}. It stays until training has come that far again, and {kept} "
                "keeps a copy."
            )
        else:
            log.info(f"The agent so far is kept as {kept}.")
    return agent.steps
