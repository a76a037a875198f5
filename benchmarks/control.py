"""SAC with no flags but `--minutes`, scored over 30 games in plain Gymnasium, with the final agent.

A game named fetch-reach or fetch-push is EnvPool's robot arm, with its sparse reward.
"""

import argparse
import json
import time

import gymnasium
import numpy as np

import playfield
from benchmarks import measure

_GAMES, _REACHED = 30, 0.05


class Fetch(gymnasium.Env):
    """One of EnvPool's Fetch games, which lack `compute_reward`."""

    def __init__(self, task: str = "Reach") -> None:
        self._name, self._pool = f"Fetch{task}-v4", None
        self.reset(seed=0)
        self.observation_space = self._pool.observation_space
        self.action_space = self._pool.action_space

    def reset(self, *, seed=None, options=None):
        import envpool

        if self._pool is None or seed is not None:
            self._pool = envpool.make_gymnasium(self._name, seed=(seed or 0) % 2**31)
        obs, _ = self._pool.reset()
        return {name: part[0] for name, part in obs.items()}, {}

    def step(self, action):
        obs, _, _, truncated, _ = self._pool.step(np.asarray(action)[None])
        obs = {name: part[0] for name, part in obs.items()}
        reward = float(self.compute_reward(obs["achieved_goal"], obs["desired_goal"], {}))
        return obs, reward, False, bool(truncated[0]), {"is_success": reward == 0}

    def compute_reward(self, achieved_goal, desired_goal, info):
        return -(np.linalg.norm(achieved_goal - desired_goal, axis=-1) > _REACHED).astype(float)


def score(env: gymnasium.Env, act) -> dict:
    scores, successes = [], []
    for seed in range(_GAMES):
        (obs, info), total, ends = env.reset(seed=10_000 + seed), 0.0, ()
        while not any(ends):
            obs, reward, *ends, info = env.step(act(obs))
            total += float(reward)
        scores.append(total)
        successes += [float(info["is_success"])] if "is_success" in info else []
    return {"score": np.mean(scores)} | ({"success": np.mean(successes)} if successes else {})


def ours(game: str, minutes: float, seed: int, flags: list[str]) -> dict:
    words, task = [game], game.removeprefix("fetch-").title()
    if is_fetch := game.startswith("fetch-"):
        words = [f"{__file__}:Fetch", "--game.arg", f"task={task}"]
    with measure.train(
        *words, "--algo", "sac", "--minutes", minutes, "--seed", seed, *flags
    ) as run:
        found = score(
            Fetch(task) if is_fetch else gymnasium.make(game), playfield.load(run.run).act
        )
    return found | {"steps": run.steps, "seconds": run.wall_seconds}


def theirs(game: str, minutes: float, seed: int) -> dict:
    from stable_baselines3 import SAC

    from benchmarks.any_game.peer import learn_for

    start, model = time.perf_counter(), SAC("MlpPolicy", game, seed=seed, device="cpu")
    learn_for(model, 60 * minutes)
    found = {"steps": model.num_timesteps, "seconds": time.perf_counter() - start}
    return found | score(
        gymnasium.make(game), lambda obs: model.predict(obs, deterministic=True)[0]
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="+")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--peer", action="store_true", help="Stable-Baselines3's SAC instead")
    given, flags = parser.parse_known_args()
    for game in given.games:
        for seed in given.seeds:
            run = (
                theirs(game, given.minutes, seed)
                if given.peer
                else ours(game, given.minutes, seed, flags)
            )
            print(json.dumps({"game": game, "seed": seed} | run), flush=True)
