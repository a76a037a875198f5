"""One session of a run, from settings to result: starting it, or picking it up again."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from playfield.algos.context import CoachMaker, Context
from playfield.algos.registry import ALGOS, EVOLUTION
from playfield.core.errors import BadInputError, GameError, PlayfieldError, RunError
from playfield.core.learner import Learner, StoredPolicy
from playfield.core.machine import usable_cores
from playfield.core.policy import StopPlaying
from playfield.core.storage import write_bytes, writing
from playfield.games.config import GameInfo
from playfield.policies.agent_file import AGENT, AgentFile
from playfield.policies.loading import load_policy
from playfield.policies.route import Route
from playfield.runs.agent_paths import find_agent_file
from playfield.runs.config.config import Config
from playfield.runs.config.general import DEFAULT_MINUTES
from playfield.runs.config.resolve import resolve_config
from playfield.runs.config.sources import ConfigSource
from playfield.runs.demos.loading import load_demos, load_teacher
from playfield.runs.final_eval import Evaluator, replay_route
from playfield.runs.learners import build_learner
from playfield.runs.loop import LoopState, TrainingLoop
from playfield.runs.progress import FailedRunError, Observer, Progress, Run
from playfield.runs.resuming import find_resume_point, keep_agent
from playfield.runs.signals import DeferredSignals
from playfield.runs.stats import RunStats
from playfield.runs.store import folder
from playfield.runs.store.checkpoints import Checkpoints
from playfield.runs.store.logs import check_tensorboard
from playfield.runs.summary import describe_setup
from playfield.runs.time_budget import cap_budget, fit_budget
from playfield.runs.tracking.trackers import Trackers

if TYPE_CHECKING:
    from playfield.nets.torso import OwnNetwork
    from playfield.runs.distributed import ProcessGroup

log = logging.getLogger("playfield")


@dataclass(frozen=True, kw_only=True)
class TrainRequest:
    flags: ConfigSource
    out: Path | None = None
    config: Path | None = None
    resume: bool = False
    """Continue the run in `out`, if there is one."""
    trust_code: bool = False
    network: "OwnNetwork | None" = None
    cluster: str = ""
    """Never stored, so that no file can make Playfield connect."""
    track: Sequence[str] = ()
    """Nor is this a setting, for the same reason."""
    ranks: "ProcessGroup | None" = None
    as_agent: Callable[[AgentFile], Any] = lambda file: file
    film: Callable[[Config, GameInfo, StoredPolicy, Path, int], None] | None = None
    """film(config, game_info, policy, path, seed) records a game."""
    coach: CoachMaker | None = None


def run_training(request: TrainRequest, observers: Sequence[Observer]) -> tuple[Run, int | None]:
    """Returns the run, and the signal that interrupted it, if one did."""
    with ExitStack() as held:
        return TrainingSession(request, held).train(observers)


class TrainingSession:
    def __init__(self, request: TrainRequest, held: ExitStack) -> None:
        self._request, self._held, self._trackers = request, held, Trackers(request.track)
        self._existing = existing = self._lock_existing_run()
        self._learning = held.enter_context(ExitStack())
        files = [path for path in (existing and existing / folder.CONFIG, request.config) if path]
        self._config, self._game_info = resolve_config(
            request.flags,
            files,
            trust_code=request.trust_code,
            resuming=bool(existing),
            own_network=request.network is not None,
        )
        if self._config.run.tensorboard:
            check_tensorboard()
        self._resume_point = existing and find_resume_point(
            existing, self._config, self._game_info.spec
        )
        self._loop_state = (
            self._resume_point.loop_state if self._resume_point else LoopState(RunStats())
        )
        self._minutes = self._config.run.minutes
        if existing and self._config.run.budget:
            self._forget_earlier_stops()

    def _lock_existing_run(self) -> Path | None:
        out, resume = self._request.out, self._request.resume
        if out and resume and folder.is_run(out):
            self._held.enter_context(closing(folder.RunFolder(out))).remove_partial_files()
            return out
        if out:
            folder.check_unused(out)
        elif resume:
            raise BadInputError("--resume needs --out, the folder of the run to start or continue.")
        return None

    def _forget_earlier_stops(self) -> None:
        """A time limit is for one session, and a score already reached yields to more steps."""
        given, until = self._request.flags.run, self._config.run.until
        if "minutes" not in given:
            self._minutes = None
        if "steps" in given and "until" not in given and self._loop_state.reached is not None:
            until = None
        self._config = self._config.with_run(minutes=None, until=until)

    def train(self, observers: Sequence[Observer]) -> tuple[Run, int | None]:
        try:
            # Whatever the user could have got wrong fails here, before anything is on disk.
            learner = self._ready_learner()
        except GameError as error:
            path, stats = self._existing or self._write_config(), self._loop_state.stats
            raise FailedRunError(error, stats.outcome(path, "failed")) from error.__cause__
        with DeferredSignals() as signals:
            steps = self._loop_state.stats.steps
            agent_steps = keep_agent(self._existing, self._config, steps) if self._existing else -1
            path = self._write_config()
            self._announce(path)
            checkpoints = (
                self._resume_point.checkpoints if self._resume_point else Checkpoints(path)
            )
            if self._config.run.record_every and self._request.film:
                observers = [*observers, self._recorder(learner, path)]
            loop = TrainingLoop(
                self._config,
                self._game_info,
                learner,
                checkpoints,
                self._loop_state,
                agent_steps,
                self._request.as_agent,
                self._trackers,
            )
            self._trackers.start(path, self._config.values())
            status = "failed"
            self._held.callback(lambda: self._trackers.finish(status))
            run = loop.run(observers, signals, self._minutes)
            self._learning.close()  # some games can be open only once
            status = (run := self._evaluated(run, signals)).status
            if self._trackers.is_active and status != "interrupted":
                self._track_result(run)
            return run, signals.received

    def _track_result(self, run: Run) -> None:
        if final := run.evaluation:
            scores = {"mean": final.mean, "low": final.ci95[0], "high": final.ci95[1]}
            scores["random"] = final.random
            self._trackers.log(run.steps, {f"final_{name}": x for name, x in scores.items()})
        if self._config.game_config.game.family == "remote":
            return
        try:
            policy = load_policy(
                AgentFile.read(path := run.path / folder.AGENT), path, self._request.network
            )
            self._trackers.add_video(self._film(policy, run.path / "videos/final.mp4", 0))
        except PlayfieldError as error:
            log.info("There is no final video: %s", str(error).splitlines()[-1])

    def _film(self, policy: StoredPolicy, video: Path, seed: int) -> Path:
        assert self._request.film is not None
        with writing(video.parent):
            video.parent.mkdir(exist_ok=True)
        self._request.film(self._config, self._game_info, policy, video, seed)
        return video

    def _evaluated(self, run: Run, signals: DeferredSignals) -> Run:
        """Settle the saved agent's action rule, and score it."""
        config, path = self._config, run.path / folder.AGENT
        if (
            not config.run.evaluate
            or run.status == "interrupted"
            or config.game_config.game.family == "remote"
        ):
            return run

        def stop_if_asked() -> None:
            if signals.received:
                raise StopPlaying

        file = AgentFile.read(path)
        try:
            if isinstance(saved := load_policy(file, path, self._request.network), Route):
                return replace(run, route=replay_route(saved, config, self._game_info))
            log.info("Scoring the saved agent.")
            with closing(
                Evaluator(config, self._game_info, self._loop_state.stats, stop_if_asked)
            ) as evaluator:
                if (policy := evaluator.with_better_rule(saved)) is not saved:
                    replace(file, policy=policy.state()).write(path)
                return replace(run, evaluation=evaluator.report(policy))
        except StopPlaying:
            return replace(run, status="interrupted")
        except RunError as error:
            raise FailedRunError(error, replace(run, status="failed")) from error.__cause__

    def _recorder(self, learner: Learner, path: Path) -> Observer:
        every, filmed = self._config.run.record_every, self._loop_state.stats.episodes

        def record(now: Progress) -> None:
            nonlocal filmed
            if (number := now.episodes // every * every) > filmed:
                filmed = number
                self._film(learner.policy(), path / f"videos/game-{number:08d}.mp4", number)

        return record

    def _ready_learner(self) -> Learner:
        config, run = self._config, self._config.run
        assert run.seed is not None
        assert run.threads is not None
        context = Context(
            game_config=config.game_config,
            game_info=self._game_info,
            seed=run.seed,
            cores=usable_cores(run.cores),
            threads=run.threads,
            device=config.run.device,
            network=self._request.network,
            cluster=self._request.cluster,
            coach=self._request.coach,
            init=self._first_weights() if run.init and not self._resume_point else None,
            demos=load_demos(config, self._game_info),
            teacher=load_teacher(config, self._game_info),
        )
        learner = self._build(context)
        self._learning.callback(learner.close)
        if self._resume_point:
            self._resume_point.restore(learner)
        if run.budget is None and self._minutes:
            steps, self._minutes = fit_budget(learner, self._minutes)
            self._config = self._config.with_run(steps=steps)
        elif config.fits_default_minutes and run.steps and config.algo != "tamer":
            steps = cap_budget(learner, run.steps, DEFAULT_MINUTES)
            self._config = self._config.with_run(steps=steps)
        return learner

    def _build(self, context: Context) -> Learner:
        config, ranks = self._config, self._request.ranks
        if context.cluster and EVOLUTION not in ALGOS[config.algo].kinds:
            raise BadInputError(
                f"--cluster is for evolution, sweep and eval, not {config.algo}. To train ppo on "
                "several machines, start it with torchrun."
            )
        if self._resume_point:
            self._resume_point.check_ranks(ranks.count if ranks else 1)
        if ranks:
            from playfield.runs.distributed import DistributedLearner

            return DistributedLearner(ranks, config, context)
        return build_learner(config, context)

    def _first_weights(self) -> dict[str, Any]:
        path = find_agent_file(Path(self._config.run.init))
        self._config = self._config.with_run(init=str(path.resolve()))
        policy = AgentFile.read(path).policy
        with AGENT.reading(path):
            return {name: array.copy() for name, array in policy["weights"].items()}

    def _write_config(self) -> Path:
        config, path = self._config, self._existing
        if path is None:
            made = folder.RunFolder.create(
                self._request.out, config.game_config.game.name, config.algo
            )
            path = self._held.enter_context(closing(made)).path
        write_bytes(path / folder.CONFIG, config.to_toml().encode())
        return path

    def _announce(self, path: Path) -> None:
        config, steps = self._config, self._loop_state.stats.steps
        assert config.run.budget is not None
        (counted, budget), cores = config.run.budget, usable_cores(config.run.cores)
        switches = getattr(config.algo_settings, "summary", "")
        learner = f"{config.algo} ({switches})" if switches else config.algo
        log.info(
            f"{f'Resuming from step {steps:,}:' if steps else 'Training'} {learner} on "
            f"{config.game_config.game.name} in {path}: {budget:,} {counted.replace('_', ' ')}, "
            f"seed {config.run.seed}, {cores} core{'s' * (cores > 1)}, device {config.run.device}."
        )
        if not steps:
            for line in describe_setup(config, self._game_info, self._request.network is not None):
                log.info("  %s", line)
