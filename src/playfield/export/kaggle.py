"""An agent as one file for Kaggle: `goose.py` or `connectx.py`, with its weights inside."""

import base64
import inspect
import io
import re
import zlib
from types import ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from playfield.core.errors import BadInputError
from playfield.export import connectx, goose
from playfield.games.builtin.geese import egocentric
from playfield.games.transforms.view import View
from playfield.nets.preprocess import CLIP_DEVIATIONS
from playfield.nets.q_network import QNetwork
from playfield.nets.tuples import GAIN, TupleTable
from playfield.policies.agent_file import AgentFile
from playfield.policies.search import tree
from playfield.policies.search.network import SearchPolicy
from playfield.policies.user.kaggle import CONNECT_FOUR, GAME

_SIGNATURE = b"# Checksum, by which a later export knows that this one was not edited: "


def check_exportable(file: AgentFile, label: str) -> None:
    if file.spec.name == CONNECT_FOUR:
        (reading,) = View(file.view, file.spec).readings.values()
        is_search = file.policy["kind"] == "alphazero" and not file.policy["own_network"]
        has_tuples = is_search and file.policy["network"]["network"] == "tuples"
        as_given = reading == "planes" and file.view.layout in ("auto", "chw")
        if not (is_search and ((has_tuples and as_given) or reading in ("numbers", "rounded"))):
            raise BadInputError(
                f"{label} cannot be written for Kaggle's ConnectX. Train with --algo alphazero "
                "and its default network."
            )
        return
    if file.spec.name != GAME:
        raise BadInputError(
            f"{label} plays {file.spec.name}, and --format kaggle is for {GAME} and "
            f"{CONNECT_FOUR}. For any other game, use --format onnx."
        )
    plain_network = file.policy["kind"] in ("actor-critic", "action-values")
    if (
        not plain_network
        or file.policy["own_network"]
        or file.view.frames > 1
        or file.view.previous
    ):
        raise BadInputError(
            f"{label} cannot be written for Kaggle. Train with ppo, pqn, dqn or rainbow and a "
            "built-in network, without --game.stack, --game.history, --game.previous or "
            "--game.per-seat."
        )


def submission(policy: Any) -> bytes:
    with torch.no_grad():
        if isinstance(policy, SearchPolicy):
            return _filled_in(connectx, _torso(policy) | _of_search(policy))
        return _filled_in(
            goose,
            _torso(policy) | _of_goose(policy),
            f"OFFSETS = np.array({egocentric.OFFSETS.tolist()})\nSIZE = {egocentric.SIZE}",
            inspect.getsource(egocentric.look.py_func).partition("\n")[2],
        )


def _filled_in(template: ModuleType, arrays: dict[str, Any], *definitions: str) -> bytes:
    packed = io.BytesIO()
    np.savez(packed, allow_pickle=False, **{name: np.asarray(x) for name, x in arrays.items()})
    lines = re.findall(".{1,92}", base64.b85encode(packed.getvalue()).decode())
    weights = "PACKED = (\n{})\n".format("".join(f'    b"{line}"\n' for line in lines))
    before, _, after = re.split(
        r"# The export writes.*\n|# That is all.*\n", inspect.getsource(template)
    )
    body = (before + "\n\n".join([*definitions, weights]) + after).encode()
    return _signature(body) + body


def _signature(body: bytes) -> bytes:
    return _SIGNATURE + b"%08x\n" % zlib.crc32(body)


def is_export(data: bytes) -> bool:
    """False for one that has been edited. One with no checksum must begin and end as ours do."""
    data = data.replace(b"\r\n", b"\n")
    if data.startswith(_SIGNATURE):
        body = data.partition(b"\n")[2]
        return data == _signature(body) + body
    first, *_, last = inspect.getsource(goose).encode().splitlines(keepends=True)
    return data.startswith(first) and data.endswith(last)


def _torso(policy: Any) -> dict[str, Any]:
    network, body = policy.network, policy.network.towers[0].body
    dense = list(body.dense)
    arrays = {
        "relu": network.settings.activation == "relu",
        "layers": len(dense) // 3,
    }
    if isinstance(first := body.readers[0], TupleTable):
        arrays |= {"table": GAIN * first.table, **dict(first.named_buffers())}
    else:
        arrays |= _scaling(network.inputs, policy.view.settings.normalise)
    for i, (linear, norm) in enumerate(zip(dense[::3], dense[1::3], strict=True)):
        arrays |= {f"weight{i}": linear.weight.detach(), f"bias{i}": linear.bias.detach()}
        if isinstance(norm, nn.LayerNorm):
            arrays |= {f"gain{i}": norm.weight.detach(), f"shift{i}": norm.bias.detach()}
    return arrays


def _of_search(policy: SearchPolicy) -> dict[str, Any]:
    heads = policy.network.policy_head.as_one_layer(), policy.network.value_head.as_one_layer()
    weights, biases = map(torch.cat, zip(*heads, strict=True))
    rule = {"temperature": tree.PRIOR_TEMPERATURE, "exploration": tree.PUCT_WEIGHT}
    return rule | {"heads": weights, "head_biases": biases}


def _of_goose(policy: Any) -> dict[str, Any]:
    network, torso = policy.network, policy.network.towers[0]
    by_value = isinstance(network, QNetwork)
    arrays = {
        "egocentric": policy.view.settings.egocentric,
        "temperature": 0.0 if policy.greedy or by_value else policy.temperature,
        "epsilon": policy.exploring if by_value and not policy.greedy else 0.0,
        "head": _head(network, torso.size),
    }
    if lstm := torso.lstm:
        arrays["lstm"] = torch.column_stack(
            [lstm.weight_ih, lstm.weight_hh, lstm.bias_ih + lstm.bias_hh]
        )
    if by_value and network.settings.distributional:
        arrays["support"] = network.support
    return arrays


def _scaling(inputs: Any, normalise: bool) -> dict[str, Tensor]:
    columns = []
    for stage in inputs:
        one = torch.ones(stage.shape)
        if normalise and hasattr(stage, "variance"):
            columns.append((stage.mean, stage.scale, CLIP_DEVIATIONS * one))
        else:
            columns.append((0 * one, one, torch.inf * one))
    return dict(
        zip(("mean", "scale", "clip"), map(torch.cat, zip(*columns, strict=True)), strict=True)
    )


def _head(network: Any, size: int) -> Tensor:
    """[actions, atoms, size + 1]. Every head is affine, so its answers to unit vectors and to
    zero give all of it."""
    probes = torch.eye(size + 1, size)
    is_q = isinstance(network, QNetwork)
    outputs = network.read_out(probes) if is_q else network.policy_head(probes)[..., None]
    return torch.cat([outputs[:-1] - outputs[-1], outputs[-1:]]).permute(1, 2, 0)
