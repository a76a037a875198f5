"""A strided convolution never reads the last rows and columns unless its strides fit them."""

from collections.abc import Sequence


def covered_side(side: int, kernels: Sequence[tuple[int, int]]) -> int:
    """The least length from `side` up that unpadded convolutions of these sizes and strides read
    to its end. A side that is too short for them stays as it is."""
    length = side
    for size, stride in kernels:
        if length < size:
            return side
        length = -(-(length - size) // stride) + 1
    for size, stride in reversed(kernels):
        length = (length - 1) * stride + size
    return length
