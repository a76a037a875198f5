"""Datasets in Minari's format, from its folder on this computer. Nothing is downloaded, and the
environment that a dataset names is never made."""

from typing import Any

import numpy as np

from playfield.core.errors import BadInputError, missing_extra
from playfield.core.game import GameSpec
from playfield.core.machine import check_memory
from playfield.core.spaces import leaves, split
from playfield.games.config import Resize
from playfield.games.demonstrations import Demonstration
from playfield.games.transforms.images import shrink, taps
from playfield.runs.named_policies import fits

_PREFIX = "minari:"


def is_dataset(name: str) -> bool:
    return name.lower().startswith(_PREFIX)


def read_dataset(name: str, spec: GameSpec, resize: Resize | None) -> list[Demonstration]:
    try:
        import minari
        from minari.dataset.minari_storage import MinariStorage
        from minari.storage.datasets_root_dir import get_dataset_path
    except ImportError:
        raise missing_extra("A Minari dataset", "minari") from None
    key = name[len(_PREFIX) :]
    if not (path := get_dataset_path(key) / "data").is_dir():
        raise BadInputError(
            f"There is no Minari dataset {key} in {get_dataset_path('')}. Fetch it with "
            f"`minari download {key}`, or set MINARI_DATASETS_PATH."
        )
    try:
        # Without these, Minari would import and run the environment that the dataset names.
        if (
            not {"observation_space", "action_space"}
            <= MinariStorage.read_raw_metadata(path).keys()
        ):
            raise ValueError("it does not state its spaces")
        dataset = minari.MinariDataset(path)
        own = GameSpec(
            name=name,
            observation_space=dataset.observation_space,
            action_space=dataset.action_space,
        )
        if spec.seats > 1 or not fits(own, spec):
            raise BadInputError(
                f"{name} shows {own.observation_space} and chooses from {own.action_space}, and "
                f"{spec.name} has {spec.observation_space} and {spec.action_space}. Train on the "
                "game that it was recorded in."
            )
        parts = leaves(resize.space if resize else spec.observation_space).values()
        row = sum(np.zeros(part.shape or (), part.dtype).nbytes for part in parts)
        check_memory({"the number of --demos": 2 * row * int(dataset.total_steps)})
        return [_game(x, own, spec, resize) for x in dataset.iterate_episodes() if len(x.rewards)]
    except (OSError, ValueError, KeyError, TypeError, AssertionError, IndexError) as error:
        raise BadInputError(
            f"{name} is not a usable dataset: {error}. Fetch or write it again."
        ) from None


def _game(episode: Any, own: GameSpec, spec: GameSpec, resize: Resize | None) -> Demonstration:
    steps, layout = len(episode.rewards), spec.actions
    parts = zip(spec.parts.items(), split(own.observation_space, episode.observations), strict=True)
    obs = {
        name: np.asarray(values, part.dtype).reshape(steps + 1, *(part.shape or ()))
        for (name, part), values in parts
    }
    actions = layout.encode_all(split(own.action_space, episode.actions), steps)
    reward = np.asarray(episode.rewards, float).reshape(steps, len(spec.objectives))
    if not (
        layout.holds(actions).all() and all(np.isfinite(x).all() for x in (reward, *obs.values()))
    ):
        raise ValueError(f"its game {episode.id} has an impossible action, reward or observation")
    return Demonstration(
        obs={name: _resized(part, resize) for name, part in obs.items()} if resize else obs,
        legal=None,
        extras={},
        actions=actions,
        reward=reward,
        terminated=bool(episode.terminations[-1]),
    )


def _resized(pictures: np.ndarray, size: Resize) -> np.ndarray:
    count, height, width = pictures.shape[:3]
    small = np.empty((count, *size.space.shape), np.uint8)
    down, across = taps(height, size.height), taps(width, size.width)
    shrink(pictures.reshape(count, height, width, -1), np.ones(count, bool), down, across, small)
    return small
