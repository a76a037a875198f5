"""Stable-Baselines3's PPO and DQN, set up as its users would."""

import time

import ale_py  # noqa: F401 - it registers the games
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env, make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack


def _speed(model: PPO, rollouts: int) -> float:
    batch = model.n_envs * model.n_steps
    model.learn(batch)  # not timed: the first update is slower
    start = time.perf_counter()
    model.learn(rollouts * batch, reset_num_timesteps=False)
    return rollouts * batch / (time.perf_counter() - start)


class _Scores(BaseCallback):
    def __init__(self, start: float, seconds: float) -> None:
        super().__init__()
        self.start, self.seconds = start, seconds
        self.games: list[tuple[float, float]] = []
        self.rollouts: list[tuple[float, int]] = []

    def _on_rollout_start(self) -> None:
        self.rollouts.append((time.perf_counter() - self.start, self.num_timesteps))

    def _on_step(self) -> bool:
        elapsed, infos = time.perf_counter() - self.start, self.locals["infos"]
        self.games += [
            (elapsed, float(info["episode"]["r"])) for info in infos if "episode" in info
        ]
        return elapsed < self.seconds


def atari(game: str, start: float, seconds: float) -> tuple[int, float, list[tuple[float, float]]]:
    """With RL Zoo's settings, on two threads: the steps, their speed and each (seconds, score)."""
    torch.set_num_threads(2)
    env = VecFrameStack(make_atari_env(f"{game.title()}NoFrameskip-v4", n_envs=8, seed=0), 4)
    settings = {"n_steps": 128, "n_epochs": 4, "batch_size": 256, "ent_coef": 0.01}
    falling = {"learning_rate": lambda left: 2.5e-4 * left, "clip_range": lambda left: 0.1 * left}
    model = PPO("CnnPolicy", env, seed=0, device="cpu", **settings, **falling)
    model.learn(10**7, scores := _Scores(start, seconds))
    # The first update is slower, so it is not timed.
    (early, first), (late, last) = scores.rollouts[1], scores.rollouts[-1]
    return model.num_timesteps, (last - first) / (late - early), scores.games


def cartpole_speed() -> float:
    """The best of several set-ups with 64 copies and large minibatches."""
    speeds = []
    for threads, minibatch, epochs in [(1, 512, 4), (2, 512, 4), (1, 2048, 4), (2, 2048, 4)]:
        torch.set_num_threads(threads)
        env = make_vec_env("CartPole-v1", n_envs=64, seed=0)
        model = PPO(
            "MlpPolicy", env, n_steps=32, batch_size=minibatch, n_epochs=epochs, device="cpu"
        )
        speeds.append(_speed(model, 20))
    return max(speeds)


class _Until(BaseCallback):
    def __init__(self, target: float, seconds: float) -> None:
        super().__init__()
        self.target, self.limit, self.start = target, seconds, time.perf_counter()
        self.reached: float | None = None

    def _on_step(self) -> bool:
        games, elapsed = self.model.ep_info_buffer, time.perf_counter() - self.start
        if len(games) == 100 and sum(game["r"] for game in games) >= 100 * self.target:
            self.reached = elapsed
        return self.reached is None and elapsed < self.limit


def lunar_lander_seconds(target: float, give_up_after: float) -> tuple[float | None, int]:
    """The time until the last 100 games average `target` with RL Zoo's settings, and the steps."""
    torch.set_num_threads(1)  # quicker than two for so small a network
    env = make_vec_env("LunarLander-v3", n_envs=16, seed=0)
    settings = {
        "n_steps": 1024,
        "batch_size": 64,
        "n_epochs": 4,
        "gamma": 0.999,
        "gae_lambda": 0.98,
    }
    model = PPO("MlpPolicy", env, ent_coef=0.01, seed=0, device="cpu", **settings)
    model.learn(10**7, until := _Until(target, give_up_after))
    return until.reached, model.num_timesteps


def dqn_speed() -> float:
    """The Nature network, with a batch of 32 for every fourth step, as RL Zoo has it."""
    torch.set_num_threads(2)
    env = VecFrameStack(make_atari_env("PongNoFrameskip-v4", seed=0), 4)
    model = DQN("CnnPolicy", env, buffer_size=10_000, learning_starts=200, device="cpu")
    model.learn(400)
    start = time.perf_counter()
    model.learn(2000, reset_num_timesteps=False)
    return 2000 / (time.perf_counter() - start)
