"""The settings that a run takes from its --init agent, in place of the presets'.

Weights mean something only inside the same function of the same inputs.
"""

from dataclasses import fields
from pathlib import Path
from typing import Any

from playfield.agents.files import AGENT, AgentFile
from playfield.agents.settings import BrainSettings, TowerSettings
from playfield.algos.registry import ALGOS
from playfield.core.game import GameSpec
from playfield.core.settings import as_values
from playfield.runs.contestants import sees_alike
from playfield.runs.finding import find_agent_file
from playfield.runs.layers import Layer


def inherited(init: Any, algo: str, spec: GameSpec) -> Layer:
    if not init:
        return Layer()
    file, kind = AgentFile.read(path := find_agent_file(Path(str(init)))), ALGOS[algo].settings
    with AGENT.reading(path):
        policy = file.policy.get("seats", [file.policy])[0]
        stored = dict(policy.get("network", {}))
    keys = {field.name for field in fields(kind)}
    if (policy["kind"] == "evolved") != issubclass(kind, BrainSettings):
        keys = set()
    elif policy["kind"] != "evolved" and file.algo != algo:  # another learner has its own heads
        keys &= {field.name for field in fields(TowerSettings)}
    view = as_values(file.view)
    if not sees_alike(file.spec, spec):
        view = {}
    elif file.spec.buttons != spec.buttons:
        del view["buttons"]
    return Layer(game=view, algo={key: stored[key] for key in keys & stored.keys()})
