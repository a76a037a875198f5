"""OpenSpiel's games, by names such as openspiel:hex(board_size=7)."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.core.errors import BadInputError, CannotRestoreError, did_you_mean, missing_extra
from playfield.core.game import Arrays, GameSpec, Step
from playfield.core.seeding import PerRowRng, branch, derive
from playfield.core.state import Tree, objects
from playfield.games.config import BuildArgs, GameConfig, GameInfo
from playfield.games.gym.results import blame
from playfield.games.gym.sampling import Sample
from playfield.games.source import Heartbeat, Source
from playfield.games.text_pictures import draw_text

PREFIX = "openspiel:"
_TENSOR, _SEAT = "observation", "seat"
_TIMED_COPIES = 8


def _pyspiel(what: str) -> Any:
    try:
        import pyspiel
    except ImportError as error:
        raise missing_extra(what, "openspiel") from error
    return pyspiel


def names() -> list[str]:
    kinds = _pyspiel(PREFIX).registered_games()
    usable = (kind for kind in kinds if kind.default_loadable and kind.provides_observation_tensor)
    return sorted(PREFIX + kind.short_name for kind in usable)


def look_up(name: str) -> str:
    title, bracket, parameters = "".join(name.removeprefix(PREFIX).split()).partition("(")
    if (title := title.lower().replace("-", "_")) not in (
        known := _pyspiel(name).registered_names()
    ):
        raise BadInputError(
            f"OpenSpiel has no game '{title}'.{did_you_mean(title, known)} "
            "`playfield list games` has them all."
        )
    return PREFIX + title + bracket + parameters


def _load(name: str) -> Any:
    pyspiel = _pyspiel(name)
    try:
        game = pyspiel.load_game(name.removeprefix(PREFIX))
    except (pyspiel.SpielError, ValueError, IndexError) as error:
        raise BadInputError(f"OpenSpiel cannot load {name}: {str(error).strip()}") from None
    kind = game.get_type()
    if not (kind.provides_observation_tensor or kind.provides_information_state_tensor):
        raise BadInputError(f"{name} gives no observation tensor, so no network can play it.")
    if kind.dynamics.name == "MEAN_FIELD":
        raise BadInputError(f"{name} is a mean-field game, which has no players to train.")
    return game


def _tensor_shape(game: Any) -> tuple[int, ...]:
    observes = game.get_type().provides_observation_tensor
    shape = game.observation_tensor_shape() if observes else game.information_state_tensor_shape()
    return tuple(shape)


def examine(game_config: GameConfig) -> Iterator[GameInfo]:
    game_config.observation("default")
    game = _load(game_config.game.name)
    kind, seats = game.get_type(), game.num_players()
    seen: Any = spaces.Box(-np.inf, np.inf, _tensor_shape(game), np.float32)
    if seats > 1:  # many games show every seat the same board, by colour
        seen = spaces.Dict({_TENSOR: seen, _SEAT: spaces.MultiBinary(seats)})
    traits = kind.dynamics.name, kind.information.name, kind.chance_mode.name, seats
    spec = GameSpec(
        name=game_config.game.name,
        observation_space=seen,
        action_space=spaces.Discrete(game.num_distinct_actions()),
        seats=seats,
        turn_based=seats > 1 and traits[0] == "SEQUENTIAL",
        perfect_information=traits == ("SEQUENTIAL", "PERFECT_INFORMATION", "DETERMINISTIC", 2),
        masked=True,
        max_steps=game.max_game_length(),
        applies_own_limit=True,
        steps_per_second=2,
    )
    yield from [game_info := GameInfo(spec=spec, render_modes=("ansi",))] * 3
    order = BuildArgs(game_config=game_config, spec=replace(spec, copies=_TIMED_COPIES))
    sample = Sample(OpenSpiel(order, Heartbeat()))
    sample.start(derive(0, "trial", _TIMED_COPIES))
    sample.play_on()
    yield sample.findings(game_info)


class OpenSpiel(Source):
    """A seat's observation is brought up to date only when it must choose, or the game is over."""

    def __init__(self, order: BuildArgs, heartbeat: Heartbeat) -> None:
        super().__init__(order, heartbeat)
        copies, self._game = self.spec.copies, _load(self.spec.name)
        from open_spiel.python import observation

        observes = self._game.get_type().provides_observation_tensor
        kind = None if observes else observation.INFO_STATE_OBS_TYPE
        self._observer = observation.make_observation(self._game, kind)
        self._states = objects([self._game.new_initial_state() for _ in range(copies)])
        self._seeds, self._chance = np.zeros(copies, np.uint64), PerRowRng(np.zeros(copies))
        self._returns = np.zeros((copies, self.spec.seats))
        self._moves: list[list[list[int]]] = [[] for _ in range(copies)]
        self._tensors = next(iter(self.now.obs.values())).reshape(copies, self.spec.seats, -1)
        if _SEAT in self.now.obs:
            self.now.obs[_SEAT][:] = np.eye(self.spec.seats)

    def reset(self, which: np.ndarray, seeds: np.ndarray, levels: np.ndarray) -> Step:
        self.begin_reset(which)
        for i in which.nonzero()[0].tolist():
            self._restart(i, seeds[i])
        return self.result()

    def _restart(self, i: int, seed: Any) -> None:
        self._seeds[i], self._chance.counters[i] = seed, branch(np.array([seed]), "chance")[0]
        self._states[i], self._moves[i] = self._game.new_initial_state(), []
        self._tensors[i] = self._returns[i] = 0
        self._settle(i)

    def step(self, actions: np.ndarray, active: np.ndarray) -> Step:
        now, before, chosen = (
            self.begin_step(active),
            self._returns.copy(),
            actions[..., 0].tolist(),
        )
        for i in active.nonzero()[0].tolist():
            self._play(i, chosen[i])
        now.reward[..., 0] = self._returns - before
        return self.result()

    def _play(self, i: int, actions: list[int]) -> None:
        self.heartbeat.mark(i)
        state = self._states[i]
        if self.forks:  # a snapshot may hold it
            state = self._states[i] = state.clone()
        else:
            self._moves[i].append(actions)
        try:
            if (seat := state.current_player()) >= 0:
                state.apply_action(actions[seat])
            else:
                due = self.now.to_act[i]
                state.apply_actions([x if due[seat] else -1 for seat, x in enumerate(actions)])
            self._settle(i)
        except RuntimeError as error:
            raise blame(error, i) from error

    def _settle(self, i: int) -> None:
        """Roll any dice, and show what follows."""
        state, now = self._states[i], self.now
        assert now.legal is not None
        while state.is_chance_node():
            outcomes, chances = zip(*state.chance_outcomes(), strict=True)
            draw = self._chance.uniform(1, np.arange(len(self._seeds)) == i)[i, 0]
            state.apply_action(outcomes[np.searchsorted(np.cumsum(chances)[:-1], draw)])
        self._returns[i], now.to_act[i], mover = state.returns(), False, state.current_player()
        if state.is_terminal():
            now.terminated[i] = True
        for seat in [mover] if mover >= 0 else range(self.spec.seats):
            self._observer.set_from(state, seat)
            self._tensors[i, seat] = self._observer.tensor
            if legal := state.legal_actions(seat):
                now.legal[i, seat], now.to_act[i, seat] = False, True
                now.legal[i, seat].put(legal, True)

    def _save(self, copies: np.ndarray) -> Arrays:
        if self.forks:
            return {"states": self._states[copies], "returns": self._returns[copies]}
        moves = [np.array(self._moves[i], np.int64).tobytes() for i in copies.tolist()]
        return {"seeds": self._seeds[copies], "moves": objects(moves)}

    def _shown_arrays(self) -> list[tuple[str, np.ndarray]]:
        """Search looks at a position only as it arrives there."""
        shown = super()._shown_arrays()
        return [pair for pair in shown if not (self.forks and pair[0].startswith("obs:"))]

    def _load(self, copies: np.ndarray, snapshots: Arrays) -> None:
        if "states" in snapshots:
            self._states[copies], self._returns[copies] = snapshots["states"], snapshots["returns"]
            return
        for i, seed, moves in zip(
            copies.tolist(), snapshots["seeds"], snapshots["moves"], strict=True
        ):
            self._restart(i, seed)
            for actions in np.frombuffer(moves, np.int64).reshape(-1, self.spec.seats).tolist():
                due = np.flatnonzero(self.now.to_act[i])
                if not len(due) or any(
                    actions[s] not in self._states[i].legal_actions(s) for s in due
                ):
                    raise CannotRestoreError("its moves are no longer legal")
                self._play(i, actions)

    def state(self) -> Tree:
        saved = self._save(np.arange(self.spec.copies))
        return saved | {"moves": [np.frombuffer(moves, np.int64) for moves in saved["moves"]]}

    def restore(self, state: Tree) -> None:
        moves = objects([moves.tobytes() for moves in state["moves"]])
        self._load(np.arange(self.spec.copies), state | {"moves": moves})

    def text(self, copy: int) -> str:
        """With hidden information, only what the seat that is to move may know."""
        state, kind = self._states[copy], self._game.get_type()
        if kind.information.name != "IMPERFECT_INFORMATION" or (seat := state.current_player()) < 0:
            return str(state)
        observes = kind.provides_observation_string
        return str((state.observation_string if observes else state.information_state_string)(seat))

    def move_names(self, copy: int) -> dict[int, str]:
        state = self._states[copy]
        if (seat := state.current_player()) < 0:
            return {}
        return {move: state.action_to_string(seat, move) for move in state.legal_actions()}

    def render(self, copy: int) -> np.ndarray:
        return draw_text(self.text(copy), str(self._game.new_initial_state()))


make = OpenSpiel
