"""The user's own agent: a Python file, run afresh for each copy and seat."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from playfield.core import usercode
from playfield.core.deadline import Late, deadline
from playfield.core.errors import BadInputError, GameError, did_you_mean
from playfield.core.game import GameSpec
from playfield.core.policy import Decision, Sight
from playfield.core.spaces import join
from playfield.policies.user import kaggle


def split_reference(name: object) -> tuple[str, str] | None:
    """The file and the name in it, if `name` is FILE.py or FILE.py:NAME."""
    text = str(name) if isinstance(name, str | Path) else ""
    source, target = (text, "") if text.lower().endswith(".py") else text.rpartition(":")[::2]
    return (source, target) if source.lower().endswith(".py") else None


def _call(function: Callable[..., Any], *arguments: Any) -> Any:
    """With as many of the arguments as it takes."""
    return function(*arguments[: len(inspect.signature(function).parameters)])


def _tell(agent: Any, hook: str, *arguments: Any) -> None:
    if inspect.ismethod(method := getattr(agent, hook, None)):
        _call(method, *arguments)


class _Facts:
    """The second argument of `act`: legal, seat, screen, ram and lives."""

    def __init__(self, legal: Any, seat: int, machine: Any) -> None:
        self.legal, self.seat, self._machine = legal, seat, machine

    def __getattr__(self, name: str) -> Any:
        if name not in ("screen", "ram", "lives"):
            raise AttributeError(
                f"An agent is told legal, seat, screen, ram and lives, not {name}."
            )
        return getattr(self._machine, name, None)


class OwnPolicy:
    """Its memory is a list of live agents, which no checkpoint can keep."""

    def __init__(self, source: str, target: str, spec: GameSpec, timeout: float) -> None:
        self._path, self._target = usercode.find_file(source), target
        self._spec, self._timeout = spec, timeout
        self._for_geese, self._for_connectx = spec.name == kaggle.GAME, False
        if self._for_geese:
            kaggle.offer_helpers()
        if str(self._path.parent) not in sys.path:
            sys.path.append(str(self._path.parent))
        try:
            with self._guarded():
                self._code = compile(self._path.read_bytes(), self._path, "exec")
                self._create()
        except GameError as error:
            raise BadInputError(
                f"{error.trace}{source} could not be loaded: {error.cause}"
            ) from None

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            with deadline(self._timeout):
                yield
        except (BadInputError, GameError):
            raise
        except Late:
            raise GameError(f"it took over {self._timeout:g} s. See --game.timeout.") from None
        except (Exception, SystemExit) as error:
            raise GameError(
                f"it raised {error!r}.", trace=usercode.user_traceback(error)
            ) from error

    def _create(self) -> Any:
        namespace: dict[str, Any] = {"__file__": str(self._path)}
        exec(self._code, namespace)  # noqa: S102 - the user named this file
        found = self._find({key: value for key, value in namespace.items() if callable(value)})
        agent = found() if inspect.isclass(found) else found
        _tell(agent, "start", self._spec)
        return agent

    def _find(self, callables: dict[str, Any]) -> Any:
        classes = [c for c in callables.values() if inspect.isclass(c) and hasattr(c, "act")]
        if self._target:
            found = callables.get(self._target)
        else:
            found = callables.get("act", classes[-1] if classes else None)
            self._for_connectx = found is None and self._spec.name == kaggle.CONNECT_FOUR
            if self._for_geese or self._for_connectx:
                found = next(reversed(callables.values()), None)
        if found is None or (inspect.isclass(found) and found not in classes):
            raise BadInputError(
                f"{self._path} has no agent {self._target or 'at its end'}."
                f"{did_you_mean(self._target or 'act', callables)} An agent is a function "
                "act(obs), or a class with that method. Name it as FILE.py:NAME."
            )
        return found

    def start(self, rows: int) -> list[Any]:
        return [None] * rows

    def act(self, sight: Sight, memory: list[Any]) -> Decision:
        layout = self._spec.actions
        decision = Decision(np.zeros((len(memory), layout.width), layout.dtype), memory)
        for row in np.flatnonzero(sight.playing).tolist():
            try:
                with self._guarded():
                    decision.actions[row] = self._encode(self._ask(sight, memory, row))
            except GameError as fault:
                decision.faults[row], memory[row] = fault, None
        return decision

    def _ask(self, sight: Sight, memory: list[Any], row: int) -> Any:
        is_kaggles = self._for_geese or self._for_connectx
        is_new = memory[row] is None or (is_kaggles and sight.fresh[row])
        if is_new:  # on Kaggle, globals last for one game
            memory[row] = self._create()
        agent = memory[row]
        if is_new or sight.fresh[row]:
            _tell(agent, "reset")
        else:
            _tell(agent, "reward", float(sight.reward[row]))
        obs = join(self._spec.observation_space, (part[row].copy() for part in sight.obs.values()))
        facts = _Facts(
            self._legal(sight, row), int(sight.seat[row]), sight.machine and sight.machine(row)
        )
        given = kaggle.arguments(obs, vars(facts)) if self._for_geese else (obs, facts)
        if self._for_connectx:
            given = kaggle.connectx_arguments(obs, facts.seat)
        return _call(agent if callable(agent) and not hasattr(agent, "act") else agent.act, *given)

    def _legal(self, sight: Sight, row: int) -> Any:
        space, mask = self._spec.action_space, None if sight.legal is None else sight.legal[row]
        if not isinstance(space, spaces.Discrete):
            return None if mask is None else mask.copy()
        return (
            space.start + (np.arange(space.n) if mask is None else np.flatnonzero(mask))
        ).tolist()

    def _encode(self, action: Any) -> np.ndarray:
        row = self._spec.actions.try_encode(kaggle.number_of(action) if self._for_geese else action)
        if row is None:
            raise GameError(f"it chose {repr(action)[:80]}, which is not an action of this game.")
        return row

    def finish(
        self, rows: np.ndarray, reward: np.ndarray, memory: list[Any]
    ) -> dict[int, GameError]:
        faults = {}
        for row in np.flatnonzero(rows).tolist():
            try:
                with self._guarded():
                    _tell(memory[row], "reward", float(reward[row]))
                    _tell(memory[row], "finish")
            except GameError as fault:
                faults[row], memory[row] = fault, None
        return faults
