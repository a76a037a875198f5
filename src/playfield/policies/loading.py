"""From an agent file to its Policy, whichever kind that is."""

import importlib
from pathlib import Path
from typing import Any

from playfield.games.transforms.view import View
from playfield.policies import by_seat
from playfield.policies.agent_file import AGENT, AgentFile

# Imported only when needed, as a table and a mistyped path need not wait for torch.
_KINDS = {
    "actor-critic": ("actor_critic", "ActorCriticPolicy"),
    "alphazero": ("search.network", "SearchPolicy"),
    "action-values": ("q", "QPolicy"),
    "decision-values": ("q", "QPolicy"),
    "evolved": ("evolved", "EvolvedPolicy"),
    "registered": ("user.registered", "RegisteredPolicy"),
    "route": ("route", "Route"),
    "sequences": ("sequences", "SequencePolicy"),
    "squashed-gaussian": ("squashed_gaussian", "SquashedGaussianPolicy"),
    "table": ("table", "TablePolicy"),
}


def policy_from_state(state: Any, view: View, network: Any = None) -> Any:
    if state["kind"] == by_seat.KIND:
        return by_seat.BySeat.from_state(state, lambda seat: _single(seat, view, network))
    return _single(state, view, network)


def _single(state: Any, view: View, network: Any) -> Any:
    if state["kind"] not in _KINDS:
        raise ValueError(f"it holds a policy of the unknown kind {state['kind']!r}")
    module, name = _KINDS[state["kind"]]
    kind = getattr(importlib.import_module(f"playfield.policies.{module}"), name)
    return kind.from_state(state, view, network)


def load_policy(file: AgentFile, path: Path, network: Any = None) -> Any:
    """A frozen dataclass with the fields `greedy` and `epsilon`. `network` is the user's own."""
    with AGENT.reading(path):
        return policy_from_state(file.policy, View(file.view, file.spec), network)
