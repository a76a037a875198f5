"""What a learner with a network works with: its device, game, network and learning thread."""

import copy
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any, Generic

import torch

from playfield.algos.common.env_runner import EnvRunner
from playfield.algos.common.settings import OptimSettings
from playfield.algos.context import Context
from playfield.core.errors import BadInputError
from playfield.core.machine import available_cores, check_memory, keep_freed_memory
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.games.build import choose_workers, memory_for_copies
from playfield.nets.cnn import reads_pixels, use_compiled_layers
from playfield.nets.precision import quickest_precision, set_precision
from playfield.nets.tensors import (
    choose_device,
    finite_weights,
    load_weights,
    load_what_fits,
    one_thread,
)
from playfield.policies.actor_critic import Network, check_own_network

TIMES = ("game_seconds", "act_seconds", "learn_seconds")
# As they are played, once stacked, being learned from, and twice more in a checkpoint.
_LIVE_ROLLOUTS = 5
_BYTES_A_STEP = 100
_BYTES_A_WEIGHT = 48
_ACTIVATIONS_AN_INPUT = 16


class LearnerRuntime(Generic[Network]):
    def __init__(
        self,
        settings: OptimSettings,
        context: Context,
        make: Callable[[Any], Network],
        more_memory: Callable[[Network], dict[str, int]] = lambda _: {},
    ) -> None:
        """`make` builds the network around the user's own, or None. `more_memory` gives the
        bytes that the learner needs besides, by the flag that controls them."""
        self._settings, self._is_own = settings, context.network is not None
        self.device = choose_device(context.device)
        if self.device.type == "mps" and any(p.dtype == float for p in context.view.parts.values()):
            raise BadInputError(
                "Apple's GPU has no float64, which this game shows. Use --device cpu, or add "
                "--game.read rounded."
            )
        self.steps = 0
        keep_freed_memory()
        # With one core there is nothing to overlap with: the same work is simply done in turn.
        self._at_once = settings.overlap and context.cores > context.threads
        self._cores_taken = 0
        self.threads = context.threads
        # On a machine that is all ours, a lone thread competes with the workers, and so lasts to
        # fill the pauses in which the network acts. Several would stall, waiting for one another.
        shares_cores = context.threads == 1 and context.cores >= available_cores()
        self._cores_to_learn = 0 if shares_cores else context.threads
        workers = choose_workers(
            context.game_config, context.game_info, context.copies, context.cores
        )
        with ExitStack() as stack:
            stack.enter_context(one_thread())
            with torch.random.fork_rng([]), torch.device("cpu" if self._is_own else "meta"):
                outline = make(context.network)
            check_memory(_memory(settings, context, outline, workers) | more_memory(outline))
            with torch.random.fork_rng([]):
                torch.default_generator.manual_seed(context.seed)
                network = make(context.network)
            if context.init is not None:
                load_what_fits(network, context.init)
            self.network = network.to(self.device)
            precision = quickest_precision(self.device) if settings.bfloat16 else torch.float32
            set_precision(self.network, precision)
            plain = (self.device.type, precision) == ("cpu", torch.float32) and not self._is_own
            built: Any = self.network
            if plain and reads_pixels(built.settings):
                use_compiled_layers(built, self.threads)
            self.actor = copy.deepcopy(self.network) if settings.overlap else self.network
            """The network to play with."""
            self._thread = stack.enter_context(
                ThreadPoolExecutor(1, "playfield-learn", _prepare_thread, (context.threads,))
            )
            game = context.open_game(workers, busy_cores=lambda: self._cores_taken)
            self.runner = EnvRunner(stack.enter_context(game))
            self._held = stack.pop_all()

    def update_actor(self) -> None:
        if self.actor is not self.network:
            self.actor.load_state_dict(self.network.state_dict())

    def learn(
        self, update: Callable[[float], dict[str, float]], done: float
    ) -> Future[dict[str, float]]:
        """Run `update(lr)` on the learning thread: beside play, if there is a core for it."""
        lr = self._settings.lr_at(self.steps, done)

        def timed() -> dict[str, float]:
            watch = Stopwatch()
            metrics = update(lr)
            watch.lap("learn")
            self._cores_taken = 0
            return metrics | watch.seconds | {"lr": lr}

        self._cores_taken = self._cores_to_learn
        if self.device.type == "mps":  # PyTorch can drive Metal from only one thread
            learning = Future[dict[str, float]]()
            learning.set_result(timed())
            return learning
        learning = self._thread.submit(timed)
        if not self._at_once:
            learning.result()
        return learning

    def state(self) -> Tree:
        return {
            "steps": self.steps,
            "device": self.device.type,
            "own_network": self._is_own,
            "weights": finite_weights(self.network),
        }

    def restore(self, state: Tree) -> str | None:
        check_own_network(state["own_network"], self._is_own)
        self.steps = int(state["steps"])
        load_weights(self.network, state["weights"])
        on_a_gpu = {state["device"], self.device.type} != {"cpu"}
        return "a GPU rounds differently each time" if on_a_gpu else None

    def close(self) -> None:
        self._held.close()


def _memory(
    settings: OptimSettings, context: Context, network: Any, workers: int
) -> dict[str, int]:
    seen = sum(array.nbytes for array in context.view.start(1).values())
    row = seen + 4 * network.memory_size + 5 * context.view.actions.choices + _BYTES_A_STEP
    batch, weights = context.copies * settings.rollout, sum(p.numel() for p in network.parameters())
    games = memory_for_copies(context.game_info, context.copies, workers)
    return {
        "--game.copies or --algo.rollout": games + _LIVE_ROLLOUTS * batch * row,
        "--algo.minibatch": min(settings.minibatch, batch) * seen * _ACTIVATIONS_AN_INPUT,
        "--algo.hidden or the picture's size": weights * _BYTES_A_WEIGHT,
    }


def _prepare_thread(threads: int) -> None:
    """Both settings belong to the calling thread, which is why learning has one of its own."""
    torch.get_num_threads()  # or torch's lazy start-up would undo the next line
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # decaying moments otherwise slow every step
