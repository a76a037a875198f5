"""`watch`: in a window, as a video, or as numbered pictures."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.api.pairing import AgentLike, Pairing, pair
from playfield.api.scoring import score_pairing, scoring_settings
from playfield.arena.evaluation import Evaluation, NoGameEndedError
from playfield.arena.play import Moment
from playfield.arena.table import Contestant
from playfield.core import limits
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Game, GameSpec
from playfield.core.policy import Decision, Enough, Sight
from playfield.games.build import choose_workers, open_game
from playfield.games.names import GameLike
from playfield.games.transforms.buttons import spelt_out
from playfield.runs.finding import agent_names, find_agent_file
from playfield.runs.settings import ScoringSettings
from playfield.ui.onlookers import Commentary, Frames
from playfield.ui.video import check_video_path, video_writer
from playfield.ui.viewer import Viewer
from playfield.ui.window import Window, need_display

log = logging.getLogger("playfield")

Onlooker = Callable[[Moment, np.ndarray], None]
UNTIL_CLOSED = 100_000


def watch(
    agent: AgentLike,
    game: GameLike | None = None,
    *,
    video: str | Path | None = None,
    frames: str | Path | None = None,
    follow: bool = False,
    episodes: int | str | None = None,
    seed: int = 0,
    levels: Sequence[str] = (),
    opponents: Sequence[str | Path] = (),
    greedy: bool | None = None,
    epsilon: float | None = None,
    weights: Mapping[str, float] | None = None,
    order: Sequence[str] | None = None,
    decision_values: bool = True,
    game_settings: Mapping[str, Any] | None = None,
    progress: bool = False,
    trust_code: bool = False,
) -> Evaluation | None:
    """Show or record the games that `evaluate` would play. None if they were stopped before one
    had ended. See docs/api.md."""
    in_window = video is None and frames is None
    if in_window:
        need_display("Write a video instead, as in: --video agent.mp4")
    if video is not None:
        check_video_path(Path(video))
    onlookers: list[Onlooker] = [] if frames is None else [Frames(Path(frames))]
    settings = scoring_settings(
        episodes=(UNTIL_CLOSED if follow and in_window else 1) if episodes is None else episodes,
        seed=seed,
        levels=levels,
        opponents=agent_names(opponents),
        greedy=greedy,
        epsilon=epsilon,
    )

    def paired() -> Pairing:
        return pair(
            agent, game, game_settings, settings, trust_code, (weights, order, decision_values)
        )

    pairing = paired()
    if follow:
        if not isinstance(agent, str | Path):
            raise BadInputError("To follow a run, name its folder.")
        latest = _Latest(find_agent_file(Path(agent)), lambda: paired().agent.policy)
        pairing = replace(pairing, agent=Contestant(pairing.agent.name, latest))
    with ExitStack() as stack:
        played = stack.enter_context(open_to_show(pairing))
        spec = played.spec
        if video is not None:
            add = stack.enter_context(video_writer(Path(video), spec.steps_per_second))
            onlookers.append(lambda _, picture: add(picture))
        if in_window:
            viewer = Viewer(
                stack.enter_context(closing(Window(spec.name))), spec.steps_per_second, {}
            )
            onlookers.append(Commentary(viewer, spec, _names(pairing, spec)))
        return show(
            played,
            pairing,
            replace(settings, **pairing.fixed),
            onlookers,
            progress and not in_window,
        )


def open_to_show(pairing: Pairing) -> Game:
    recipe, probe = pairing.recipe, pairing.probe
    workers = choose_workers(recipe, probe, 1, 1, render=True)
    return open_game(recipe, probe, 1, workers, fallback_steps=limits.EVALUATION_STEPS, render=True)


def show(
    game: Game,
    pairing: Pairing,
    settings: ScoringSettings,
    onlookers: Sequence[Onlooker],
    progress: bool = False,
) -> Evaluation | None:
    def look(moment: Moment) -> None:
        if moment.step.moved[0] or moment.step.fresh[0]:
            try:
                picture = game.render(0)
            except GameError as error:
                cause = f"{game.spec.name} could not be drawn: {error.cause}"
                raise GameError(cause, trace=error.trace) from None
            for onlooker in onlookers:
                onlooker(moment, picture)

    with suppress(NoGameEndedError):
        return score_pairing(game, pairing, settings, progress, look)
    return None


def film(pairing: Pairing, path: Path, seconds: float, seed: int = 0) -> None:
    """The start of one game, on the first level."""
    with (
        open_to_show(pairing) as game,
        video_writer(path, rate := game.spec.steps_per_second) as add,
    ):
        frames = iter(range(max(2, round(seconds * rate))))

        def record(moment: Moment, picture: np.ndarray) -> None:
            add(picture)
            if next(frames, None) is None or moment.step.ended[0]:
                raise Enough

        show(game, pairing, ScoringSettings(episodes=1, seed=seed), [record])


def _names(pairing: Pairing, spec: GameSpec) -> Sequence[str]:
    """Of the agent's own actions."""
    view = getattr(pairing.agent.policy, "view", None)
    if view and view.settings.egocentric:
        return ("left", "straight", "right")
    if spec.board:
        return [str(move + 1) for move in range(spec.actions.choices)]
    names = (view and spelt_out(view.settings.buttons)) or spec.buttons or spec.action_names
    if not names and isinstance(space := spec.action_space, spaces.Discrete):
        return [str(action) for action in range(space.start, space.start + space.n)]
    return names


class _Latest:
    """Loads the agent again before each game, if its file has changed."""

    def __init__(self, path: Path, load: Callable[[], Any]) -> None:
        self._path, self._load, self._stamp, self._policy = (
            path,
            load,
            path.stat().st_mtime_ns,
            load(),
        )
        self.view = getattr(self._policy, "view", None)

    def start(self, rows: int) -> Any:
        if (stamp := self._path.stat().st_mtime_ns) != self._stamp:
            self._stamp, self._policy = stamp, self._load()
            log.info("Now showing the run's latest agent.")
        return self._policy.start(rows)

    def act(self, sight: Sight, memory: Any) -> Decision:
        decision: Decision = self._policy.act(sight, memory)
        return decision
