"""The three sums of products in one picture's convolution, with channels last."""

import functools
from typing import NamedTuple

from playfield.nets.cpu.llvm_gemm import Axis, compile_products


class ConvShape(NamedTuple):
    channels: int
    height: int
    width: int
    filters: int
    size: int
    stride: int

    @property
    def out(self) -> tuple[int, int]:
        down, across = ((side - self.size) // self.stride + 1 for side in (self.height, self.width))
        return down, across

    @property
    def line(self) -> int:
        """The floats in one row of a picture."""
        return self.width * self.channels

    @property
    def span(self) -> int:
        """The floats in one row of a filter."""
        return self.size * self.channels


@functools.cache
def forward_code(s: ConvShape) -> int:
    """Features += picture * weights [size, span, filters]."""
    down, across = s.out
    axes = (
        Axis(down, out=across * s.filters, left=s.stride * s.line),
        Axis(s.size, left=s.line, right=s.span * s.filters),
        Axis(s.span, left=1, right=s.filters),
    )
    return compile_products(axes, Axis(across, s.filters, s.stride * s.channels), s.filters)


@functools.cache
def weights_code(s: ConvShape) -> int:
    """The weights' gradient [size, span, filters] += picture * the features' gradient."""
    down, across = s.out
    axes = (
        Axis(s.size, out=s.span * s.filters, left=s.line),
        Axis(down, left=s.stride * s.line, right=across * s.filters),
        Axis(across, left=s.stride * s.channels, right=s.filters),
    )
    return compile_products(axes, Axis(s.span, s.filters, 1), s.filters)


@functools.cache
def image_code(s: ConvShape) -> int:
    """The picture's gradient += the features' gradient * weights [size, filters, span]."""
    down, across = s.out
    axes = (
        Axis(s.size, out=s.line, right=s.filters * s.span),
        Axis(down, out=s.stride * s.line, left=across * s.filters),
        Axis(s.filters, left=1, right=s.span),
    )
    return compile_products(axes, Axis(across, s.stride * s.channels, s.filters), s.span)
