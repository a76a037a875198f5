"""`load`, and the agent that it gives."""

import secrets
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from playfield.arena.router import NamedPolicy
from playfield.core.errors import BadInputError, GameError
from playfield.core.game import Step
from playfield.core.policy import Sight
from playfield.core.seeding import PerRowRng, derive
from playfield.core.settings import parse
from playfield.core.spaces import ROOT
from playfield.games.gym.mask_formats import flat_mask
from playfield.games.gym.results import write_observation
from playfield.games.transforms.check_outputs import StepValidator
from playfield.games.zoo.padding import SeatPadding, is_padded
from playfield.nets.objective_weights import ObjectiveWeights
from playfield.policies.agent_file import AgentFile
from playfield.policies.loading import load_policy
from playfield.runs.agent_paths import find_agent_file
from playfield.runs.config.settings import ScoringSettings
from playfield.runs.named_policies import with_simulations

_ONE = np.ones(1, bool)


class Agent:
    """One player, with its own memory. Get it from `playfield.load`."""

    def __init__(
        self,
        path: str | Path,
        network: Any = None,
        simulations: int | None = None,
        file: AgentFile | None = None,
    ) -> None:
        """With a `file`, the path is only a label."""
        self._label, found = str(path), Path(path) if file else find_agent_file(Path(path))
        self._file = file = file or AgentFile.read(found)
        player = NamedPolicy(self._label, load_policy(file, found, network))
        simulations = parse(ScoringSettings, {"simulations": simulations}, "").simulations
        self._policy: Any = with_simulations([player], simulations)[0].policy
        self._validator = StepValidator(file.spec)
        self.reset()

    @property
    def game(self) -> str:
        """The name of the game that it was trained on."""
        return self._file.spec.name

    @property
    def steps(self) -> int:
        """How many steps it was trained for."""
        return self._file.steps

    def save(self, path: str | Path) -> None:
        """Write it to a new agent file."""
        if Path(path).exists():
            raise BadInputError(f"{path} exists. Choose another name, or remove the file yourself.")
        self._file.write(Path(path))

    def prioritise(
        self,
        weights: Mapping[str, float] | None = None,
        *,
        order: Sequence[str] | None = None,
        decision_values: bool = True,
    ) -> None:
        """Replace the priorities of a decision-values agent, from its next action on."""
        self._policy = self._prioritised(weights, order, decision_values)

    def _prioritised(self, weights: Any, order: Any, decision_values: bool) -> Any:
        if self._file.policy["kind"] != "decision-values":
            raise BadInputError(
                f"{self._label} has one value for all objectives, so its priorities are fixed. "
                "Train with --algo decision-values, or set --game.weights before training."
            )
        objectives = self._policy.network.objectives
        priorities = ObjectiveWeights.of(objectives, weights, order, decision_values)
        return replace(self._policy, priorities=priorities)

    def reset(self, seed: int | None = None, *, seat: int = 0) -> None:
        """Forget the last game. `seed` is for an agent that samples its actions, and `seat` for
        one with a policy for each seat, or a game whose seats have different spaces."""
        if not isinstance(seat, int | np.integer) or seat < 0:
            raise BadInputError(f"A seat is a number from 0, not {seat!r}.")
        spec, self._padding = self._file.spec, None
        if is_padded(spec.observation_space):
            if seat >= (seats := (spec.parts["seat"].shape or (0,))[0]):
                raise BadInputError(f"{spec.name} has seats 0 to {seats - 1}, and no seat {seat}.")
            self._padding = SeatPadding(seat, spec.observation_space, spec.actions)
        self._seat = seat
        self._memory, self._fresh = self._policy.start(1), True
        self._random = PerRowRng(derive(secrets.randbits(63) if seed is None else seed, "agent", 1))

    def act(self, obs: Any, legal: Any = None, *, reward: float = 0.0) -> Any:
        """Choose a member of the game's action space for an observation as the game gives it.

        `legal` is the action mask, for a game that has one outside its observation. `reward` is
        for the previous action, and matters only to an agent trained with --game.previous.
        """
        spec = self._file.spec
        padding = None if _has_every_seat(obs) else self._padding
        now = self._read(obs, legal, padding)
        sight = Sight(
            obs={name: part[:, 0] for name, part in now.obs.items()},
            legal=None if now.legal is None else now.legal[:, 0],
            fresh=np.array([self._fresh]),
            playing=_ONE,
            reward=np.array([reward], float),
            seat=np.array([self._seat]),
            random=self._random,
        )
        decision = self._policy.act(sight, self._memory)
        self._memory, self._fresh = decision.memory, False
        action = spec.actions.decode(decision.actions[0])
        return padding.own_action(action) if padding else action

    def _read(self, obs: Any, legal: Any, padding: SeatPadding | None) -> Step:
        spec = self._file.spec
        now = Step.blank(spec)
        now.moved[:] = True
        if legal is None and isinstance(obs, dict):
            legal = obs.get("action_mask")
        if isinstance(obs, dict) and (list(spec.parts) == [ROOT] or _has_every_seat(obs)):
            obs = obs.get("observation", obs)  # from make_pettingzoo
        try:
            write_observation(now, spec, 0, padding.observation(obs) if padding else obs)
            if legal is not None:
                legal = flat_mask(padding.actions if padding else spec.actions, legal)
            if padding and spec.masked:
                legal = padding.mask(legal)
            if legal is not None:
                now.legal = legal.astype(bool)[None, None]
            self._validator.check(now)
        except GameError as error:
            whom = f" seat {self._seat}" if padding else ""
            seat = ", and say whose with reset(seat=N)" if padding else ""
            raise BadInputError(
                f"This is not what {spec.name} gives{whom}: {error.cause} Pass one observation, "
                f"just as the game's reset or step returns it{seat}."
            ) from None
        return now


def _has_every_seat(obs: Any) -> bool:
    """Whether it is padded already, as by `make_pettingzoo`."""
    inner = obs.get("observation", obs) if isinstance(obs, dict) else None
    return isinstance(inner, dict) and any(str(key).startswith("seats_0") for key in inner)


def load(path: str | Path, network: Any = None, *, simulations: int | None = None) -> Agent:
    """Load an agent file, or a run's latest agent. No code is ever imported from it."""
    return Agent(path, network, simulations)
