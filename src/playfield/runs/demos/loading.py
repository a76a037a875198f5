"""From `--demos` and `--teacher` to what a learner is given."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from playfield.arena.router import NamedPolicy
from playfield.core.errors import BadInputError, did_you_mean
from playfield.core.game import GameSpec
from playfield.core.settings import as_values
from playfield.core.storage import is_clutter
from playfield.games.build import early_resize
from playfield.games.config import GameInfo
from playfield.games.demonstrations import Demonstration, Demonstrations
from playfield.games.retro.catalogue import PREFIX
from playfield.games.retro.movies import is_movie, read_movie
from playfield.policies.agent_file import AgentFile
from playfield.policies.loading import load_policy
from playfield.policies.route import Route
from playfield.runs.agent_paths import find_agent_file
from playfield.runs.config.config import Config
from playfield.runs.demos import minari
from playfield.runs.demos.replaying import replay
from playfield.runs.named_policies import named_policy
from playfield.runs.store import folder
from playfield.runs.store.play_logs import LoggedGame, PlayLog, is_play_log, read_play_log

log = logging.getLogger("playfield")

_MOST_STARTS = 2000


def pin_demos(names: Sequence[str]) -> tuple[str, ...]:
    """The same recordings, by names that hold from any folder. A folder stands for those in it."""
    return tuple(found for name in names for found in _files(name))


def _files(name: str) -> list[str]:
    if minari.is_dataset(name):
        return [name]
    if not (path := Path(name)).exists():
        raise BadInputError(
            f"There is no recording '{name}'.{did_you_mean(name, map(str, path.parent.glob('*')))} "
            "--demos takes play logs, .bk2 movies, go-explore runs and minari:ID."
        )
    if path.is_file() or folder.is_run(path):
        return [str(find_agent_file(path).resolve())]
    inside = [p for p in path.iterdir() if (is_play_log(p) or is_movie(p)) and not is_clutter(p)]
    if not inside:
        raise BadInputError(f"{path} holds no play log or movie. `playfield play` writes a log.")
    return sorted(str(file.resolve()) for file in inside)


def load_demos(config: Config, game_info: GameInfo) -> Demonstrations | None:
    if not (names := config.run.demos):
        return None
    game_config, games = config.game_config, list[Demonstration]()
    spec = _shown(config, game_info)
    logs = {name: _recording(Path(name)) for name in names if not minari.is_dataset(name)}
    moves = sum(len(own) for each in logs.values() for game in each.games for own in game.moves)
    saves = game_config.settings.wrappers.demo_starts > 0
    for name in names:
        if name in logs:
            every = -(-moves // _MOST_STARTS) if saves else 0
            games += replay(name, logs[name], config, game_info, every)
        else:
            games += minari.read_dataset(
                name, game_info.spec, early_resize(game_config, game_info.spec)
            )
    if not games:
        raise BadInputError(f"No move was made in {names[0]}. Record some play first.")
    if saves and not any(game.snapshots for game in games):
        raise BadInputError(
            "No game can start from a dataset, which holds no seeds or snapshots. Leave out "
            "--game.demo-starts, or add a play log or a route to --demos."
        )
    demos, mean = Demonstrations(spec, games), np.mean([game.reward.sum() for game in games])
    log.info(
        f"Demonstrations: {len(games):,} game{'s' * (len(games) > 1)} of {demos.steps:,} steps in "
        f"all, with a mean score of {mean:,.4g}."
    )
    return demos


def _shown(config: Config, game_info: GameInfo) -> GameSpec:
    spec = replace(game_info.spec, seats=1, metrics=(), max_steps=0)
    shrink = early_resize(config.game_config, spec)
    return replace(spec, observation_space=shrink.space) if shrink else spec


def _recording(path: Path) -> PlayLog:
    """Any kind, as a play log."""
    if is_play_log(path):
        return read_play_log(path)
    if is_movie(path):  # which holds no score
        movie, rules = read_movie(path), {"frame_skip": 1, "full_actions": True}
        game = LoggedGame(0, [movie.presses.tolist()], score=np.nan)
        name, levels = PREFIX + movie.game, [str(path)]
        return PlayLog(game=name, rules=rules, levels=levels, seed=0, against=[], games=[game])
    if not isinstance(route := load_policy(file := AgentFile.read(path), path), Route):
        raise BadInputError(
            f"{path} is an agent, and not a recording. Record it with `playfield eval {path} "
            "--log games.json`, or name it as the --teacher of --algo clone."
        )
    return PlayLog(
        game=file.spec.name,
        rules=as_values(file.rules),
        levels=list(file.spec.levels),
        seed=route.seed,
        against=[],
        games=[LoggedGame(0, [route.actions.tolist()], route.score)],
    )


def load_teacher(config: Config, game_info: GameInfo) -> NamedPolicy | None:
    if not (name := config.run.teacher):
        return None
    teacher = named_policy(name, game_info.spec, config.game_config)
    if isinstance(teacher.policy, Route):
        raise BadInputError(
            f"{name} is a route, which cannot react to a pupil. Give it as --demos."
        )
    return teacher
