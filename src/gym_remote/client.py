from pathlib import Path
from typing import Any

from playfield.contest.client import Client, Outcome
from playfield.contest.old_gym import OldEnv

_REPLY_SECONDS = 600


class RemoteEnv(OldEnv):
    def __init__(self, directory: str | Path, tries: int = 8) -> None:
        # As long as the original, which pauses for 2, 4, 8... seconds between tries.
        self._client = Client(Path(directory), 2**tries - 2, _REPLY_SECONDS)
        self.action_space = self._client.actions.space
        self.observation_space = self._client.observations.space

    def reset(self, **ignored: Any) -> Any:
        self._client.request_reset()
        return self._client.outcome()[0]

    def step(self, action: Any) -> Outcome:
        self._client.request_step(action)
        return self._client.outcome()

    def close(self) -> None:
        self._client.close()
