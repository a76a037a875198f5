"""The games outside Playfield: alone, and under Stable-Baselines3's PPO with default settings."""

import time
from contextlib import suppress

import gymnasium
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from torch.optim.optimizer import register_optimizer_step_post_hook


def bare_speed(env: gymnasium.Env, seconds: float = 2.0) -> float:
    """Random steps a second, resets included."""
    actions, steps = [env.action_space.sample() for _ in range(1000)], 0
    env.reset(seed=0)
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds:
        for _ in range(10):
            steps += 1
            if any(env.step(actions[steps % len(actions)])[2:4]):
                env.reset()
    return steps / elapsed


def learn_for(model: BaseAlgorithm, seconds: float) -> BaseAlgorithm:
    """It is stopped after a gradient step too, as one update on pictures can take many minutes."""
    end = time.perf_counter() + seconds

    def check_time(*_: object) -> bool:
        if time.perf_counter() > end:
            raise TimeoutError
        return True

    with register_optimizer_step_post_hook(check_time), suppress(TimeoutError):
        model.learn(10**9, check_time)
    return model


def _learnable(env: gymnasium.Env) -> gymnasium.Env:
    """It takes no text, so MiniGrid gives its picture alone."""
    if isinstance(env.observation_space, spaces.Dict) and "mission" in env.observation_space.spaces:
        from minigrid.wrappers import ImgObsWrapper

        return gymnasium.wrappers.FlattenObservation(ImgObsWrapper(env))
    return env


def ppo(env: gymnasium.Env, seconds: float, games: int, metric: str, threads: int) -> dict:
    """Its steps, and its score under the better of the greedy and the sampling rule."""
    torch.set_num_threads(threads)
    env = _learnable(env)
    policy = "MultiInputPolicy" if isinstance(env.observation_space, spaces.Dict) else "MlpPolicy"
    model = learn_for(PPO(policy, env, seed=0, device="cpu"), seconds)

    def play(seed: int, greedy: bool) -> float:
        (obs, info), score = env.reset(seed=seed), 0.0
        for _ in range(50_000):
            action, _ = model.predict(obs, deterministic=greedy)
            obs, reward, *ends, info = env.step(action if action.ndim else action.item())
            score += float(reward)
            if any(ends):
                break
        return info[metric] if metric else score

    means = [np.mean([play(seed, greedy) for seed in range(games)]) for greedy in (True, False)]
    return {"steps": model.num_timesteps, "score": float(max(means))}
