"""Replaying a function's GPU kernels as a CUDA graph.

Our networks are so small that Python takes longer to launch a kernel than a GPU takes to run it.
"""

import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils._pytree import tree_flatten, tree_map_only

# Libraries choose their kernels and take their memory in the first calls, which cannot be captured.
_WARM_UP_CALLS = 2
_CAPTURING = threading.Lock()


class _Graph(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: list[Tensor]
    result: Any


class Graphed:
    """A function of tensors, which may be nested. Off a CUDA device it is simply called.

    It must not wait for the GPU, and whatever it changes must be a tensor, changed in place. Its
    result holds only until the next call. Each set of shapes and of other arguments gets a graph.
    """

    def __init__(self, function: Callable[..., Any], device: torch.device, wanted: bool = True):
        self._function = function
        self._stream = torch.cuda.Stream(device) if wanted and device.type == "cuda" else None
        self._calls: dict[Hashable, int] = {}
        self._graphs: dict[Hashable, _Graph] = {}

    def __call__(self, *arguments: Any) -> Any:
        if self._stream is None:
            return self._function(*arguments)
        leaves, _ = tree_flatten(arguments)
        key = tuple(x.shape if isinstance(x, Tensor) else x for x in leaves)
        if key not in self._graphs:
            self._calls[key] = self._calls.get(key, 0) + 1
            if self._calls[key] <= _WARM_UP_CALLS:
                return self._function(*arguments)
            self._graphs[key] = self._capture(arguments)
        graph, inputs, result = self._graphs[key]
        with torch.no_grad():
            torch._foreach_copy_(inputs, _tensors(leaves))
        graph.replay()
        return result

    def _capture(self, arguments: tuple[Any, ...]) -> _Graph:
        graph, fixed = torch.cuda.CUDAGraph(), tree_map_only(Tensor, Tensor.clone, arguments)
        with _CAPTURING, torch.cuda.stream(self._stream):
            # Relaxed, as another thread may be using the GPU meanwhile.
            graph.capture_begin(capture_error_mode="relaxed")
            try:
                result = self._function(*fixed)
            finally:
                graph.capture_end()
        return _Graph(graph, _tensors(tree_flatten(fixed)[0]), result)


def _tensors(leaves: list[Any]) -> list[Tensor]:
    return [x for x in leaves if isinstance(x, Tensor)]
