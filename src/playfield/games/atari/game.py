"""Copies of Atari games on ale-py, with frame skip, sticky actions, no-op starts and lives."""

import re

import numpy as np
from ale_py import Action, ALEInterface, ALEState
from gymnasium import spaces

from playfield.core.errors import BadInputError, CannotRestoreError
from playfield.core.game import Arrays, GameSpec, Step
from playfield.core.spaces import ROOT
from playfield.core.state import Tree, fill, objects, snapshot
from playfield.games.atari.cartridge import Cartridge
from playfield.games.atari.screen import Screen
from playfield.games.config import BuildArgs, GameConfig, GameInfo
from playfield.games.source import Heartbeat, Source
from playfield.games.transforms.frame_skip import StickyRng
from playfield.games.transforms.images import taps

KINDS = ("rgb", "grey", "palette", "ram")
_PRESSES = "NOOP|UP|DOWN|LEFT|RIGHT|FIRE"
_RAM_BYTES = 128
_FRAMES_PER_SECOND = 60
_FRAME_SECONDS = 1e-4
_EMULATOR_BYTES = 3_000_000


def _cartridges(game_config: GameConfig) -> list[Cartridge]:
    return [
        Cartridge(game, game_config.rules)
        for game in game_config.levels or (game_config.game.name,)
    ]


def describe(game_config: GameConfig) -> GameInfo:
    kind, cartridges = game_config.observation(*KINDS), _cartridges(game_config)
    if len(cartridges) > 1 and not game_config.rules.full_actions:
        raise BadInputError(
            "Several Atari games share one action set: add --game.full-actions true."
        )
    screen = cartridges[0].first_screen.shape
    for other in cartridges:
        if other.first_screen.shape != screen:
            raise BadInputError(
                f"{other.game} has a screen of {len(other.first_screen)} rows and "
                f"{cartridges[0].game} one of {screen[0]}. Choose games with screens of one size."
            )
    shape = {"rgb": (*screen, 3), "ram": (_RAM_BYTES,)}.get(kind, screen)
    spec = GameSpec(
        name=game_config.game.name,
        observation_space=spaces.Box(0, 255, shape, np.uint8),
        action_space=spaces.Discrete(len(cartridges[0].actions)),
        action_names=tuple("+".join(re.findall(_PRESSES, a.name)) for a in cartridges[0].actions),
        extras={"lives": np.int64},
        levels=game_config.levels,
        steps_per_second=_FRAMES_PER_SECOND,
    )
    return GameInfo(
        spec=spec, step_seconds=_FRAME_SECONDS, copy_bytes=_EMULATOR_BYTES * len(cartridges)
    )


class Atari(Source):
    def __init__(self, order: BuildArgs, heartbeat: Heartbeat) -> None:
        super().__init__(order, heartbeat)
        copies = self.spec.copies
        self._kind = order.game_config.observation(*KINDS)
        self._cartridges = _cartridges(order.game_config)
        self._emulators: dict[int, ALEInterface] = {}
        height, width = self._cartridges[0].first_screen.shape
        self._taps = order.shrink and (
            *taps(height, order.shrink.height),
            *taps(width, order.shrink.width),
        )
        self._screens = [Screen(self._cartridges[0].palette) for _ in range(copies)]
        self._level = np.zeros(copies, np.int64)
        self._held = np.zeros(copies, np.int64)
        self._sticky_rng = StickyRng(self.rules, copies)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        now = self.begin_reset(which)
        noops = self._sticky_rng.restart(which, seeds)
        for i in np.flatnonzero(which).tolist():
            self.heartbeat.mark(i)
            ale, cartridge = self._insert(i, int(levels[i]))
            cartridge.restart(ale)
            opening = [Action.NOOP] * int(noops[i]) + self._serve(cartridge)
            played = 0
            for action in opening:
                ale.act(action)
                played += 1
                if ale.game_over():
                    ale.restoreState(cartridge.start)
                    played = 0
            screen = self._screens[i]
            if played:
                screen.read(ale, 1)
            else:  # a restored emulator still shows its old screen
                screen.put(cartridge.first_screen, 1)
            screen.put(screen.frames[1], 0)
            self._held[i] = 0
            now.frames[i] = played
            self._observe(i, ale)
        return now.copy()

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now = self.begin_step(active)
        stuck = self._sticky_rng.stuck_frames(active).tolist()
        chosen = actions[:, 0, 0].tolist()
        for i in np.flatnonzero(active).tolist():
            self.heartbeat.mark(i)
            self._move(i, chosen[i], stuck[i])
        return now.copy()

    def _move(self, i: int, action: int, stuck: list[bool]) -> None:
        now, rules, ale = self.now, self.rules, self._emulators[i]
        cartridge, screen = self._cartridges[self._level[i]], self._screens[i]
        lives, held = now.extras["lives"][i], self._held[i]
        reward = frames = 0
        pooled = False
        for sticks in stuck:
            if rules.max_pool and frames and frames == rules.frame_skip - 1:
                screen.read(ale, 0)
                pooled = True
            held = held if sticks else action
            reward += ale.act(cartridge.actions[held])
            frames += 1
            if ale.game_over() or (rules.cut_on_death and ale.lives() < lives):
                break
        if rules.fire_reset and ale.lives() < lives and not ale.game_over():
            serve = self._serve(cartridge)
            reward += sum(ale.act(press) for press in serve)
            frames += len(serve)
            pooled = pooled and not serve
        screen.read(ale, 1)
        if not pooled:
            screen.put(screen.frames[1], 0)
        self._held[i] = held
        now.reward[i], now.frames[i], now.terminated[i] = reward, frames, ale.game_over()
        self._observe(i, ale)

    def _serve(self, cartridge: Cartridge) -> list[Action]:
        presses = cartridge.serve if self.rules.fire_reset else []
        return [press for press in presses for _ in range(self.rules.frame_skip)]

    def _observe(self, i: int, ale: ALEInterface) -> None:
        self.now.extras["lives"][i] = ale.lives()
        out, screen = self.now.obs[ROOT][i, 0], self._screens[i]
        if self._taps:
            screen.paint_small(out, self._taps)
        elif self._kind == "ram":
            out[:] = ale.getRAM()
        elif self._kind == "palette":
            out[:] = screen.frames[1]
        else:
            screen.paint(out.reshape(*out.shape[:2], -1))

    def _insert(self, i: int, level: int) -> tuple[ALEInterface, Cartridge]:
        """Give copy i a blank screen, and an emulator that holds the level's cartridge."""
        if i in self._emulators:
            self._cartridges[self._level[i]].give_back(self._emulators[i])
        self._level[i] = level
        self._screens[i] = Screen(self._cartridges[level].palette)
        self._emulators[i] = self._cartridges[level].borrow()
        return self._emulators[i], self._cartridges[level]

    def render(self, copy: int) -> np.ndarray:
        image = np.empty((*self._cartridges[0].first_screen.shape, 3), np.uint8)
        self._screens[copy].paint(image)
        return image

    def ram(self, copy: int) -> np.ndarray:
        return self._emulators[copy].getRAM()

    def _save(self, copies: np.ndarray) -> Arrays:
        states = [self._emulators[i].cloneState(include_rng=True) for i in copies.tolist()]
        own = {"level": self._level, "held": self._held, "chance": self._sticky_rng.counters}
        saved = {name: array[copies] for name, array in own.items()}
        return saved | {"emulators": objects([state.serialize() for state in states])}

    def _load(self, copies: np.ndarray, snapshots: Arrays) -> None:
        for row, i in enumerate(copies.tolist()):
            ale, _ = self._insert(i, int(snapshots["level"][row]))
            if "emulators" not in snapshots or not _restored(ale, snapshots["emulators"][row]):
                raise CannotRestoreError("the Atari emulator has changed since the checkpoint")
        self._held[copies], self._sticky_rng.counters[copies] = (
            snapshots["held"],
            snapshots["chance"],
        )

    def _arrays(self) -> dict[str, np.ndarray]:
        return {"held": self._held, "chance": self._sticky_rng.counters, **dict(self.now.arrays())}

    def state(self) -> Tree:
        emulators = [
            np.frombuffer(self._emulators[i].cloneState(include_rng=True).serialize(), np.uint8)
            for i in range(self.spec.copies)
        ]
        stamps = np.array([self._cartridges[level].stamp for level in self._level], np.uint32)
        own = {"emulators": emulators, "stamps": stamps, "level": self._level.copy()}
        return own | snapshot(self._arrays())

    def restore(self, state: Tree) -> None:
        for i in range(self.spec.copies):
            self.heartbeat.mark(i)
            ale, cartridge = self._insert(i, int(state["level"][i]))
            alike = "stamps" not in state or state["stamps"][i] == cartridge.stamp
            alike = alike and "emulators" in state
            if not (alike and _restored(ale, state["emulators"][i].tobytes())):
                del self._emulators[i]  # it may hold half of a snapshot
                raise CannotRestoreError("the Atari emulator has changed since the checkpoint")
        fill(self._arrays(), state)


def _restored(ale: ALEInterface, saved: bytes) -> bool:
    """Whether the emulator took the snapshot, and gives the same one back."""
    try:
        ale.restoreState(ALEState(saved))
        return bool(ale.cloneState(include_rng=True).serialize() == saved)
    except Exception:  # whichever one the emulator's C++ throws
        return False


make = Atari
