"""One copy of a console game. It is restored by replay, as a scenario's script has no snapshot."""

import zlib
from contextlib import closing

import numpy as np
from gymnasium import spaces

from playfield.core import limits
from playfield.core.errors import CannotRestoreError, GameError
from playfield.core.game import GameSpec, Step
from playfield.core.spaces import ROOT
from playfield.core.state import Tree, fill, snapshot
from playfield.games.config import BuildArgs, GameConfig, GameInfo
from playfield.games.retro import catalogue
from playfield.games.retro.console import Console
from playfield.games.source import Heartbeat, Source
from playfield.games.transforms.frame_skip import StickyRng

_PROCESS_BYTES = 120_000_000
_CONTEST_DISTANCE = 9000


def _levels(game_config: GameConfig) -> list[tuple[str, str]]:
    game = game_config.game.name.removeprefix(catalogue.PREFIX)
    return [catalogue.split_level(game, level) for level in game_config.levels or ("",)]


def _look(console: Console, game_config: GameConfig) -> np.ndarray:
    return console.screen() if game_config.observation("rgb", "ram") == "rgb" else console.ram()


def describe(game_config: GameConfig) -> GameInfo:
    levels = _levels(game_config)
    for game in dict(levels):
        catalogue.check_rom(game)
        catalogue.choose_scenario(game, game_config.rules.scenario)
    with closing(Console(levels[0][0], game_config.rules)) as console:
        console.reset(levels[0][1])
        metrics = ("progress",) if console.scenario == "contest" else ()
        lives = {} if console.lives() is None else {"lives": np.int64}
        spec = GameSpec(
            name=game_config.game.name,
            observation_space=spaces.Box(0, 255, _look(console, game_config).shape, np.uint8),
            action_space=spaces.MultiBinary(len(console.buttons)),
            extras={**lives, **dict.fromkeys(metrics, np.float64)},
            metrics=metrics,
            levels=game_config.levels,
            buttons=console.buttons,
            steps_per_second=console.frames_per_second,
        )
        return GameInfo(spec=spec, step_seconds=1, copy_bytes=_PROCESS_BYTES, groups=console.groups)


class Retro(Source):
    """It does the frame rules itself, so as to read the screen only once a step."""

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat) -> None:
        super().__init__(order, heartbeat)
        self._order, self._levels = order, _levels(order.game_config)
        self._console = self._insert(self._levels[0][0])
        self._sticky_rng, self._level = StickyRng(self.rules, 1), np.zeros(1, np.int64)
        self._masks: list[int] = []
        """The buttons of each frame of this game."""
        self._held = np.zeros(1, np.int64)
        self._arrays = {
            "chance": self._sticky_rng.counters,
            "level": self._level,
            "held": self._held,
        }
        self._score, self._bits = 0.0, 1 << np.arange(len(self.spec.buttons))

    def _insert(self, game: str) -> Console:
        return Console(game, self.rules, self._order.game_config.settings.vector.record)

    def _begin(self) -> None:
        game, state = self._levels[self._level[0]]
        if game != self._console.game:
            self._console.close()
            self._console = self._insert(game)
        self._console.reset(state)
        self._masks, self._score = [], 0.0

    def _frame(self, mask: int) -> tuple[float, bool]:
        self.heartbeat.mark(0)
        if len(self._masks) <= limits.REPLAYED_ACTIONS:
            self._masks.append(mask)
        reward, done = self._console.play(mask)
        self._score += reward
        return reward, done

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        now = self.begin_reset(which)
        if which[0]:
            self._level[:], self._held[:] = levels, 0
            self._begin()
            now.frames[:] = self._sticky_rng.restart(which, seeds)
            if any(self._frame(0)[1] for _ in range(now.frames[0])):
                self._begin()
            self._observe()
        return now.copy()

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now, before = self.begin_step(active), None
        if active[0]:
            now.frames[0], chosen = 0, int(actions[0, 0] @ self._bits)
            for sticks in self._sticky_rng.stuck_frames(active)[0].tolist():
                now.frames[0] += 1
                if self.rules.max_pool and now.frames[0] == self.rules.frame_skip > 1:
                    before = _look(self._console, self._order.game_config)
                self._held[0] = self._held[0] if sticks and self._masks else chosen
                reward, now.terminated[0] = self._frame(int(self._held[0]))
                now.reward[0] += reward
                if now.terminated[0, 0]:
                    break
            self._observe(before)
        return now.copy()

    def _observe(self, before: np.ndarray | None = None) -> None:
        now, seen = self.now, _look(self._console, self._order.game_config)
        if before is not None and seen.ndim == 3 and before.shape == seen.shape:
            seen = np.maximum(seen, before)
        if small := self._order.shrink:
            from playfield.games.transforms.images import shrink, taps

            down, across = taps(seen.shape[0], small.height), taps(seen.shape[1], small.width)
            shrink(seen[None], np.ones(1, bool), down, across, now.obs[ROOT][0])
        elif seen.shape == now.obs[ROOT].shape[2:]:
            now.obs[ROOT][0, 0] = seen
        else:
            raise GameError(
                f"{self._console.game} shows {seen.shape}, where the first level showed "
                f"{now.obs[ROOT].shape[2:]}. Play levels of one size together.",
                0,
            )
        if "lives" in now.extras:
            now.extras["lives"][0] = self._console.lives() or 0
        if "progress" in now.extras:
            now.extras["progress"][0] = min(1, self._score / _CONTEST_DISTANCE)

    def render(self, copy: int) -> np.ndarray:
        return self._console.screen()

    def ram(self, copy: int) -> np.ndarray:
        return np.asarray(self._console.ram())

    def _fingerprint(self) -> list[int]:
        return [zlib.crc32(self._console.ram().tobytes())]

    def state(self) -> Tree:
        masks = [np.array(self._masks, np.uint16)]
        return snapshot(self._arrays) | {"masks": masks, "fingerprint": self._fingerprint()}

    def restore(self, state: Tree) -> None:
        if len(masks := state["masks"][0]) > limits.REPLAYED_ACTIONS:
            raise CannotRestoreError(
                f"a game in progress is over {limits.REPLAYED_ACTIONS:,} frames, too long to replay"
            )
        fill(self._arrays, state)
        self._begin()
        before = None
        for left, mask in zip(range(len(masks), 0, -1), masks.tolist(), strict=True):
            if left == 1 and self.rules.max_pool and self.rules.frame_skip > 1:
                before = _look(self._console, self._order.game_config)
            self._frame(mask)
        self._observe(before)
        if self._fingerprint() != state["fingerprint"]:
            raise CannotRestoreError("the same buttons did not lead to the same place")

    def close(self) -> None:
        self._console.close()


make = Retro
