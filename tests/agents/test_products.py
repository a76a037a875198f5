import time
from concurrent.futures import ThreadPoolExecutor

from playfield.nets.cpu import llvm_gemm
from playfield.nets.cpu.llvm_gemm import LANES, Axis, compile_products


def test_threads_that_compile_the_same_products_together_share_one_copy(monkeypatch):
    """A second copy is freed while in use. Acting and learning start together on a resume."""
    parse = llvm_gemm.binding.parse_assembly

    def slow_parse(text):
        time.sleep(0.1)
        return parse(text)

    monkeypatch.setattr(llvm_gemm.binding, "parse_assembly", slow_parse)
    shape = (Axis(7, left=1, right=LANES),), Axis(3, out=LANES, left=7), LANES
    with ThreadPoolExecutor(2) as pool:
        first, second = (pool.submit(compile_products, *shape) for _ in range(2))
    assert first.result() == second.result()
