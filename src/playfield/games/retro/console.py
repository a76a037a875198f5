"""The one emulator that a process can hold, a frame at a time."""

import itertools
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from playfield.core.errors import GameError
from playfield.core.storage import writing
from playfield.games.retro import catalogue
from playfield.games.retro.movies import read_movie
from playfield.games.settings import Rules


class Console:
    in_use: ClassVar[bool] = False

    def __init__(self, game: str, rules: Rules, record: str = "") -> None:
        catalogue.check_rom(game)
        self.game, self._filtered, self._record = game, not rules.full_actions, record
        self.scenario = catalogue.choose_scenario(game, rules.scenario)
        self._env = env = catalogue.library().make(
            catalogue.games()[game],
            inttype=catalogue.everywhere(),
            scenario=self.scenario,
            render_mode=None,
        )
        Console.in_use = True
        self.buttons = tuple(button or f"UNUSED{i}" for i, button in enumerate(env.buttons))
        self.groups = tuple(map(tuple, env.button_combos))
        self.frames_per_second = round(env.em.get_screen_rate())
        self._states = {"": (env.statename, env.initial_state or env.em.get_state())}
        self._places = np.arange(len(self.buttons))

    def reset(self, state: str) -> None:
        env = self._env
        env.stop_record()
        if state.lower().endswith(catalogue.MOVIE):
            self._states[state] = "movie", read_movie(Path(state)).state
            if not env.em.set_state(self._states[state][1]):
                raise GameError(f"the emulator refused the starting state of {state}.")
        elif state not in self._states:
            env.load_state(state, catalogue.everywhere())
            self._states[state] = env.statename, env.initial_state
        env.statename, env.initial_state = self._states[state]
        env.reset()

    def play(self, mask: int) -> tuple[float, bool]:
        """One frame, with button i held if bit i is set. Unlike the library's step, it reads no
        screen."""
        env = self._env
        held = ((env.data.filter_action(mask) if self._filtered else mask) >> self._places) & 1
        if self._record:
            self._film(held.tolist())
        env.em.set_button_mask(held.astype(np.uint8), 0)
        env.em.step()
        env.data.update_ram()
        if done := bool(env.data.is_done()):
            env.stop_record()
        return env.data.current_reward(), done

    def _film(self, held: list[int]) -> None:
        env = self._env
        if not env.movie:
            env.record_movie(str(self._claim_file()))
            env.movie.step()
        for button, down in enumerate(held):
            env.movie.set_key(button, down, 0)
        env.movie.step()

    def _claim_file(self) -> Path:
        """The first free number, as other copies record into the same folder."""
        stem = f"{self.game}-{str(self._env.statename).removesuffix('.state')}"
        with writing(folder := Path(self._record)):
            folder.mkdir(parents=True, exist_ok=True)
            for number in itertools.count(len(list(folder.glob(f"{stem}-*")))):
                with suppress(FileExistsError):
                    (path := folder / f"{stem}-{number:06d}{catalogue.MOVIE}").touch(exist_ok=False)
                    break
        return path

    def screen(self) -> np.ndarray:
        return np.ascontiguousarray(self._env.get_screen(apply_rotation=True))

    def ram(self) -> Any:
        return self._env.get_ram()

    def lives(self) -> Any:
        return self._env.data.lookup_all().get("lives")

    def close(self) -> None:
        self._env.stop_record()
        self._env.close()
        Console.in_use = False
