"""The settings that a run takes from its --init agent, in place of the presets'."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from playfield.agents.files import AGENT, AgentFile
from playfield.agents.settings import NetworkSettings
from playfield.core.settings import parse
from playfield.runs.finding import find_agent_file
from playfield.runs.layers import Layer

# Presets differ in these, and the agent's weights would not fit a network with other values.
_OF_ANY_NETWORK = ("waves",)
_OF_AN_ACTOR_CRITIC = (*_OF_ANY_NETWORK, "combinations", "distributional")


def inherited(init: Any, settings_class: Any) -> Layer:
    if not init:
        return Layer()
    path = find_agent_file(Path(str(init)))
    policy = AgentFile.read(path).policy
    with AGENT.reading(path):
        alike = policy["kind"] == "actor-critic" and issubclass(settings_class, NetworkSettings)
        keys = set(_OF_AN_ACTOR_CRITIC if alike else _OF_ANY_NETWORK)
        keys &= {field.name for field in fields(settings_class)}
        stored = policy.get("network", {})
        shape = parse(NetworkSettings, {key: stored[key] for key in keys if key in stored}, "algo.")
    return Layer(algo={key: getattr(shape, key) for key in keys})
