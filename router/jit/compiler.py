"""Numba's compiler, less the work that it would do in vain for our kernels.

Numba optimises each helper and makes machine code of it. Then it copies the helper's intermediate code into
each caller, and does both again. The helper's own machine code never runs, so here it is not made.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class HelperCompiler(Compiler):  # type: ignore[misc]
    """Compiles a function that only kernels call, as far as LLVM's intermediate code."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _IntermediateCode(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


class _IntermediateCode(JITCodeLibrary):  # type: ignore[misc]
    """A helper's code, which can be linked into a kernel but cannot be run."""

    def _optimize_functions(self, module: Any) -> None:
        """Simplify the code, so that less is copied. Numba also sets up its passes for each declaration."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        """Leave the optimising to the kernel."""

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        """Return a null address, as numba does for any function that Python cannot call."""
        self._ensure_finalized()
        return 0

    @property
    def codegen(self) -> Any:
        """Stand in for the execution engine, which has not seen this code. Numba calls only `set_env`."""
        return self

    def set_env(self, name: str, environment: Any) -> None:
        """Do nothing: an environment holds Python objects, and helpers use none."""
