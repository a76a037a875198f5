"""What the on-policy and the off-policy loop share: one thread plays while another learns."""

import copy
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, closing
from typing import Generic

from playfield.algos.common.env_runner import EnvRunner
from playfield.algos.common.learner_thread import LearnerThread, Metrics
from playfield.algos.common.network import AnyNetwork, NetworkState
from playfield.algos.common.settings import RolloutSettings
from playfield.algos.context import Context
from playfield.core.checkpointed import Checkpointed
from playfield.nets.tensors import one_thread

LOOP_METRICS = ("lr", "game_seconds", "act_seconds", "learn_seconds")


class ActorLearnerLoop(Checkpointed, Generic[AnyNetwork]):
    def __init__(self, settings: RolloutSettings, context: Context, network: AnyNetwork) -> None:
        super().__init__()
        self._lr_at, self._network, self.steps = settings.lr_at, network, 0
        self.acting_network = copy.deepcopy(network) if settings.overlap else network
        """With `overlap` it is a copy, which is always exactly one update behind."""
        self.remember_numbers("steps")
        self.remember("network", NetworkState(network))
        with ExitStack() as stack:
            stack.enter_context(one_thread())
            compiled = network.inputs.keeps_bytes
            thread = LearnerThread(context, settings.overlap, network.device, compiled)
            self._thread = stack.enter_context(closing(thread))
            game = stack.enter_context(context.open_game(lambda: self._thread.busy_cores))
            self.runner = self.remember("runner", EnvRunner(game))
            self._held = stack.pop_all()

    def _update_acting_network(self) -> None:
        if self.acting_network is not self._network:
            self.acting_network.load_state_dict(self._network.state_dict())

    def _start_learning(self, learn: Callable[[float], Metrics], done: float) -> Future[Metrics]:
        lr = self._lr_at(self.steps, done)
        return self._thread.submit(lambda: learn(lr) | {"lr": lr})

    def learn_alone(self, learn: Callable[[], Metrics]) -> Metrics:
        """With no play beside it. Its time is not that of an update."""
        metrics = self._thread.submit(learn).result()
        return {name: value for name, value in metrics.items() if name not in LOOP_METRICS}

    def close(self) -> None:
        self._held.close()
