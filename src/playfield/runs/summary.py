"""A run's set-up in a few lines of words, for `train` and `check`."""

from typing import Any

from playfield.games.config import GameInfo
from playfield.games.transforms.encoders import ImageEncoder
from playfield.games.transforms.readings import GRIDS, READINGS
from playfield.games.transforms.view import View
from playfield.nets.settings import TorsoSettings
from playfield.runs.config.config import Config


def describe_setup(config: Config, game_info: GameInfo, own_network: bool = False) -> list[str]:
    view = View(config.game_config.settings.view, game_info.spec)
    lines = [_observation(view, name) for name in view.sources]
    if config.algo == "go-explore":
        lines = [_cells(config, view)]
    if config.run.defaults:
        seconds = game_info.step_seconds * config.game_config.rules.frame_skip
        speed = (
            f" One core plays about {float(f'{1 / seconds:.1g}'):,.0f} steps a second."
            if seconds
            else ""
        )
        lines.insert(0, f"Defaults: {config.run.defaults} (--defaults).{speed}")
    if config.game_config.settings.vector.emulator == "native":
        lines.append("Emulator: Playfield's own core. Scores are from ale-py.")
    if isinstance(config.algo_settings, TorsoSettings):
        lines.append(
            f"Network: {'your own' if own_network else _network(config.algo_settings, view)}."
        )
    return [*lines, _learner(config)]


def _observation(view: View, name: str) -> str:
    part, encoder, how = view.sources[name], view.encoders[name], READINGS[view.readings[name]]
    if isinstance(encoder, ImageEncoder):
        size = encoder.shrink
        how = f"a picture of {size.width}x{size.height}" + ", in grey" * size.grey
        how += ", flattened" * encoder.flatten
    how += f", over {view.settings.frames} steps" * (view.settings.frames > 1)
    label = f" '{name}'" * (len(view.sources) > 1)
    space = f"{type(part).__name__} {'x'.join(map(str, part.shape or ()))}".strip()
    return f"Observation{label}: {space}, read as {how}."


def _cells(config: Config, view: View) -> str:
    settings: Any = config.algo_settings
    if own := config.game_config.settings.wrappers.behaviour:
        return f"Cells: from {own}."
    if "picture" in view.readings.values():
        size = f"{settings.cell_width}x{settings.cell_height}"
        return f"Cells: the picture at {size}, in {settings.shades} shades of grey."
    return f"Cells: the observation, with each float cut into {settings.shades} ranges."


def _network(settings: TorsoSettings, view: View) -> str:
    readings = set(view.readings.values())
    convolved = bool(readings & {*GRIDS}) or ("picture" in readings and not view.settings.flatten)
    words = f"dense layers of {_numbers(settings.widths(convolved))}"
    if convolved and settings.network == "tuples":
        words = f"{_numbers(settings.filters)} numbers for each pattern of four cells, then {words}"
    elif convolved:
        channels = _numbers(settings.filters)
        words = f"{settings.network} convolutions of {channels} channels, then {words}"
    if "entities" in readings:
        words = f"one small network for every row, max-pooled, then {words}"
    words += ", then an LSTM" * (settings.memory == "lstm")
    return words + ", one each for the policy and the value" * (
        not getattr(settings, "shared", True)
    )


def _numbers(values: tuple[int, ...]) -> str:
    return ",".join(map(str, values))


def _learner(config: Config) -> str:
    settings: Any = config.algo_settings
    words = f"Learner: {config.algo}, with {config.game_config.settings.vector.copies:,} copies"
    if hasattr(settings, "epochs"):
        passes = f"{settings.epochs} pass{'es' * (settings.epochs > 1)}"
        words += f" and {passes} over each rollout of {settings.rollout} steps"
    elif hasattr(settings, "simulations"):
        words += f" and {settings.simulations} simulations a move"
    elif hasattr(settings, "update_every"):
        words += f" and a gradient step for every {settings.update_every:g} steps"
    return words + ", with hindsight replay" * bool(getattr(settings, "hindsight", 0)) + "."
