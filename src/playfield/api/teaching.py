"""What `playfield teach` does."""

from contextlib import ExitStack, closing
from dataclasses import replace

from playfield.algos.tamer.coach import ScriptedCoach
from playfield.algos.tamer.settings import TamerSettings
from playfield.api.training import run_request
from playfield.core.feedback import Coach
from playfield.games.recipe import Probe, Recipe
from playfield.games.transforms.buttons import spelt_out
from playfield.runs.contestants import contestant
from playfield.runs.progress import Run
from playfield.runs.sitting import Request
from playfield.ui.coaching import KEYS, Person
from playfield.ui.viewer import Viewer
from playfield.ui.window import Window, need_display


def teach(request: Request, expert: str | None) -> tuple[Run, int | None]:
    """With an expert, a scripted coach stands in for the person, and no window opens."""
    if expert is None:
        need_display("A scripted coach needs none: add --coach AGENT.")
    people: list[Person] = []
    with ExitStack() as stack:

        def coach(recipe: Recipe, probe: Probe, settings: TamerSettings, seed: int) -> Coach:
            if expert is not None:
                return ScriptedCoach(contestant(expert, probe.spec, recipe), settings.pace, seed)
            window = stack.enter_context(closing(Window(probe.spec.name)))
            names = spelt_out(recipe.settings.view.buttons) or probe.spec.action_names
            people.append(Person(Viewer(window, settings.pace * settings.hold, KEYS), names))
            return people[0]

        def goes_on(_: object) -> bool:
            return not any(person.has_left for person in people)

        return run_request(replace(request, coach=coach), goes_on, progress=True)
