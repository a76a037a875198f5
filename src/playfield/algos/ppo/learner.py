"""The PPO learner: its network, collector and updater, put together."""

from playfield.algos.common.rollouts import OnPolicyLoop
from playfield.algos.common.runtime import TIMES, LearnerRuntime
from playfield.algos.context import Context
from playfield.algos.ppo.fused import (
    CompiledCollector,
    FusedCollector,
    FusedUpdater,
    can_fuse,
    is_one_choice,
)
from playfield.algos.ppo.rollout import Collector
from playfield.algos.ppo.sampler import CorrelatedSampler
from playfield.algos.ppo.settings import PPOSettings
from playfield.algos.ppo.update import METRICS, Updater
from playfield.core.learner import StepReport
from playfield.core.state import Tree
from playfield.nets.actor_critic import ActorCritic
from playfield.nets.cpu.actor import can_compile
from playfield.policies.actor_critic import ActorCriticPolicy


class PPO:
    metric_names: tuple[str, ...] = (*METRICS, "lr", *TIMES)

    def __init__(self, settings: PPOSettings, context: Context) -> None:
        self._settings, self._view = settings, context.view
        self._runtime = runtime = LearnerRuntime(
            settings,
            context,
            lambda own: ActorCritic(self._view, settings, own, settings.deviation),
        )
        self.spec = runtime.runner.spec
        is_plain = not (settings.kl_weight or settings.precondition)
        fused = settings.fused and is_plain and can_fuse(runtime.network, self._view)
        collector, updater = (FusedCollector, FusedUpdater) if fused else (Collector, Updater)
        if can_compile(runtime.network) and is_one_choice(self._view):
            collector = CompiledCollector
        self._updater = updater(
            runtime.network, settings, self.spec.copies, context.seed, context.ranks
        )
        width = self.spec.actions.width
        noise = CorrelatedSampler(self.spec.copies, width, settings.persistence, context.seed)
        self._collector = collector(runtime.runner, runtime.actor, noise)
        self._turns = OnPolicyLoop(
            runtime,
            settings.overlap,
            lambda done: self._collector.play(settings.rollout, done),
            self._updater.learn,
        )

    def advance(self, done: float) -> StepReport:
        return self._turns.advance(done)

    def policy(self) -> ActorCriticPolicy:
        rule = self._settings.greedy, self._settings.temperature
        return ActorCriticPolicy.frozen(self._view, self._runtime.network, *rule)

    def state(self) -> Tree:
        return {
            **self._runtime.state(),
            "updater": self._updater.state(),
            "waiting": self._turns.state(),
            "collector": self._collector.state(),
        }

    def restore(self, state: Tree) -> str | None:
        rounding = self._runtime.restore(state)
        self._updater.restore(state["updater"])
        self._turns.restore(state["waiting"])
        return self._collector.restore(state["collector"]) or rounding

    def close(self) -> None:
        self._runtime.close()
