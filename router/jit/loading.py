"""Loading a compiled kernel from its file, with only the work that running it needs.

Numba's own way also starts its compiler, compiles its runtime, and parses each kernel's intermediate code.
For a short script, that takes longer than all else that this package does.
"""

import pickle
from functools import cache
from typing import IO, Any

import llvmlite.binding
from numba.core import serialize
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import compile_result
from numba.core.runtime import _nrt_python


def kernel_bytes(compiled: Any) -> bytes:
    """Return what `load_kernel` reads, for one of numba's CompileResults."""
    # The annotation is a listing of the source, with its path on this machine.
    return bytes(serialize.dumps(compiled._replace(type_annotation=None)._reduce()))


def load_kernel(file: IO[bytes], context: Any) -> Any:
    """Return the CompileResult that a file holds, ready to be called."""
    code, description, environment, signature, *_, callee_environments = _KernelUnpickler(file).load()
    name, _, (machine_code, bitcode) = code
    _name_runtime_functions()
    library = _LoadedCode(context.codegen(), name, machine_code, bitcode)
    entry_point = context.get_executable(library, description, environment)
    for each in callee_environments:
        library.codegen.set_env(each.env_name, each)
    return compile_result(
        typing_context=context.typing_context,
        target_context=context,
        typing_error=None,
        entry_point=entry_point,
        signature=signature,
        objectmode=False,
        lifted=(),
        fndesc=description,
        library=library,
        environment=environment,
        reload_init=[],
        referenced_envs=callee_environments,
    )


@cache
def _name_runtime_functions() -> None:
    """Tell LLVM where the C functions of numba's runtime are. Each kernel has its own copy of the rest."""
    for name, address in _nrt_python.c_helpers.items():
        llvmlite.binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


class _LoadedCode(JITCodeLibrary):  # type: ignore[misc]
    """A kernel's machine code. Its intermediate code is parsed only if a new kernel calls this one."""

    def __init__(self, codegen: Any, name: str, machine_code: bytes, bitcode: bytes) -> None:
        super().__init__(codegen, name)
        self._bitcode = bitcode
        self.enable_object_caching()
        self._set_compiled_object(machine_code)
        self._finalize_final_module()

    def get_pointer_to_function(self, name: str) -> int:
        return int(self._codegen._engine.get_function_address(name))

    def _get_module_for_linking(self) -> Any:
        return llvmlite.binding.parse_bitcode(self._bitcode)


class _KernelUnpickler(pickle.Unpickler):
    """Reads a kernel without importing numba's implementations of arrays, lists and so on.

    Each of numba's own functions within a kernel has an *environment*, which names its module. Machine code
    never reads that module's globals, so any other module will do.
    """

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if name != "_rebuild_env":
            return found
        return lambda home, *rest: found("numba" if home.startswith("numba.") else home, *rest)
