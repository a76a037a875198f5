"""What `playfield teach` does."""

from contextlib import ExitStack, closing
from dataclasses import replace

from playfield.algos.tamer.coach import ScriptedCoach
from playfield.algos.tamer.settings import TamerSettings
from playfield.api.training import run_request
from playfield.core.feedback import Coach
from playfield.games.config import GameConfig, GameInfo
from playfield.games.transforms.buttons import spelt_out
from playfield.runs.named_policies import named_policy
from playfield.runs.progress import Run
from playfield.runs.session import TrainRequest
from playfield.ui.coaching import KEYS, Person
from playfield.ui.viewer import Viewer
from playfield.ui.window import Window, need_display


def teach(request: TrainRequest, expert: str | None) -> tuple[Run, int | None]:
    """With an expert, a scripted coach stands in for the person, and no window opens."""
    if expert is None:
        need_display("A scripted coach needs none: add --coach AGENT.")
    people: list[Person] = []
    with ExitStack() as stack:

        def coach(
            game_config: GameConfig, game_info: GameInfo, settings: TamerSettings, seed: int
        ) -> Coach:
            if expert is not None:
                return ScriptedCoach(
                    named_policy(expert, game_info.spec, game_config), settings.pace, seed
                )
            window = stack.enter_context(closing(Window(game_info.spec.name)))
            names = spelt_out(game_config.settings.view.buttons) or game_info.spec.action_names
            people.append(Person(Viewer(window, settings.pace * settings.hold, KEYS), names))
            return people[0]

        def goes_on(_: object) -> bool:
            return not any(person.has_left for person in people)

        return run_request(replace(request, coach=coach), goes_on, progress=True)
