"""Search trees in arrays: a row for each game, and in it a node for each simulation.

Every value is for seat 0, from -1 to 1. So a pass or an extra turn needs no special care.
"""

from typing import Any

import numpy as np

from playfield.core.jit import jit
from playfield.games.simulator import OVER

GUMBEL, PUCT, UCT = range(3)
"""The rules for choosing a move: Danihelka et al. 2022, AlphaZero's, and the plain one."""

NODE = np.dtype(
    [("value", "f4"), ("edges", "i4"), ("visits", "i4"), ("parent", "i4"), ("via", "i4"),
     ("mover", "i1"), ("proven", "?")], align=True,
)  # fmt: skip
EDGE = np.dtype(
    [("q", "f4"), ("logit", "f4"), ("prior", "f4"), ("visits", "i4"), ("action", "i4"),
     ("child", "i4"), ("proven", "?")], align=True,
)  # fmt: skip

_VISITS_OFFSET, _VALUE_SCALE = 50, 0.1
_LEAST_SPREAD = 0.1
"""Values are stretched to run from 0 to 1, but differences much below this are noise."""
PUCT_WEIGHT, _UCT_WEIGHT = 2.0, 2.0
PRIOR_TEMPERATURE = 2.0
"""Gumbel's targets make a policy so sharp that PUCT would hardly try a second move."""
_SOONER = 0.999
"""A proof loses this much with each move, so that a quick win and a slow loss are preferred."""
_CERTAIN = 1000.0

_kernel = jit(nogil=True, error_model="numpy")
_inline = jit(inline="always")


@_inline
def _sign(node: Any) -> int:
    return 1 - 2 * int(node.mover)


@_inline
def _proof(node: Any, edge: Any) -> int:
    """1 for a certain win of the mover's, and -1 for a certain loss."""
    return int(np.sign(_sign(node) * edge.q)) if edge.proven else 0


@_kernel
def _mixed_value(node: Any, edges: np.ndarray) -> float:
    """What an untried move is taken to be worth."""
    weight = total = 0.0
    for k in range(node.edges):
        if edges[k].visits:
            weight, total = weight + edges[k].prior, total + edges[k].prior * edges[k].q
    return float((node.value + node.visits * total / max(weight, 1e-30)) / (1 + node.visits))


@_kernel
def _improved_logits(node: Any, edges: np.ndarray, out: np.ndarray) -> None:
    """The network's logits, raised by the moves' completed values."""
    mixed, low, high, most = _mixed_value(node, edges), np.inf, -np.inf, 0
    for k in range(node.edges):
        out[k] = _sign(node) * (edges[k].q if edges[k].visits else mixed)
        low, high, most = min(low, out[k]), max(high, out[k]), max(most, edges[k].visits)
    scale = (_VISITS_OFFSET + most) * _VALUE_SCALE / max(high - low, _LEAST_SPREAD)
    for k in range(node.edges):
        out[k] = edges[k].logit + scale * (out[k] - low) + _CERTAIN * _proof(node, edges[k])


@_kernel
def _softmax(values: np.ndarray, count: int) -> None:
    top, total = values[:count].max(), 0.0
    for k in range(count):
        values[k] = np.exp(np.float32(values[k] - top))
        total += values[k]
    for k in range(count):
        values[k] /= total


@_kernel
def _score_moves(node: Any, edges: np.ndarray, rule: int, out: np.ndarray) -> None:
    """The move to try next gets the highest score."""
    if rule == GUMBEL:
        _improved_logits(node, edges, out)
        _softmax(out, node.edges)
    untried, root = _mixed_value(node, edges) if rule == PUCT else 0.0, np.sqrt(1 + node.visits)
    for k in range(node.edges):
        edge = edges[k]
        q = _sign(node) * (edge.q if edge.visits else untried)
        if rule == GUMBEL:
            out[k] -= edge.visits / (1 + node.visits)
        elif rule == PUCT:
            out[k] = q + PUCT_WEIGHT * edge.prior * root / (1 + edge.visits)
        elif edge.visits:
            out[k] = q + _UCT_WEIGHT * np.sqrt(np.log(node.visits) / edge.visits)
        else:  # in the random order of their logits
            out[k] = _CERTAIN + edge.logit
        out[k] += _CERTAIN * _proof(node, edge)


@_kernel
def _back_up(nodes: np.ndarray, edges: np.ndarray, leaf: int) -> None:
    value, child = nodes[leaf].value, nodes[leaf]
    while child.parent >= 0:
        node, own = nodes[child.parent], edges[child.parent]
        edge = own[child.via]
        node.visits, edge.visits = node.visits + 1, edge.visits + 1
        edge.q += (value - edge.q) / edge.visits
        if child.proven:
            edge.q, edge.proven = child.value * _SOONER, True
            best, all_proven = -np.inf, True
            for k in range(node.edges):
                all_proven &= own[k].proven
                best = max(best, _sign(node) * own[k].q) if own[k].proven else best
            if all_proven or best > 0:
                node.proven, node.value = True, _sign(node) * best
                value = node.value
        child = node


@_kernel
def select(
    nodes: np.ndarray, edges: np.ndarray, rule: int, noise: np.ndarray, due_visits: np.ndarray
) -> np.ndarray:
    """For each row that reaches a new position: the row, the node, its edge and that edge's action.

    At a Gumbel root, the move must have `due_visits` [rows] so far, and `noise` [rows, actions]
    is added to its logit.
    """
    found, count, scores = np.empty((4, len(nodes)), np.int64), 0, np.empty(edges.shape[2])
    for row in range(len(nodes)):
        at = 0
        while not nodes[row, at].proven:
            node, own = nodes[row, at], edges[row, at]
            if at == 0 and rule == GUMBEL:
                _improved_logits(node, own, scores)
                for k in range(node.edges):
                    is_due = own[k].visits == due_visits[row]
                    scores[k] += noise[row, own[k].action] + 10 * _CERTAIN * is_due
            else:
                _score_moves(node, own, rule, scores)
            k = int(np.argmax(scores[: node.edges]))
            if not own[k].child:
                found[0, count], found[1, count] = row, at
                found[2, count], found[3, count] = k, own[k].action
                count += 1
                break
            at = own[k].child
        else:
            _back_up(nodes[row], edges[row], at)
    return found[:, :count]


@_kernel
def expand(
    nodes: np.ndarray,
    edges: np.ndarray,
    chosen: np.ndarray,
    slot: int,
    position: tuple[np.ndarray, np.ndarray, np.ndarray],
    estimates: tuple[np.ndarray, np.ndarray],
) -> None:
    """Add the positions that `chosen` led to, and back their values up. `estimates` has logits and
    the mover's value for only those games that are not over."""
    (legal, mover, outcome), (logits, values) = position, estimates
    going, priors = 0, np.empty(edges.shape[2])
    for i in range(chosen.shape[1]):
        row, parent, via = chosen[0, i], chosen[1, i], chosen[2, i]
        node, own = nodes[row, slot], edges[row, slot]
        node.parent, node.via, node.mover, node.visits, node.edges = parent, via, mover[i], 0, 0
        node.proven, node.value = mover[i] == OVER, outcome[i]
        if parent >= 0:
            edges[row, parent, via].child = slot
        if not node.proven:
            node.value = _sign(node) * min(max(values[going], -1.0), 1.0)
            for action in range(legal.shape[1]):
                if legal[i, action]:
                    edge = own[node.edges]
                    edge.action, edge.child, edge.visits, edge.q, edge.proven = (
                        action,
                        0,
                        0,
                        0,
                        False,
                    )
                    edge.logit = priors[node.edges] = logits[going, action]
                    node.edges += 1
            _softmax(priors, node.edges)
            for k in range(node.edges):
                own[k].prior = max(priors[k], 1e-20)
            going += 1
        _back_up(nodes[row], edges[row], slot)


@_kernel
def conclude(
    nodes: np.ndarray, edges: np.ndarray, rule: int, noise: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each root's move, its improved policy and its visits [rows, actions], and its value."""
    policy, visits = np.zeros((2, *noise.shape), np.float32)
    move, value = np.zeros(len(nodes), np.int64), np.zeros(len(nodes), np.float32)
    scores = np.empty(edges.shape[2])
    for row in range(len(nodes)):
        root, own, best = nodes[row, 0], edges[row, 0], -np.inf
        _improved_logits(root, own, scores)
        most, mixed = own[: root.edges]["visits"].max(), _mixed_value(root, own)
        for k in range(root.edges):
            edge = own[k]
            score = edge.visits / (1 + most) + _CERTAIN * _proof(root, edge)
            if root.proven:
                score = _sign(root) * edge.q if edge.proven else -_CERTAIN
            elif rule == GUMBEL:
                score = scores[k] + noise[row, edge.action] + _CERTAIN / 2 * (edge.visits == most)
            if score > best:
                best, move[row] = score, edge.action
        _softmax(scores, root.edges)
        for k in range(root.edges):
            policy[row, own[k].action], visits[row, own[k].action] = scores[k], own[k].visits
            value[row] += scores[k] * (own[k].q if own[k].visits else mixed)
        value[row] = root.value if root.proven else value[row]
    return move, policy, visits, value
