"""What `sweep --trials` varies for each learner: a list of choices, or a span, which is searched on
a log scale unless it starts at 0."""

from typing import Any

_DISCOUNTS = [0.95, 0.98, 0.99, 0.995]
_DESCENT: dict[str, Any] = {"lr": (1e-4, 1e-2), "gamma": _DISCOUNTS}
_EXPLORING = {"explore": (0.05, 0.5), "epsilon_end": (0.005, 0.2)}
_REPLAY = _DESCENT | {"n_step": [1, 3, 5], "target_every": [256, 1000, 4000]}
_PPO = _DESCENT | {
    "lam": [0.8, 0.9, 0.95, 0.98],
    "entropy": (1e-4, 0.1),
    "clip": [0.1, 0.2, 0.3],
    "epochs": [1, 2, 4, 8],
}
_ES = {"lr": (0.003, 0.1), "sigma": (0.005, 0.2), "population": [64, 128, 256, 512]}

RANGES: dict[str, dict[str, Any]] = {
    "ppo": _PPO,
    "pqn": _DESCENT | _EXPLORING | {"lam": (0, 0.95)},
    "dqn": _REPLAY | _EXPLORING,
    "rainbow": _REPLAY | {"noise": (0.1, 1)},
    "qtable": _EXPLORING | {"lr": (0.01, 1), "gamma": _DISCOUNTS},
    "decision-values": _REPLAY,
    "es": _ES,
    "ns-es": _ES,
    "nsr-es": _ES,
    "ga": {"sigma": (0.001, 0.1), "parents": [5, 10, 20, 50]},
    "jerk": {
        "replay": (0, 0.75),
        "jump": (0.02, 0.5),
        "run_steps": [25, 50, 100],
        "back_steps": [20, 70, 200],
    },
    "tamer": {"lr": (1e-4, 1e-2)},
    "level-generator": _PPO,
}
