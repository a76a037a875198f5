"""What `playfield report` does."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from playfield.api.eval_setup import EvalSetup, pair
from playfield.api.outputs import check_replaceable
from playfield.api.scoring import score_pairing
from playfield.api.training import existing_run
from playfield.api.watching import record_video
from playfield.arena.evaluation import Evaluation, open_for_scoring
from playfield.arena.router import NamedPolicy
from playfield.arena.statistics import baselines
from playfield.core.errors import BadInputError, PlayfieldError
from playfield.core.machine import usable_cores
from playfield.core.storage import write_bytes
from playfield.core.usercode import UntrustedCodeError
from playfield.policies.scripted import RandomPolicy
from playfield.runs.advice import uses_own_code
from playfield.runs.config.settings import ScoringSettings
from playfield.runs.progress import FinalEvaluation, Verdict
from playfield.runs.store import folder
from playfield.runs.store.history import History, read_history
from playfield.runs.verdict import judge
from playfield.ui.charts import Groups, curves_png, new_figure
from playfield.ui.report import Played, Section, is_report, page
from playfield.ui.variants import by_game

log = logging.getLogger("playfield")

_CLIP_SECONDS, _MOST_LEVELS = 15, 5


def write_report(
    names: Sequence[str], out: Path, settings: ScoringSettings, trust_code: bool, overlay: bool
) -> tuple[list[Path], list[Path]]:
    """Returns the runs, and those of them that could be filmed."""
    if out.suffix.lower() not in (".html", ".png") or out.is_dir() or not out.parent.is_dir():
        raise BadInputError(
            f"Cannot write {out}. Name an .html or .png file in a folder that exists."
        )
    check_replaceable(out, "a report", is_report)
    paths = list(dict.fromkeys(path for name in names for path in _runs_in(Path(name))))
    games = by_game(list(map(read_history, paths)), overlay)
    new_figure()  # a missing extra is better found before the games than after
    if out.suffix.lower() == ".png":
        write_bytes(out, curves_png(games))
        return paths, []
    sections = {game: _section(groups, settings, trust_code) for game, groups in games.items()}
    write_bytes(out, page(sections).encode(errors="replace"))
    played = (each for section in sections.values() for each in section.played.items())
    return paths, [path for path, shown in played if shown.clip]


def _runs_in(path: Path) -> list[Path]:
    inside = sorted(config.parent for config in path.glob(f"*/{folder.CONFIG}"))
    return inside if inside and not folder.is_run(path) else [existing_run(path)]


def _section(groups: Groups, settings: ScoringSettings, trust_code: bool) -> Section:
    section, seen = Section(groups), dict[Path, object]()
    is_one_game = len({run.game for run in section.runs}) == 1
    for run in section.runs:
        log.info("Playing %s.", run.path)
        section.played[run.path] = played = Played()
        try:
            setup = pair(run.path, None, None, settings, trust_code)
            if len(levels := setup.game_config.levels) > _MOST_LEVELS:
                setup = pair(
                    run.path,
                    None,
                    None,
                    replace(settings, levels=levels[:_MOST_LEVELS]),
                    trust_code,
                )
            played.result = _evaluate(setup, settings)
            if played.result.human_normalised is not None and is_one_game:
                section.human = (baselines(run.game) or (None, None))[1]
            # Random play is no yardstick for a run with another game, or other rules or levels.
            conditions = (run.game, setup.game_config.rules, setup.game_config.levels)
            if conditions not in seen.values():
                seen[run.path] = conditions
                with suppress(PlayfieldError):
                    random = NamedPolicy("random", RandomPolicy(setup.game_info.spec))
                    section.random[run.path] = _evaluate(replace(setup, agent=random), settings)
            first = next(path for path in seen if seen[path] == conditions)
            # The logs are of the run's own levels and opponents, so the scores must be too.
            if len(levels) <= _MOST_LEVELS and not run.settings.get("opponents"):
                played.verdict = _verdict(run, played.result, section.random.get(first), trust_code)
            with TemporaryDirectory() as scratch:
                record_video(setup, clip := Path(scratch, "clip.mp4"), _CLIP_SECONDS)
                played.clip = clip.read_bytes()
        except UntrustedCodeError:
            played.why_not = "It plays a game of its own, which needs --trust-code."
        except PlayfieldError as error:
            played.why_not = str(error).splitlines()[-1]
    return section


def _verdict(
    run: History, agent: Evaluation, random: Evaluation | None, trust_code: bool
) -> Verdict | None:
    if random is None or "step" not in run.series:
        return None
    final = FinalEvaluation(
        mean=agent.mean, ci95=agent.ci95, games=len(agent.scores), random=random.mean
    )
    # A command to paste must not trust code that the user has not.
    by_command = trust_code or not uses_own_code(run.path, in_training=True)
    return judge(run.path, int(run.series["step"][-1, 0]), final, by_command)


def _evaluate(setup: EvalSetup, settings: ScoringSettings) -> Evaluation:
    with open_for_scoring(
        setup.game_config, setup.game_info, settings.episodes, usable_cores(None)
    ) as game:
        return score_pairing(game, setup, settings, False, lambda _: None)
