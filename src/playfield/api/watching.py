"""`watch`: in a window, as a video, or as numbered pictures."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from inspect import signature
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.api.eval_setup import AgentLike, EvalSetup, pair
from playfield.api.scoring import score_pairing, scoring_settings
from playfield.arena.evaluation import Evaluation, NoGameEndedError
from playfield.arena.play import PlayStep
from playfield.arena.router import NamedPolicy
from playfield.core import limits
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Game, GameSpec
from playfield.core.policy import Decision, Sight, StopPlaying
from playfield.games.build import choose_workers, open_game
from playfield.games.names import GameLike
from playfield.games.transforms.buttons import spelt_out
from playfield.runs.agent_paths import agent_names, find_agent_file
from playfield.runs.config.settings import ScoringSettings
from playfield.ui.notebook import in_notebook, show_video
from playfield.ui.observers import Frames, Overlay
from playfield.ui.video import check_video_path, video_writer
from playfield.ui.viewer import Viewer
from playfield.ui.window import Window, need_display

log = logging.getLogger("playfield")

FrameObserver = Callable[[PlayStep, np.ndarray], None]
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
    simulations: int | None = None,
    weights: Mapping[str, float] | None = None,
    order: Sequence[str] | None = None,
    decision_values: bool = True,
    game_settings: Mapping[str, Any] | None = None,
    progress: bool = False,
    trust_code: bool = False,
) -> Evaluation | None:
    """Show or record the games that `evaluate` would play. None if they were stopped before one
    had ended. See docs/api.md."""
    if in_notebook() and video is None and frames is None and not follow:
        given = {name: x for name, x in locals().items() if name in signature(watch).parameters}
        with TemporaryDirectory() as folder:
            given["video"] = Path(folder, "game.mp4")
            return watch(**given)
    in_window = video is None and frames is None
    if in_window:
        need_display("Write a video instead, as in: --video agent.mp4")
    if video is not None:
        check_video_path(Path(video))
    observers: list[FrameObserver] = [] if frames is None else [Frames(Path(frames))]
    settings = scoring_settings(
        episodes=(UNTIL_CLOSED if follow and in_window else 1) if episodes is None else episodes,
        seed=seed,
        levels=levels,
        opponents=agent_names(opponents),
        greedy=greedy,
        epsilon=epsilon,
        simulations=simulations,
    )

    def paired() -> EvalSetup:
        return pair(
            agent, game, game_settings, settings, trust_code, (weights, order, decision_values)
        )

    setup = paired()
    if follow:
        if not isinstance(agent, str | Path):
            raise BadInputError("To follow a run, name its folder.")
        latest = _Latest(find_agent_file(Path(agent)), lambda: paired().agent.policy)
        setup = replace(setup, agent=NamedPolicy(setup.agent.name, latest))
    with ExitStack() as stack:
        played = stack.enter_context(open_to_show(setup))
        spec = played.spec
        if video is not None:
            add = stack.enter_context(video_writer(Path(video), spec.steps_per_second))
            observers.append(lambda _, image: add(image))
        if in_window:
            viewer = Viewer(
                stack.enter_context(closing(Window(spec.name))), spec.steps_per_second, {}
            )
            observers.append(Overlay(viewer, spec, _names(setup, spec)))
        settings = replace(settings, **setup.fixed)
        result = show(played, setup, settings, observers, progress and not in_window)
    if video is not None and in_notebook():
        show_video(Path(video))
    return result


def open_to_show(setup: EvalSetup, as_text: bool = False) -> Game:
    game_config, game_info = setup.game_config.for_scoring(), setup.game_info
    workers = choose_workers(game_config, game_info, 1, 1, render=True)
    return open_game(
        game_config,
        game_info,
        1,
        workers,
        fallback_steps=limits.EVALUATION_STEPS,
        render=True,
        as_text=as_text,
    )


def show(
    game: Game,
    setup: EvalSetup,
    settings: ScoringSettings,
    observers: Sequence[FrameObserver],
    progress: bool = False,
) -> Evaluation | None:
    def look(play_step: PlayStep) -> None:
        if play_step.step.moved[0] or play_step.step.fresh[0]:
            try:
                image = game.render(0)
            except GameError as error:
                cause = f"{game.spec.name} could not be drawn: {error.cause}"
                raise GameError(cause, trace=error.trace) from None
            for observer in observers:
                observer(play_step, image)

    with suppress(NoGameEndedError):
        return score_pairing(game, setup, settings, progress, look)
    return None


def record_video(setup: EvalSetup, path: Path, seconds: float, seed: int = 0) -> None:
    """The start of one game, on the first level."""
    with (
        open_to_show(setup) as game,
        video_writer(path, rate := game.spec.steps_per_second) as add,
    ):
        frames = iter(range(max(2, round(seconds * rate))))

        def record(play_step: PlayStep, image: np.ndarray) -> None:
            add(image)
            if next(frames, None) is None or play_step.step.ended[0]:
                raise StopPlaying

        show(game, setup, ScoringSettings(episodes=1, seed=seed), [record])


def _names(setup: EvalSetup, spec: GameSpec) -> Sequence[str]:
    """Of the agent's own actions."""
    view = getattr(setup.agent.policy, "view", None)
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
