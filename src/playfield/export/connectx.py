"""A ConnectX agent for Kaggle, exported by Playfield. It needs only NumPy.

It searches as AlphaZero does, for as long as Kaggle's clock allows. Values are from -1 to 1, for
the player who is to move. A player's discs are the bits of a number: 7 for each column, from the
bottom up, of which the top one stays empty.
"""

import base64
import io
import math
import time
from typing import Any

import numpy as np

# The export writes these out in full.
PACKED = b""
# That is all of them.

NET = dict(np.load(io.BytesIO(base64.b85decode(PACKED)))) if PACKED else {}
ROWS, COLUMNS = 6, 7
BITS = np.array([7 * column + ROWS - 1 - row for row in range(ROWS) for column in range(COLUMNS)])
SHARE_OF_THE_CLOCK = 0.6
SOONER = 0.999
"""A proof loses this much with each move, so that a quick win and a slow loss are preferred."""


def has_four(discs: int) -> bool:
    return any((pairs := discs & discs >> way) & pairs >> 2 * way for way in (1, 6, 7, 8))


def estimate(own: int, other: int) -> tuple[np.ndarray, float]:
    """The network's logits and value."""
    x = (np.array([[own], [other]], np.int64) >> BITS & 1).astype(np.float32).ravel()
    if "table" in NET:  # an n-tuple layer, with a row for each pattern of four cells
        by_cell = x.reshape(2, -1).T
        patterns = (by_cell @ NET["codes"]).astype(int)[NET["cells"]] @ NET["places"]
        sums = NET["table"][(patterns + NET["starts"]) % len(NET["table"])].sum(axis=0)
        x = np.concatenate([np.maximum(sums, 0), by_cell.ravel()])
    else:
        x = ((x - NET["mean"]) * NET["scale"]).clip(-NET["clip"], NET["clip"])
    for i in range(NET["layers"]):
        x = NET[f"weight{i}"] @ x + NET[f"bias{i}"]
        if f"gain{i}" in NET:
            x -= x.sum() / len(x)
            x = x / math.sqrt(x @ x / len(x) + 1e-5) * NET[f"gain{i}"] + NET[f"shift{i}"]
        x = np.maximum(x, 0) if NET["relu"] else np.tanh(x)
    outputs = NET["heads"] @ x + NET["head_biases"]
    return outputs[:-1], min(max(float(outputs[-1]), -1.0), 1.0)


class Node:
    def __init__(self, own: int, other: int) -> None:
        self.own, self.other, self.visits = own, other, 1
        self.children: dict[int, Node] = {}
        self.moves = {
            column: (own | other) + (1 << 7 * column) & ~(own | other)
            for column in range(COLUMNS)
            if not (own | other) >> 7 * column + ROWS - 1 & 1
        }
        lost = has_four(other)
        self.value, self.proven = -float(lost), lost or not self.moves
        if not self.proven:
            logits, self.value = estimate(own, other)
            softened = logits[list(self.moves)] / NET["temperature"]
            priors = np.exp(softened - softened.max())
            self.priors = dict(zip(self.moves, (priors / priors.sum()).tolist(), strict=True))

    def promise(self, column: int) -> float:
        """PUCT. An untried move is taken to be worth what the position is."""
        child = self.children.get(column)
        value, visits = (-child.value, child.visits) if child else (self.value, 0)
        if child and child.proven and value < 0:
            return -math.inf
        reach = float(NET["exploration"]) * math.sqrt(self.visits)
        return float(value + reach * self.priors[column] / (1 + visits))

    def simulate(self) -> float:
        value = self.value
        if not self.proven:
            column = max(self.moves, key=self.promise)
            if child := self.children.get(column):
                value = -child.simulate()
            else:
                child = self.children[column] = Node(self.other, self.own | self.moves[column])
                value = -child.value
            if child.proven:
                proofs = [-each.value for each in self.children.values() if each.proven]
                if max(proofs) > 0 or len(proofs) == len(self.moves):
                    self.proven = True
                    self.value = value = SOONER * max(proofs)
        self.visits += 1
        self.value += (value - self.value) / self.visits
        return value

    def rank(self, column: int) -> tuple[float, int]:
        child = self.children[column]
        return -child.value * child.proven, child.visits


def agent(observation: Any, configuration: Any) -> int:
    """Kaggle plays the last callable in the file, so this must stay at the end."""
    start, seconds = time.perf_counter(), SHARE_OF_THE_CLOCK * configuration["actTimeout"]
    if [configuration[key] for key in ("rows", "columns", "inarow")] != [ROWS, COLUMNS, 4]:
        raise ValueError("This agent plays only four in a row, on 6 rows and 7 columns.")
    board, mark = np.array(observation["board"]), observation["mark"]
    root = Node(*(sum(1 << bit for bit in BITS[board == x].tolist()) for x in (mark, 3 - mark)))
    while True:
        root.simulate()
        spent, best = time.perf_counter() - start, max(root.children, key=root.rank)
        second = max((x.visits for c, x in root.children.items() if c != best), default=0)
        # It stops once no other move could catch up in the time that is left.
        lead = root.children[best].visits - second
        if root.proven or lead * spent > root.visits * (seconds - spent) or spent > seconds:
            return best
