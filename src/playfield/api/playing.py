"""What `playfield play` does."""

import secrets
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from playfield.api.eval_setup import EvalSetup
from playfield.api.games import plain_game_config
from playfield.api.scoring import new_log, score_pairing, scoring_settings
from playfield.api.watching import UNTIL_CLOSED, open_to_show, show
from playfield.arena.evaluation import NoGameEndedError
from playfield.arena.play import PlayStep
from playfield.arena.router import NamedPolicy
from playfield.core.errors import BadInputError
from playfield.core.policy import Decision, Policy, Sight
from playfield.games.build import inspect_game
from playfield.games.names import look_up
from playfield.policies.scripted import RandomPolicy
from playfield.runs.config.settings import ScoringSettings
from playfield.runs.named_policies import opponents_for, with_simulations
from playfield.runs.store.play_logs import PlayLog, new_log_path
from playfield.ui.boards import as_drawn, board_of
from playfield.ui.key_maps import Binding, read_keys
from playfield.ui.keyboard import Keyboard, key_guide
from playfield.ui.observers import Overlay
from playfield.ui.terminal import Terminal, can_be_typed
from playfield.ui.viewer import Viewer
from playfield.ui.window import Window, has_display, need_display


def play_by_hand(
    game: str,
    options: Mapping[str, Any],
    game_settings: Mapping[str, Any],
    terminal: bool,
    log_to: Path | None,
    keys: Sequence[str] = (),
) -> tuple[PlayLog, Path]:
    """`options` may have episodes, seed, levels, opponents and simulations."""
    settings = scoring_settings(
        **{"episodes": UNTIL_CLOSED, "seed": secrets.randbelow(2**31), **options}
    )
    game_config = plain_game_config(look_up(game), game_settings, settings.levels)
    spec = (game_info := inspect_game(game_config)).spec
    bindings, path = read_keys(keys, spec), new_log_path(spec.name, log_to)
    if len(game_config.levels) > 1:
        raise BadInputError("A person plays one level at a time. Name one with --levels.")
    if terminal and keys:
        raise BadInputError("--keys is for the window. Leave out it or --terminal.")
    key_guide(spec, None, bindings)  # which refuses what no person could play
    opponents = opponents_for(settings.opponents, spec, game_config)
    opponents = with_simulations(opponents, settings.simulations)
    setup = EvalSetup(NamedPolicy("you", RandomPolicy(spec)), opponents, game_config, game_info)
    log = new_log(setup, settings.seed)

    def keep(play_step: PlayStep, *_: object) -> None:
        log.note(play_step)
        if play_step.step.finished:
            log.write(path)

    with ExitStack() as stack, suppress(NoGameEndedError):
        stack.callback(lambda: log.write(path) if log.games else None)
        in_window = has_display() and not terminal
        if (in_window and (keys or _is_drawn(setup))) or not _in_terminal(setup, settings, keep):
            if terminal:
                raise BadInputError(
                    f"--terminal is for a game that renders text, as with render_mode='ansi', and "
                    f"has one choice a step. Leave it out, to play {game} in a window."
                )
            need_display("Only a game that renders text can be played in the terminal.")
            _in_window(setup, settings, bindings, keep)
    return log, path


def _is_drawn(setup: EvalSetup) -> bool:
    """Unless it says otherwise. OpenSpiel's games, for one, are only text."""
    return "rgb_array" in (setup.game_info.render_modes or ["rgb_array"])


def _in_terminal(setup: EvalSetup, settings: ScoringSettings, keep: Callable[..., None]) -> bool:
    """False if the game cannot be played so."""
    if not can_be_typed(setup.game_info.spec) or setup.game_config.game.family == "remote":
        return False
    with open_to_show(setup, as_text=True) as game:
        game.reset(np.ones(1, bool), np.zeros(1, np.uint64), np.zeros(1, np.int64))
        if game.text(0) is None:
            return False
        typist = Terminal(game)

        def tell(play_step: PlayStep) -> None:
            keep(play_step)
            typist.announce(play_step)

        score_pairing(game, replace(setup, agent=NamedPolicy("you", typist)), settings, False, tell)
    return True


def _in_window(
    setup: EvalSetup,
    settings: ScoringSettings,
    bindings: Sequence[Binding],
    keep: Callable[..., None],
) -> None:
    with open_to_show(setup) as game, closing(Window(game.spec.name)) as window:
        spec, rivals = game.spec, [_Overheard(opponent.policy) for opponent in setup.opponents]
        board = (found := board_of(spec) if _is_drawn(setup) else None) and as_drawn(found, game)
        viewer = Viewer(window, spec.steps_per_second, key_guide(spec, board, bindings))
        setup = replace(
            setup,
            agent=NamedPolicy("you", Keyboard(viewer, spec, board, bindings)),
            opponents=[replace(x, policy=y) for x, y in zip(setup.opponents, rivals, strict=True)],
        )
        names = [str(move + 1) for move in range(spec.actions.choices)]
        overlay = Overlay(viewer, spec, names, True, lambda: rivals[0].search if rivals else {})
        show(game, setup, settings, [keep, overlay])


class _Overheard:
    """Keeps what an opponent's latest search found, for the window."""

    def __init__(self, policy: Policy) -> None:
        self._policy, self.search = policy, dict[str, np.ndarray]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._policy, name)

    def start(self, rows: int) -> Any:
        self.search = {}
        return self._policy.start(rows)

    def act(self, sight: Sight, memory: Any) -> Decision:
        if "visits" in (decision := self._policy.act(sight, memory)).extras:
            self.search = {name: values[0] for name, values in decision.extras.items()}
        return decision
