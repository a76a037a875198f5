"""A device that computes on the CPU, and refuses to mix its tensors with the CPU's as a GPU does.

Registering it changes torch for the whole process, so this is run as a script.
"""

from functools import partial

import pytest
import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

_setup_privateuseone_for_python_backend("standin")
DEVICE, CPU, aten = torch.device("standin:0"), torch.device("cpu"), torch.ops.aten
COPYING, INDEXING = (aten.copy_, aten._to_copy, aten.to), (aten.index, aten.index_put_)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, inner):
        layout = inner.shape, inner.stride(), inner.storage_offset()
        self = cls._make_wrapper_subclass(cls, *layout, dtype=inner.dtype, device=DEVICE)
        self.inner = inner
        return self

    def tolist(self):
        return self.inner.tolist()

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        return compute(op, *args, **(kwargs or {}))


def compute(op, *args, **kwargs):
    given = [x for x in tree_leaves((args, kwargs)) if isinstance(x, torch.Tensor)]
    is_indexed = op.overloadpacket in INDEXING and not args[0].is_cpu
    if not (op.overloadpacket in COPYING or is_indexed) and any(x.is_cpu and x.ndim for x in given):
        raise RuntimeError(f"{op} was given tensors on two devices")
    plain, options = tree_map_only(OnDevice, lambda x: x.inner, (args, kwargs))
    target = options.get("device") or DEVICE
    result = op(*plain, **options | ({"device": CPU} if options.get("device") else {}))
    if target == CPU or (op.overloadpacket is aten.copy_ and args[0].is_cpu):
        return result
    if op._schema.is_mutable:
        return kwargs.get("out", args[0]) if op._schema.returns else None
    return tree_map_only(torch.Tensor, OnDevice, result)


library = torch.library.Library("aten", "IMPL")
for factory in (aten.empty.memory_format, aten.empty_strided.default):
    library.impl(factory, partial(compute, factory), "PrivateUse1")
library.impl(
    "_copy_from", lambda old, new, *_: compute(aten.copy_.default, new, old), "PrivateUse1"
)
library.impl("fill_.Scalar", partial(compute, aten.fill_.Scalar), "PrivateUse1")

if __name__ == "__main__":
    import playfield
    from playfield.algos.common import network

    with pytest.raises(RuntimeError, match="two devices"):
        torch.ones(2, device=DEVICE) + torch.ones(2)
    network.choose_device = lambda name: DEVICE
    torch.cuda.is_available = lambda: True
    replay = {"learn_after": 32, "minibatch": 8}
    for game, algo, settings, options in [
        ("pong", "ppo", {"rollout": 8, "minibatch": 16}, {}),
        ("Taxi-v4", "ppo", {"rollout": 8}, {}),
        ("Pendulum-v1", "ppo", {"rollout": 8}, {}),
        ("Pendulum-v1", "sac", replay, {}),
        ("cartpole", "rainbow", replay, {}),
        ("cartpole", "pqn", {"rollout": 8}, {}),
        ("cartpole", "clone", {"rollout": 8, "minibatch": 128}, {"teacher": "random"}),
        ("tictactoe", "alphazero", {"simulations": 2, "minibatch": 32}, {}),
    ]:
        options |= {"game_settings": {"copies": 4, "workers": 0}, "algo_settings": settings}
        run = playfield.train(game, algo, steps=96, device="cuda", evaluate=False, **options)
        playfield.resume(run.path, steps=128)
        playfield.evaluate(run.path, episodes=1, game_settings={"max_steps": 3})
        print(game, algo, flush=True)
