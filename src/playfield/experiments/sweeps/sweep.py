"""Running a sweep. Its journal lets the same command go on after a stop."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from playfield.algos.registry import look_up_algo
from playfield.arena.executor import Executor
from playfield.arena.executors import open_executor
from playfield.core.errors import BadInputError, GameError
from playfield.core.formatting import format_score
from playfield.core.machine import available_memory, usable_cores
from playfield.core.settings import parse
from playfield.core.storage import write_bytes, writing
from playfield.experiments.job_log import BEST, JobLog, open_journal
from playfield.experiments.sweeps import search
from playfield.experiments.sweeps.plans import Setting, check_size, grid_settings, read_grid
from playfield.experiments.sweeps.standings import Standing, standings
from playfield.experiments.sweeps.trials import Trial, Verdict, run_trial
from playfield.games.build import memory_for_copies
from playfield.games.config import GameInfo
from playfield.games.transforms.view import View
from playfield.runs.config.config import Config
from playfield.runs.config.resolve import resolve_config
from playfield.runs.config.settings import RunSettings, SweepSettings
from playfield.runs.config.sources import ConfigSource, merge, read_config
from playfield.runs.fingerprint import agent_files, own_files
from playfield.runs.store.folder import short_name

log = logging.getLogger("playfield")

_GAMES = 30
_PROCESS_BYTES = 700_000_000


@dataclass(frozen=True, kw_only=True)
class SweepRequest:
    flags: ConfigSource
    settings: SweepSettings
    algos: Sequence[str] = ()
    grid: Sequence[str] = ()
    out: Path | None = None
    config: Path | None = None
    trust_code: bool = False
    cluster: str = ""


class Sweep:
    def __init__(self, request: SweepRequest) -> None:
        """Every setting is checked here, before anything is on disk."""
        self._request, trials = request, request.settings.trials
        axes = read_grid(request.grid)
        files = [request.config] if request.config else []
        named = ConfigSource(algo={"name": request.algos[0]} if request.algos else {})
        first, _ = resolve_config(
            merge([request.flags, named]), files, trust_code=request.trust_code
        )
        self._common = common = merge([*map(read_config, files), request.flags])
        self._game = first.game_config.game
        if self._game.family == "remote" or (trials and request.grid):
            raise BadInputError("A sweep cannot use a contest server, or both --grid and --trials.")
        self._algos = list(dict.fromkeys(map(look_up_algo, request.algos or [first.algo])))
        own = parse(
            RunSettings,
            {"seed": 0, "eval_episodes": _GAMES}
            | {k: v for k, v in common.run.items() if k in ("seed", "eval_episodes", "cores")},
            "",
        )
        self._seeds = range(
            own.seed or 0, (own.seed or 0) + (request.settings.seeds or (1 if trials else 3))
        )
        check_size(axes, len(self._algos) * max(1, trials) * len(self._seeds))
        self._grid = grid_settings(self._algos, axes)
        self._games = own.eval_episodes
        self._spaces = {
            algo: search.search_space(algo, common.algo) for algo in self._algos if trials
        }
        needed, self._files = 0, list[Path]()
        for setting in self._grid:
            config, game_info = resolve_config(setting.flags(common, 0), [])
            needed = max(needed, _bytes_for(config, game_info))
            used = own_files(config) + agent_files(config.run.init)
            self._files = list(dict.fromkeys(self._files + used))
        self._at_once = max(1, min(usable_cores(own.cores), available_memory() // needed))
        self._history: list[tuple[Setting, Sequence[Verdict]]] = []

    def run(self) -> tuple[Path, list[Standing]]:
        request, common = self._request, self._common
        out = request.out or Path(
            "runs", f"sweep-{short_name(self._game.name)}-{'-'.join(self._algos)}"
        )
        asked: dict[str, Any] = {
            "--algo": self._algos,
            "--grid": request.grid,
            "a search": bool(self._spaces),
        }
        asked |= {"the flags": {key: value for key, value in common.run.items() if key != "cores"}}
        asked |= {"the game": common.game, "the learner's settings": common.algo}
        asked |= {"--seeds": len(self._seeds) if self._spaces else "any"}
        # Apart even on one core, so that a run that crashes cannot take the sweep with it.
        with (
            open_executor(self._at_once, request.cluster, apart=True) as jobs,
            open_journal(out, "sweep.json", asked, self._files) as job_log,
        ):
            log.info(
                "Sweeping %s in %s. If it is stopped, the same command goes on.",
                self._game.name,
                out,
            )
            if not self._spaces:
                self._try(self._grid, (), jobs, job_log)
            for algo, space in self._spaces.items():
                for tried in range(0, request.settings.trials, search.BATCH):
                    past = [entry for entry in self._history if entry[0].algo == algo]
                    batch = search.suggest(algo, space, past, self._seeds[0], search.BATCH)
                    self._try(
                        batch[: request.settings.trials - tried], search.bars(past), jobs, job_log
                    )
            table = standings(self._history)
            if table[0].scores:
                best, _ = resolve_config(self._history[table[0].number][0].flags(common, 0), [])
                write_bytes(
                    out / BEST,
                    best.with_run(seed=None, cores=None, threads=None, device="auto")
                    .to_toml()
                    .encode(),
                )
        return out, table

    def _try(
        self, settings: list[Setting], bars: tuple[float, ...], jobs: Executor, job_log: JobLog
    ) -> None:
        names, waiting = list[list[str]](), {}
        for setting in settings:
            stem = short_name(setting.label.replace("/", "-").replace(":", "-"))[:80]
            number = len(names) + sum(past.algo == setting.algo for past, _ in self._history) + 1
            names.append([f"{number:02d}-{stem}-seed{seed}" for seed in self._seeds])
            for name, seed in zip(names[-1], self._seeds, strict=True):
                # A failure may have been the machine's, as a full disk or a killed worker is.
                if name not in job_log.done or job_log.result(name, Verdict).status == "failed":
                    trial = Trial(
                        flags=setting.flags(self._common, seed), games=self._games, bars=bars
                    )
                    folder = None if self._request.cluster else job_log.folder / name
                    waiting[jobs.submit(run_trial, trial, folder)] = name
        for future in jobs.as_they_end(list(waiting)):
            self._record(waiting[future], jobs, future, job_log)
        for setting, own in zip(settings, names, strict=True):
            self._history.append((setting, [job_log.result(name, Verdict) for name in own]))

    def _record(self, name: str, jobs: Executor, future: object, job_log: JobLog) -> None:
        try:
            verdict, files = jobs.result(future)
        except GameError as crash:
            verdict, files = Verdict(status="failed", error=str(crash)), {}
        for file, data in files.items():
            with writing(folder := job_log.folder / name):
                folder.mkdir(exist_ok=True)
            write_bytes(folder / Path(file).name, data)
        job_log.record(name, asdict(verdict))
        log.info(
            "%s: %s", name, verdict.status if verdict.score is None else format_score(verdict.score)
        )


def _bytes_for(config: Config, game_info: GameInfo) -> int:
    settings = config.game_config.settings
    seen = sum(array.nbytes for array in View(settings.view, game_info.spec).start(1).values())
    replay: int = getattr(config.algo_settings, "buffer", 0) * seen // settings.view.frames
    return _PROCESS_BYTES + memory_for_copies(game_info, settings.vector.copies, 0) + replay
