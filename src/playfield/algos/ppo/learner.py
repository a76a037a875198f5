"""The PPO learner: play a rollout, learn from it, and with `overlap` do both at once."""

import copy
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack

import torch

from playfield.agents.actor_critic import ActorCritic
from playfield.agents.tensors import (
    choose_device,
    finite_weights,
    load_weights,
    load_what_fits,
    one_thread,
)
from playfield.agents.trained import NetworkPolicy, check_own_network
from playfield.algos.context import Context
from playfield.algos.ppo.rollout import Collector, Rollout
from playfield.algos.ppo.settings import PPOSettings
from playfield.algos.ppo.update import METRICS, Updater
from playfield.core.errors import BadInputError, CannotRestoreError
from playfield.core.learner import Advance
from playfield.core.machine import check_memory
from playfield.core.state import Tree
from playfield.core.stopwatch import Stopwatch
from playfield.games.build import choose_workers, memory_for_copies, open_for_training
from playfield.games.transforms.view import View

# As they are played, once stacked, being learned from, and twice more in a checkpoint.
_LIVE_ROLLOUTS = 5
_BYTES_A_STEP = 100
_BYTES_A_WEIGHT = 48
_ACTIVATIONS_AN_INPUT = 16


class PPO:
    metric_names: tuple[str, ...] = (*METRICS, "lr", "game_seconds", "act_seconds", "learn_seconds")

    def __init__(self, settings: PPOSettings, context: Context) -> None:
        recipe, probe = context.recipe, context.probe
        self._settings, self._view = settings, View(recipe.settings.view, probe.spec)
        self._device = choose_device(context.device)
        self._steps = 0
        self._waiting: Rollout | None = None
        copies = recipe.settings.hosting.copies
        # With one core there is nothing to overlap with: the same work is simply done in turn.
        self._at_once = settings.overlap and context.cores > context.threads
        spare = context.cores - context.threads * self._at_once
        workers = choose_workers(recipe, probe, copies, spare, beside_learner=self._at_once)
        self._check(context, workers)
        with ExitStack() as stack:
            stack.enter_context(one_thread())
            self._network = self._new_network(context).to(self._device)
            self._actor = copy.deepcopy(self._network) if settings.overlap else self._network
            self._updater = Updater(self._network, settings, copies, context.seed)
            self._thread = stack.enter_context(
                ThreadPoolExecutor(1, "playfield-learn", _prepare_thread, (context.threads,))
            )
            game = stack.enter_context(open_for_training(recipe, probe, context.seed, workers))
            self.spec = game.spec
            self._collector = Collector(game, self._actor, context.seed)
            self._held = stack.pop_all()

    def _check(self, context: Context, workers: int) -> None:
        spec, settings, view = context.probe.spec, self._settings, self._view
        if len(spec.objectives) > 1 and not context.recipe.settings.aids.weights:
            raise BadInputError(
                f"{spec.name} has the objectives {', '.join(spec.objectives)}, and ppo learns one. "
                f"Say how to sum them, as in --game.weights {','.join('1' * len(spec.objectives))}."
            )
        with torch.device("meta"):
            outline = None if context.network else ActorCritic(view, settings)
        copies = context.recipe.settings.hosting.copies
        seen = sum(array.nbytes for array in view.start(1).values())
        row = seen + 4 * (outline.memory_size if outline else 0) + 5 * view.actions.choices
        batch = copies * settings.rollout
        weights = sum(p.numel() for p in outline.parameters()) if outline else 0
        check_memory(
            {
                "--game.copies or --algo.rollout": memory_for_copies(context.probe, copies, workers)
                + _LIVE_ROLLOUTS * batch * (row + _BYTES_A_STEP),
                "--algo.minibatch": min(settings.minibatch, batch) * seen * _ACTIVATIONS_AN_INPUT,
                "--algo.hidden or the picture's size": weights * _BYTES_A_WEIGHT,
            }
        )

    def _new_network(self, context: Context) -> ActorCritic:
        with torch.random.fork_rng([]):
            torch.default_generator.manual_seed(context.seed)
            network = ActorCritic(
                self._view, self._settings, context.network, self._settings.deviation
            )
        if context.init is not None:
            load_what_fits(network, context.init)
        return network

    def advance(self, done: float) -> Advance:
        settings = self._settings
        learning = None
        if settings.overlap:
            self._actor.load_state_dict(self._network.state_dict())
            if self._waiting:
                learning = self._start_learning(self._waiting, done)
                if not self._at_once:
                    learning.result()
        played = self._collector.play(settings.rollout)
        self._steps += played.steps
        if settings.overlap:
            self._waiting = played.rollout
        else:
            learning = self._start_learning(played.rollout, done)
        metrics = (learning.result() if learning else {}) | played.seconds
        return Advance(
            steps=played.steps, frames=played.frames, finished=played.finished, metrics=metrics
        )

    def _start_learning(self, rollout: Rollout, done: float) -> Future[dict[str, float]]:
        settings = self._settings
        rate = settings.lr * min(1.0, self._steps / max(1, settings.warmup))
        rate *= max(0.0, 1 - done) if settings.schedule == "linear" else 1

        def learn() -> dict[str, float]:
            watch = Stopwatch()
            metrics = self._updater.learn(rollout, rate)
            watch.lap("learn")
            return metrics | watch.seconds | {"lr": rate}

        return self._thread.submit(learn)

    def policy(self) -> NetworkPolicy:
        return NetworkPolicy.frozen(self._view, self._network, self._settings.greedy)

    def state(self) -> Tree:
        return {
            "steps": self._steps,
            "device": self._device.type,
            "own_network": self._network.is_own,
            "weights": finite_weights(self._network),
            "updater": self._updater.state(),
            "waiting": self._waiting and vars(self._waiting),
            "collector": self._collector.state(),
        }

    def restore(self, state: Tree) -> str | None:
        check_own_network(state["own_network"], self._network.is_own)
        self._steps = int(state["steps"])
        load_weights(self._network, state["weights"])
        self._updater.restore(state["updater"])
        self._waiting = state["waiting"] and Rollout(**state["waiting"])
        try:
            self._collector.restore(state["collector"])
        except CannotRestoreError as reason:
            self._collector.start_games()
            return f"{reason}, so new games begin"
        on_a_gpu = {state["device"], self._device.type} != {"cpu"}
        return "a GPU rounds differently each time" if on_a_gpu else None

    def close(self) -> None:
        self._held.close()


def _prepare_thread(threads: int) -> None:
    """Both settings belong to the calling thread, which is why learning has one of its own."""
    torch.get_num_threads()  # or torch's lazy start-up would undo the next line
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # decaying moments otherwise slow every step
