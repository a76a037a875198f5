from pathlib import Path
from types import SimpleNamespace
from typing import Any

from playfield.contest.server import Server, Terms
from playfield.core.spaces import learnable


class RemoteEnvWrapper:
    """Serves an environment that has the old Gym's reset and step."""

    def __init__(self, env: Any, directory: str | Path) -> None:
        self.env, self._directory = env, Path(directory)

    def serve(
        self,
        timestep_limit: int | None = None,
        wallclock_limit: float | None = None,
        ignore_reset: bool = False,
    ) -> int:
        """Returns the steps played. `ignore_reset` is the original's name for strict mode."""
        env = SimpleNamespace(
            reset=self.env.reset,
            step=self.env.step,
            action_space=learnable(self.env.action_space, None),
            observation_space=learnable(self.env.observation_space, None),
        )
        terms = Terms(steps=timestep_limit, seconds=wallclock_limit, strict=ignore_reset)
        (server := Server(env, terms)).serve(self._directory)
        return server.steps

    def close(self) -> None:
        self.env.close()
