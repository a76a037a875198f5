"""Taps the fire button, and does nothing else.

playfield eval examples/keep_firing.py --game retro:Airstriker-Genesis
"""


class KeepFiring:
    def reset(self) -> None:
        self.held = False

    def act(self, obs: object) -> list[bool]:
        self.held = not self.held
        return [self.held] + [False] * 11
