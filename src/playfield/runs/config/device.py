"""What `--device auto` comes to: a CUDA device where one has been measured to win."""

from typing import Literal

from playfield.core.errors import BadInputError
from playfield.core.machine import under_torchrun


def quickest_device(algo: str, pictures: bool) -> Literal["cpu", "cuda"]:
    """Without convolutions, the CPU's compiled layers are done before a GPU would have begun."""
    wins = pictures and algo == "ppo" and not under_torchrun()
    return "cuda" if wins and _cuda_works() else "cpu"


def _cuda_works() -> bool:
    from playfield.nets.tensors import choose_device  # torch is slow to load

    try:
        choose_device("cuda")
    except BadInputError:
        return False
    return True
