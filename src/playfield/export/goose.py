"""A Hungry Geese agent for Kaggle, exported by Playfield. It needs only NumPy."""

import base64
import io
from typing import Any

import numpy as np

# The export writes these out in full.
from playfield.games.builtin.geese.egocentric import SIZE, look

PACKED = b""
# That is all of them.

NET = dict(np.load(io.BytesIO(base64.b85decode(PACKED)))) if PACKED else {}
DIRECTIONS = ("NORTH", "EAST", "SOUTH", "WEST")
MEMORY: dict[str, Any] = {}


def see(observation: Any) -> np.ndarray:
    seat, board = observation["index"], np.zeros((5, 77), np.int8)
    for plane in range(4):
        goose = observation["geese"][(seat + plane) % 4]
        board[plane, goose] = range(len(goose), 0, -1)
    board[4, observation["food"]] = 1
    if not NET["egocentric"]:
        return np.concatenate([board.ravel(), [observation["step"]], np.eye(4)[seat]])
    seen = np.zeros(SIZE, np.float32)
    look(board, observation["step"], MEMORY["heading"], seen)
    return seen


def recall(features: np.ndarray) -> np.ndarray:
    """One step of an LSTM."""
    gates = NET["lstm"] @ np.concatenate([features, MEMORY["output"], [1]])
    admit, keep, _, show = np.split(0.5 + 0.5 * np.tanh(gates / 2), 4)
    MEMORY["cell"] = keep * MEMORY["cell"] + admit * np.tanh(np.split(gates, 4)[2])
    MEMORY["output"] = show * np.tanh(MEMORY["cell"])
    return np.concatenate([features, MEMORY["output"]])


def rate_actions(seen: np.ndarray) -> Any:
    x = ((seen - NET["mean"]) * NET["scale"]).clip(-NET["clip"], NET["clip"])
    for i in range(NET["layers"]):
        x = NET[f"weight{i}"] @ x + NET[f"bias{i}"]
        if f"gain{i}" in NET:
            x = (x - x.mean()) / np.sqrt(x.var() + 1e-5) * NET[f"gain{i}"] + NET[f"shift{i}"]
        x = np.maximum(x, 0) if NET["relu"] else np.tanh(x)
    outputs = NET["head"] @ np.append(recall(x) if "lstm" in NET else x, 1)
    if "support" not in NET:
        return outputs[:, 0]
    probs = np.exp(outputs - outputs.max(axis=1, keepdims=True))
    return probs @ NET["support"] / probs.sum(axis=1)


def agent(observation: Any, configuration: Any = None) -> str:
    """Kaggle plays the last callable in the file, so this must stay at the end."""
    if observation["step"] == 0 or not MEMORY:
        size = len(NET.get("lstm", ())) // 4
        MEMORY.update(heading=0, cell=np.zeros(size), output=np.zeros(size))
    ratings = rate_actions(see(observation))
    noise = (rng := np.random.default_rng()).gumbel(size=len(ratings))
    exploring = rng.random() < NET["epsilon"]
    choice = int((noise if exploring else ratings + NET["temperature"] * noise).argmax())
    MEMORY["heading"] = (MEMORY["heading"] + choice - 1) % 4 if NET["egocentric"] else choice
    return DIRECTIONS[MEMORY["heading"]]
