"""What `playfield play` does."""

import secrets
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from playfield.api.games import plain_recipe
from playfield.api.pairing import Pairing
from playfield.api.scoring import score_pairing, scoring_settings
from playfield.api.watching import UNTIL_CLOSED, open_to_show, show
from playfield.arena.evaluation import NoGameEndedError
from playfield.arena.play import Moment
from playfield.arena.table import Contestant
from playfield.core.errors import BadInputError
from playfield.core.settings import as_values
from playfield.games.build import probe_game
from playfield.games.names import look_up
from playfield.runs.contestants import opponents_for
from playfield.runs.play_logs import PlayLog, new_log_path
from playfield.ui.keyboard import Keyboard, key_guide
from playfield.ui.onlookers import Commentary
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
    recipe = plain_recipe(look_up(game), game_settings, settings.levels)
    spec = (probe := probe_game(recipe)).spec
    guide, path = key_guide(spec), new_log_path(spec.name, log_to)
    if len(recipe.levels) > 1:
        raise BadInputError("A person plays one level at a time. Name one with --levels.")
    if terminal and not spec.board:
        raise BadInputError(
            f"--terminal can show only tictactoe and connect-four, not {game}. "
            "Leave it out, to play in a window."
        )
    if not spec.board:
        need_display("Only tictactoe and connect-four can be played in the terminal.")
    opponents = opponents_for(settings.opponents, spec, recipe)
    log = PlayLog(
        game=spec.name,
        rules=as_values(recipe.rules),
        levels=list(recipe.levels),
        seed=settings.seed,
        against=[opponent.name for opponent in opponents],
    )

    def keep(moment: Moment, *_: object) -> None:
        log.note(moment)
        if moment.step.finished:
            log.write(path)

    pairing = Pairing(Contestant("you", typist := Terminal(spec)), opponents, recipe, probe)
    with ExitStack() as stack, suppress(NoGameEndedError):
        stack.callback(lambda: log.write(path) if log.games else None)
        played = stack.enter_context(open_to_show(pairing))
        if terminal or not has_display():

            def tell(moment: Moment) -> None:
                keep(moment)
                typist.announce(moment)

            score_pairing(played, pairing, settings, False, tell)
        else:
            spec = played.spec
            viewer = Viewer(
                stack.enter_context(closing(Window(spec.name))), spec.steps_per_second, guide
            )
            pairing = replace(pairing, agent=Contestant("you", Keyboard(viewer, spec)))
            show(played, pairing, settings, [keep, Commentary(viewer, spec, (), typed=True)])
    return log, path
