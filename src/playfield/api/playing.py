"""What `playfield play` does."""

import secrets
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from playfield.api.eval_setup import EvalSetup
from playfield.api.games import plain_game_config
from playfield.api.scoring import score_pairing, scoring_settings
from playfield.api.watching import UNTIL_CLOSED, open_to_show, show
from playfield.arena.evaluation import NoGameEndedError
from playfield.arena.play import PlayStep
from playfield.arena.router import NamedPolicy
from playfield.core.errors import BadInputError
from playfield.core.settings import as_values
from playfield.games.build import inspect_game
from playfield.games.names import look_up
from playfield.runs.named_policies import opponents_for, with_simulations
from playfield.runs.store.play_logs import PlayLog, new_log_path
from playfield.ui.keyboard import Keyboard, key_guide
from playfield.ui.observers import Overlay
from playfield.ui.terminal import Terminal
from playfield.ui.viewer import Viewer
from playfield.ui.window import Window, has_display, need_display


def play_by_hand(
    game: str,
    options: Mapping[str, Any],
    game_settings: Mapping[str, Any],
    terminal: bool,
    log_to: Path | None,
) -> tuple[PlayLog, Path]:
    """`options` may have episodes, seed, levels and opponents."""
    settings = scoring_settings(
        **{"episodes": UNTIL_CLOSED, "seed": secrets.randbelow(2**31), **options}
    )
    game_config = plain_game_config(look_up(game), game_settings, settings.levels)
    spec = (game_info := inspect_game(game_config)).spec
    guide, path = key_guide(spec), new_log_path(spec.name, log_to)
    if len(game_config.levels) > 1:
        raise BadInputError("A person plays one level at a time. Name one with --levels.")
    if terminal and not spec.board:
        raise BadInputError(
            f"--terminal can show only tictactoe and connect-four, not {game}. "
            "Leave it out, to play in a window."
        )
    if not spec.board:
        need_display("Only tictactoe and connect-four can be played in the terminal.")
    opponents = opponents_for(settings.opponents, spec, game_config)
    opponents = with_simulations(opponents, settings.simulations)
    log = PlayLog(
        game=spec.name,
        rules=as_values(game_config.rules),
        levels=list(game_config.levels),
        seed=settings.seed,
        against=[opponent.name for opponent in opponents],
    )

    def keep(play_step: PlayStep, *_: object) -> None:
        log.note(play_step)
        if play_step.step.finished:
            log.write(path)

    setup = EvalSetup(
        NamedPolicy("you", typist := Terminal(spec)), opponents, game_config, game_info
    )
    with ExitStack() as stack, suppress(NoGameEndedError):
        stack.callback(lambda: log.write(path) if log.games else None)
        played = stack.enter_context(open_to_show(setup))
        if terminal or not has_display():

            def tell(play_step: PlayStep) -> None:
                keep(play_step)
                typist.announce(play_step)

            score_pairing(played, setup, settings, False, tell)
        else:
            spec = played.spec
            viewer = Viewer(
                stack.enter_context(closing(Window(spec.name))), spec.steps_per_second, guide
            )
            setup = replace(setup, agent=NamedPolicy("you", Keyboard(viewer, spec)))
            show(played, setup, settings, [keep, Overlay(viewer, spec, (), typed=True)])
    return log, path
