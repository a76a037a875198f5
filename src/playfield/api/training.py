"""`train` and `resume`."""

import inspect
import logging
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from typing import Any, ParamSpec

from playfield.arena.router import NamedPolicy
from playfield.core import limits
from playfield.core.errors import BadInputError, did_you_mean
from playfield.core.machine import under_torchrun
from playfield.games.config import GameInfo
from playfield.games.names import GameLike
from playfield.policies.agent_file import AgentFile
from playfield.runs.agent_paths import agent_names
from playfield.runs.config.config import Config
from playfield.runs.config.settings import RunSettings
from playfield.runs.config.sources import ConfigSource
from playfield.runs.config.usual_names import advice_for
from playfield.runs.named_policies import opponents_for
from playfield.runs.progress import Observer, Run
from playfield.runs.session import TrainRequest, run_training
from playfield.runs.store import folder
from playfield.runs.verdict import judge
from playfield.ui.progress import TrainingDisplay, shows_progress

log = logging.getLogger("playfield")

Settings = Mapping[str, Any] | None
P = ParamSpec("P")


def _with_our_names(function: Callable[P, Run]) -> Callable[P, Run]:
    """An argument that is named as in another library gets ours as a suggestion."""

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> Run:
        for name in options.keys() - inspect.signature(function).parameters.keys():
            algo = arguments[1] if len(arguments) > 1 else options.get("algo") or "ppo"
            if advice := advice_for(name, str(algo).lower()):
                raise BadInputError(f"`train` has no argument {name}.{advice}")
        return function(*arguments, **options)

    return checked


@_with_our_names
def train(
    game: GameLike | None = None,
    algo: str | None = None,
    *,
    steps: int | str | None = None,
    episodes: int | str | None = None,
    emulator_frames: int | str | None = None,
    minutes: float | None = None,
    until: float | None = None,
    seed: int | None = None,
    cores: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    config: str | Path | None = None,
    preset: str | None = None,
    defaults: str | None = None,
    init: str | Path | None = None,
    demos: Sequence[str | Path] | str | Path | None = None,
    teacher: str | Path | None = None,
    levels: Sequence[str] | None = None,
    opponents: Sequence[str | Path] | None = None,
    eval_every: int | str | None = None,
    eval_episodes: int | None = None,
    evaluate: bool | None = None,
    choose_rule: bool | None = None,
    checkpoint_seconds: float | None = None,
    tensorboard: bool | None = None,
    record_every: int | str | None = None,
    cluster: str = "",
    track: Sequence[str] | str = (),
    game_settings: Settings = None,
    algo_settings: Settings = None,
    network: Any = None,
    callback: Observer | None = None,
    progress: bool | None = None,
    trust_code: bool = False,
) -> Run:
    """Train an agent. The arguments are the flags of `playfield train`; see docs/api.md."""
    given = locals()
    run = {name: given[name] for name in (*RunSettings.__dataclass_fields__, "preset")}
    run |= {"init": init and str(init), "opponents": opponents and agent_names(opponents)}
    run |= {"teacher": teacher and str(teacher), "demos": demos and agent_names(demos)}
    request = TrainRequest(
        flags=flags_of(run, game, game_settings, algo, algo_settings),
        out=None if out is None else Path(out),
        config=None if config is None else Path(config),
        resume=resume,
        trust_code=trust_code,
        network=network,
        cluster=cluster,
        track=[track] if isinstance(track, str) else track,
    )
    result, interrupt = run_request(request, callback, shows_progress(progress))
    if interrupt:
        signal.raise_signal(interrupt)  # now that the run is saved, the program may have it
    return result


def resume(
    run: str | Path,
    *,
    steps: int | str | None = None,
    minutes: float | None = None,
    cores: int | None = None,
    device: str | None = None,
    cluster: str = "",
    track: Sequence[str] | str = (),
    game: GameLike | None = None,
    opponents: Sequence[str | Path] | None = None,
    demos: Sequence[str | Path] | str | Path | None = None,
    teacher: str | Path | None = None,
    game_settings: Settings = None,
    network: Any = None,
    callback: Observer | None = None,
    progress: bool | None = None,
    trust_code: bool = False,
) -> Run:
    """Continue a run from its last checkpoint, to its own budget or to a new total of `steps`."""
    return train(
        game,
        out=existing_run(run),
        resume=True,
        steps=steps,
        minutes=minutes,
        cores=cores,
        device=device,
        cluster=cluster,
        track=track,
        opponents=opponents,
        demos=demos,
        teacher=teacher,
        game_settings=game_settings,
        network=network,
        callback=callback,
        progress=progress,
        trust_code=trust_code,
    )


def flags_of(
    run: Mapping[str, Any], game: Any, game_settings: Settings, algo: Any, algo_settings: Settings
) -> ConfigSource:
    """What the caller said, leaving out whatever is None."""

    def section(name: Any, settings: Settings) -> dict[str, Any]:
        return {**(settings or {}), **({} if name is None else {"name": name})}

    given = {key: value for key, value in run.items() if value is not None}
    return ConfigSource.of(
        {**given, "game": section(game, game_settings), "algo": section(algo, algo_settings)}
    )


def existing_run(run: str | Path) -> Path:
    path = Path(run)
    if not folder.is_run(path):
        runs = (str(config.parent) for config in path.parent.glob(f"*/{folder.CONFIG}"))
        raise BadInputError(
            f"{path} is not a run: it has no {folder.CONFIG}.{did_you_mean(str(path), runs)} "
            "Name a folder that `playfield train` made."
        )
    return path


def run_request(
    request: TrainRequest, callback: Observer | None, progress: bool
) -> tuple[Run, int | None]:
    with ExitStack() as stack:
        if under_torchrun():
            from playfield.runs.distributed import ProcessGroup, run_worker_rank

            ranks = stack.enter_context(closing(ProcessGroup(request.flags)))
            if ranks.rank:
                return run_worker_rank(ranks), None
            request = replace(request, ranks=ranks)
        request = replace(request, film=_film, as_agent=partial(_as_agent, request.network))
        display = [stack.enter_context(TrainingDisplay())] if progress else []
        run, interrupt = run_training(request, [*display, *([callback] if callback else [])])
        run = _with_verdict(run, request)
        if request.ranks:
            request.ranks.outcome = run
        return run, interrupt


def _with_verdict(run: Run, request: TrainRequest) -> Run:
    if run.evaluation is None:
        return run
    by_command = request.network is None and request.ranks is None
    try:
        return replace(run, verdict=judge(run.path, run.steps, run.evaluation, by_command))
    except BadInputError as error:  # a log was damaged as the run went on, but the agent is whole
        log.warning("The run gets no verdict. %s", error)
        return run


def _as_agent(network: Any, file: AgentFile) -> Any:
    from playfield.api.agent import Agent

    return Agent(f"the agent of step {file.steps:,}", network, file=file)


def _film(config: Config, game_info: GameInfo, policy: Any, path: Path, seed: int) -> None:
    from playfield.api.eval_setup import EvalSetup
    from playfield.api.watching import record_video

    opponents = opponents_for(config.run.opponents, game_info.spec, config.game_config)
    record_video(
        EvalSetup(NamedPolicy("", policy), opponents, config.game_config, game_info),
        path,
        limits.CLIP_SECONDS,
        seed,
    )
