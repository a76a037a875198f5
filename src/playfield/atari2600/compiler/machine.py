"""From LLVM text to an object file, and from that to code that can be called."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from playfield.core.errors import PlayfieldError

_PROCESSORS = ("x86_64", "aarch64", "arm64")
_OLDEST_LLVM = 19  # for the calling convention of translated code
_ENTRY_POINT = ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # which releases the GIL


class UnavailableError(PlayfieldError):
    """The core cannot run here, or cannot play this game. ale-py can."""


class Target(NamedTuple):
    triple: str
    cpu: str = ""
    features: str = ""


@functools.cache
def llvm() -> Any:
    """llvmlite, once it is known to be able to run code in this process."""
    try:
        from llvmlite import binding

        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        binding.check_jit_execution()
    except (ImportError, OSError, RuntimeError) as error:
        raise UnavailableError(f"llvmlite cannot run machine code here: {error}") from error
    if binding.llvm_version_info[0] < _OLDEST_LLVM:
        raise UnavailableError("The Atari core needs llvmlite 0.45 or later. Upgrade numba.")
    if not (triple := binding.get_process_triple()).startswith(_PROCESSORS):
        raise UnavailableError(f"The Atari core runs on x86-64 and arm64, and this is {triple}.")
    return binding


@functools.cache
def host() -> Target:
    try:
        features = llvm().get_host_cpu_features().flatten()
    except RuntimeError:  # some systems do not tell
        features = ""
    return Target(llvm().get_process_triple(), llvm().get_host_cpu_name(), features)


def _machine(target: Target) -> Any:
    # LLVM's loader wants ELF on Windows too. The calling convention stays that of Windows.
    triple = target.triple + "-elf" * ("windows" in target.triple)
    return (
        llvm()
        .Target.from_triple(triple)
        .create_target_machine(target.cpu, target.features, opt=2, reloc="pic", codemodel="small")
    )


def compile_text(text: str, target: Target | None = None) -> bytes:
    machine = _machine(target or host())
    module = llvm().parse_assembly(text, llvm().create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    # The standard pipelines take much longer, and make code that is no faster.
    passes = llvm().create_new_module_pass_manager()
    passes.add_sroa_pass()
    for _ in range(2):
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
    passes.run(module, llvm().create_pass_builder(machine, llvm().PipelineTuningOptions()))
    return bytes(machine.emit_object(module))


class Library:
    """An object file in memory. Its code lives as long as this does."""

    def __init__(self, object_file: bytes) -> None:
        # llvmlite's memory manager keeps code and constants together, as the small model needs.
        self._engine = llvm().create_mcjit_compiler(
            llvm().parse_assembly(""), _machine(host()), use_lmm=True
        )
        self._engine.add_object_file(llvm().ObjectFileRef.from_data(object_file))
        self._engine.finalize_object()

    def address(self, name: str) -> int:
        if not (address := self._engine.get_function_address(name)):
            raise UnavailableError(f"LLVM could not load the Atari core's function {name}.")
        return int(address)

    def entry_point(self, name: str) -> Callable[[int], None]:
        """To be called with the address of the memory."""
        return _ENTRY_POINT(self.address(name))
