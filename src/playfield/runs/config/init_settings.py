"""The settings that a run takes from its --init agent, in place of the presets'.

Weights mean something only inside the same function of the same inputs.
"""

from dataclasses import fields
from pathlib import Path
from typing import Any

from playfield.algos.registry import ALGOS
from playfield.core.game import GameSpec
from playfield.core.settings import as_values
from playfield.nets.settings import FlatNetworkSettings, TorsoSettings
from playfield.policies.agent_file import AGENT, AgentFile
from playfield.runs.agent_paths import find_agent_file
from playfield.runs.config.sources import ConfigSource
from playfield.runs.named_policies import sees_alike


def learner_of(init: Any) -> str:
    return AgentFile.read(find_agent_file(Path(str(init)))).algo


def inherited(init: Any, algo: str, spec: GameSpec) -> ConfigSource:
    if not init:
        return ConfigSource()
    file, kind = AgentFile.read(path := find_agent_file(Path(str(init)))), ALGOS[algo].settings
    with AGENT.reading(path):
        policy = file.policy.get("seats", [file.policy])[0]
        stored = dict(policy.get("network", {}))
    keys = {field.name for field in fields(kind)}
    if (policy["kind"] == "evolved") != issubclass(kind, FlatNetworkSettings):
        keys = set()
    elif policy["kind"] != "evolved" and file.algo != algo:  # another learner has its own heads
        keys &= {field.name for field in fields(TorsoSettings)}
    view = as_values(file.view)
    if not sees_alike(file.spec, spec):
        view = {}
    elif file.spec.buttons != spec.buttons:
        del view["buttons"]
    return ConfigSource(
        game=view, algo={key: stored[key] for key in keys & stored.keys()}, name="--init"
    )
