"""The PPO learner: its network, collector and updater, put together."""

from playfield.agents.actor_critic import ActorCritic
from playfield.agents.compiled_actor import can_compile
from playfield.agents.trained import NetworkPolicy
from playfield.algos.context import Context
from playfield.algos.ppo.fused import (
    FusedCollector,
    FusedUpdater,
    PictureCollector,
    can_fuse,
    is_one_choice,
)
from playfield.algos.ppo.noise import ActionNoise
from playfield.algos.ppo.rollout import Collector
from playfield.algos.ppo.settings import PPOSettings
from playfield.algos.ppo.update import METRICS, Updater
from playfield.algos.rollouts import Alternation
from playfield.algos.workshop import TIMES, Workshop
from playfield.core.learner import Advance
from playfield.core.state import Tree


class PPO:
    metric_names: tuple[str, ...] = (*METRICS, "lr", *TIMES)

    def __init__(self, settings: PPOSettings, context: Context) -> None:
        self._settings, self._view = settings, context.view
        self._shop = shop = Workshop(
            settings,
            context,
            lambda own: ActorCritic(self._view, settings, own, settings.deviation),
        )
        self.spec = shop.player.spec
        is_plain = not (settings.kl_weight or settings.precondition)
        fused = settings.fused and is_plain and can_fuse(shop.network, self._view)
        collector, updater = (FusedCollector, FusedUpdater) if fused else (Collector, Updater)
        if can_compile(shop.network) and is_one_choice(self._view):
            collector = PictureCollector
        self._updater = updater(
            shop.network, settings, self.spec.copies, context.seed, context.ranks
        )
        width = self.spec.actions.width
        noise = ActionNoise(self.spec.copies, width, settings.persistence, context.seed)
        self._collector = collector(shop.player, shop.actor, noise)
        self._turns = Alternation(
            shop,
            settings.overlap,
            lambda done: self._collector.play(settings.rollout, done),
            self._updater.learn,
        )

    def advance(self, done: float) -> Advance:
        return self._turns.advance(done)

    def policy(self) -> NetworkPolicy:
        rule = self._settings.greedy, self._settings.temperature
        return NetworkPolicy.frozen(self._view, self._shop.network, *rule)

    def state(self) -> Tree:
        return {
            **self._shop.state(),
            "updater": self._updater.state(),
            "waiting": self._turns.state(),
            "collector": self._collector.state(),
        }

    def restore(self, state: Tree) -> str | None:
        rounding = self._shop.restore(state)
        self._updater.restore(state["updater"])
        self._turns.restore(state["waiting"])
        return self._collector.restore(state["collector"]) or rounding

    def close(self) -> None:
        self._shop.close()
