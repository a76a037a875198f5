"""One sitting of a run, from settings to result: starting it, or picking it up again."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from playfield.agents.files import AgentFile
from playfield.algos.context import Context
from playfield.algos.registry import ALGOS
from playfield.core.errors import BadInputError, GameError
from playfield.core.learner import Learner
from playfield.core.machine import usable_cores
from playfield.core.state import Tree
from playfield.core.storage import write_bytes
from playfield.games.recipe import Probe
from playfield.runs import folder
from playfield.runs.checkpoints import CHECKPOINT, Checkpoints
from playfield.runs.config import Config, settle
from playfield.runs.finding import find_agent_file
from playfield.runs.layers import Layer
from playfield.runs.logs import check_tensorboard
from playfield.runs.loop import Ledger, TrainingLoop
from playfield.runs.progress import FailedRunError, Observer, Run
from playfield.runs.signals import DeferredSignals
from playfield.runs.tally import Tally

log = logging.getLogger("playfield")

_TRIAL_SHARE = 0.05
_LONGEST_TRIAL_SECONDS = 10.0
# Speed drifts as games get longer, and schedules should still finish in time.
_FITTED_SHARE = 0.92


@dataclass(frozen=True, kw_only=True)
class Request:
    flags: Layer
    out: Path | None = None
    config: Path | None = None
    resume: bool = False
    """Continue the run in `out`, if there is one."""
    trust_code: bool = False
    network: Any = None


def sit(request: Request, observers: Sequence[Observer]) -> tuple[Run, int | None]:
    """Returns the run, and the signal that interrupted it, if one did."""
    out, files = request.out, [request.config] if request.config else []
    if request.resume and out is None:
        raise BadInputError("--resume needs --out, the folder of the run to start or continue.")
    with ExitStack() as stack:
        existing = out if out and request.resume and folder.is_run(out) else None
        if existing:
            stack.enter_context(closing(folder.RunFolder(existing))).remove_partial_files()
            files.insert(0, existing / folder.CONFIG)
        elif out:
            folder.check_unused(out)
        config, probe = settle(
            request.flags, files, trust_code=request.trust_code, resuming=bool(existing)
        )
        if config.run.tensorboard:
            check_tensorboard()
        checkpoint = _latest_checkpoint(existing, config) if existing else None
        init = None
        if config.run.init and not checkpoint:
            init = find_agent_file(Path(config.run.init))
            config = config.with_run(init=str(init.resolve()))
        # The time limit in a run's own config was for its first sitting.
        limited = not existing or "minutes" in request.flags.run or config.run.budget is None
        minutes = config.run.minutes if limited else None

        def open_folder() -> Path:
            game = config.recipe.game.name
            path = (
                existing
                or stack.enter_context(
                    closing(folder.RunFolder.create(out, game, config.algo))
                ).path
            )
            write_bytes(path / folder.CONFIG, config.to_toml().encode())
            return path

        # Whatever the user could have got wrong fails here, before anything is on disk.
        try:
            learner = stack.enter_context(closing(_build(config, probe, init, request.network)))
            ledger = _restore(learner, *checkpoint) if checkpoint else Ledger(Tally())
            if ledger.tally.reached(config.run.until) and _asks_for_more(request.flags):
                config = config.with_run(until=None)
            if config.run.budget is None and minutes:
                steps, minutes = _fit_budget(learner, minutes)
                config = config.with_run(steps=steps)
        except GameError as error:
            path, steps = existing or open_folder(), int(checkpoint[0].stem) if checkpoint else 0
            failed = Run(path=path, status="failed", steps=steps, seconds=0.0, score=None)
            raise FailedRunError(error, failed) from error.__cause__
        with DeferredSignals() as signals:
            path = open_folder()
            _announce(config, path, ledger.tally)
            loop = TrainingLoop(config, probe, learner, path, ledger)
            return loop.run(observers, signals, minutes), signals.received


def _asks_for_more(flags: Layer) -> bool:
    return "steps" in flags.run and "until" not in flags.run


def _build(config: Config, probe: Probe, init: Path | None, network: Any) -> Learner:
    run = config.run
    assert run.seed is not None
    assert run.threads is not None
    context = Context(
        recipe=config.recipe,
        probe=probe,
        seed=run.seed,
        cores=usable_cores(run.cores),
        threads=run.threads,
        device=run.device,
        network=network,
        init=AgentFile.read(init).policy if init else None,
    )
    return ALGOS[config.algo].build(config.algo_settings, context)


def _latest_checkpoint(run: Path, config: Config) -> tuple[Path, Tree] | None:
    checkpoint = Checkpoints(run).latest()
    if checkpoint is None:
        if (run / folder.AGENT).exists():
            raise BadInputError(
                f"The checkpoints of {run} are gone. "
                f"Start a new run from its agent, with --init {run}."
            )
        return None
    path, state = checkpoint
    with CHECKPOINT.reading(path):
        now = config.fixed()
        for name, before in state["fixed"].items():
            if now.get(name) != before:
                name = name.replace("_", "-")
                raise BadInputError(
                    f"{run} was started with {name} {before}, and cannot go on with another. "
                    f"Put that back, or start a new run from its agent, with --init {run}."
                )
    return checkpoint


def _restore(learner: Learner, path: Path, state: Tree) -> Ledger:
    with CHECKPOINT.reading(path):
        ledger = msgspec.convert(state["ledger"], Ledger)
        if inexact := learner.restore(state["learner"]):
            log.warning("All learning is kept, but this resume is not exact: %s.", inexact)
    return ledger


def _fit_budget(learner: Learner, minutes: float) -> tuple[int, float]:
    """The steps that fit into `minutes`, and the minutes that are left after finding out.

    The trial is undone, so that the budget in config.toml repeats the run.
    """
    state, began = learner.state(), time.monotonic()
    learner.advance(0.0)  # the first is slow, as kernels load
    steps, start = 0, time.monotonic()
    while not steps or time.monotonic() - start < min(
        _LONGEST_TRIAL_SECONDS, 60 * minutes * _TRIAL_SHARE
    ):
        steps += learner.advance(0.0).steps
    speed = steps / (time.monotonic() - start)
    learner.restore(state)
    seconds = max(60 * minutes - (time.monotonic() - began), 30 * minutes)
    return max(1, round(speed * seconds * _FITTED_SHARE)), seconds / 60


def _announce(config: Config, path: Path, tally: Tally) -> None:
    run = config.run
    assert run.budget is not None
    counted, budget = run.budget
    log.info(
        "%s %s on %s in %s: %s %s, seed %s, %s core%s.",
        f"Resuming from step {tally.steps:,}:" if tally.steps else "Training",
        config.algo,
        config.recipe.game.name,
        path,
        f"{budget:,}",
        counted.replace("_", " "),
        run.seed,
        cores := usable_cores(run.cores),
        "s" * (cores > 1),
    )
