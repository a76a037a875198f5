"""Our name for a setting that was typed as Stable-Baselines3 or CleanRL has it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from typing import Any

from playfield.algos.registry import ALGOS
from playfield.core.errors import BadInputError
from playfield.core.settings import UnknownSettingError, flag, plain_keys
from playfield.games.settings import GROUPS
from playfield.runs.config.settings import RunSettings

NOT_SETTINGS = {
    "env": "Name the game first, as in: playfield train CartPole-v1",
    "env_id": "Name the game first, as in: playfield train CartPole-v1",
    "policy": "The network is chosen from the game's spaces. See --algo.hidden and --algo.network.",
    "policy_kwargs": "Give each as a setting, such as --algo.hidden and --algo.activation.",
    "num_minibatches": "Give their size instead, as --algo.minibatch.",
    "gradient_steps": "Give the steps played for each of them, as --algo.update-every.",
    "target_kl": "Updates are never cut short. --algo.kl-weight holds them back instead.",
    "cuda": "Playfield calls it --device cuda.",
    "exp_name": "Name the run's folder, with --out.",
    "verbose": "Progress is always shown, and in Python with progress=True.",
    "progress_bar": "Progress is always shown, and in Python with progress=True.",
    "wandb_project_name": "Add --track wandb, and set WANDB_PROJECT.",
    "wandb_entity": "Add --track wandb, and set WANDB_ENTITY.",
    "torch_deterministic": "Every run on a CPU repeats exactly from its --seed.",
}


def _places(algo: str) -> Iterator[tuple[str, Any]]:
    """The run's own learner comes first, as names such as ent_coef differ between learners."""
    yield "", RunSettings
    yield from (("game.", group) for group in GROUPS.values())
    yield from (("algo.", ALGOS[name].settings) for name in (algo, *ALGOS) if name in ALGOS)


def advice_for(typed: str, algo: str = "ppo") -> str:
    """A sentence, led by a space, or nothing. `typed` is a key or a flag, of any section."""
    (name,) = plain_keys({typed.lstrip("-"): None})
    key = name.rpartition(".")[2]
    for prefix, kind in _places(algo):
        for field in fields(kind):
            usual = plain_keys(dict.fromkeys(field.metadata.get("usual", "").split(", ")))
            if key in (*usual, field.name) and name != prefix + field.name:
                ours = flag(prefix, field.name) + _in_python(prefix, field.name)
                return f" Playfield calls it {ours}."
    return f" {NOT_SETTINGS[key]}" if key in NOT_SETTINGS else ""


def _in_python(prefix: str, key: str) -> str:
    words = f"{prefix[:-1]}_settings={{'{key}': ...}}" if prefix else f"{key}=..."
    return f" (in Python, {words})"


@contextmanager
def suggesting_our_names(algo: object) -> Iterator[None]:
    try:
        yield
    except UnknownSettingError as error:
        if advice := advice_for(error.flag, str(algo).lower()):
            raise BadInputError(f"There is no setting {error.flag}.{advice}") from None
        raise
