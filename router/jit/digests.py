"""Digests of code, which name the compiled kernels and the cached maps that the code made.

They change with what the code does, and not with comments or layout.
"""

import ast
import json
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import xxhash

from router.core.errors import InputError
from router.core.files import PACKAGE, replacing

DATA_SUFFIXES = (".toml", ".tsv")  # data files that count as part of the modules in their folder


def function_digest(function: Any) -> str:
    """Return a digest of a function and of every function and constant that it reaches by name."""
    return xxhash.xxh3_128_hexdigest(repr(_described(function, set())).encode())


def _described(value: Any, seen: set[Any]) -> Any:
    """Return plain data that changes whenever the value would compile differently. `seen` stops recursion."""
    # Numba keeps the Python behind a kernel in `py_func`, and that behind an intrinsic in `_defn`.
    value = getattr(value, "py_func", getattr(value, "_defn", value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return [_described(item, seen) for item in value]
    if not callable(value) or not hasattr(value, "__qualname__"):
        return value.__name__ if isinstance(value, ModuleType) else repr(value)
    name = value.__module__, value.__qualname__, getattr(value, "_fields", ())
    is_ours = isinstance(value, FunctionType) and (not seen or _is_ours(value.__module__))
    if not is_ours or value in seen:
        return name
    seen.add(value)
    return name, _described(value.__defaults__, seen), _code(value.__code__, value, seen), vars(value)


def _code(code: CodeType, function: FunctionType, seen: set[Any]) -> Any:
    """Describe a function's bytecode, its constants, and the globals that it refers to."""
    constants = [
        _code(constant, function, seen) if isinstance(constant, CodeType) else constant
        for constant in code.co_consts
        if constant != function.__doc__
    ]
    reached = [function.__globals__[name] for name in code.co_names if name in function.__globals__]
    modules = [vars(each) for each in reached if isinstance(each, ModuleType) and _is_ours(each.__name__)]
    reached += [module[name] for module in modules for name in code.co_names if name in module]
    return code.co_code, code.co_names, constants, _described(tuple(reached), seen)


def _is_ours(module: str) -> bool:
    return module.startswith(f"{PACKAGE.name}.")


def module_digest(module: str, memo_folder: Path) -> str:
    """Return a digest of a module, of all that it imports from this package, and of the tables beside them.

    Comments, docstrings and layout do not count. Parsing takes a fifth of a second, so the result is noted
    in `memo_folder`, with a digest of the plain bytes that it holds for.
    """
    # Several copies of the package may share the folder, so each has a memo of its own.
    memo = memo_folder / f"{module}-{xxhash.xxh3_64_hexdigest(bytes(PACKAGE))}.json"
    with suppress(OSError, ValueError, TypeError):
        names, plain, digest = json.loads(memo.read_bytes())
        if _bytes_digest([PACKAGE / name for name in names]) == plain:
            return str(digest)

    trees = _imported_trees(module)
    folders = {path.parent for path in trees}
    tables = sorted(path for folder in folders for path in folder.iterdir() if path.suffix in DATA_SUFFIXES)
    meaning = [ast.dump(trees[path]) for path in sorted(trees)], _bytes_digest(tables)
    digest = xxhash.xxh3_128_hexdigest(repr(meaning).encode())
    paths = [*sorted(trees), *tables]
    with suppress(OSError, InputError):
        memo_folder.mkdir(parents=True, exist_ok=True)
        with replacing(memo) as draft:
            names = [path.relative_to(PACKAGE).as_posix() for path in paths]
            draft.write_text(json.dumps([names, _bytes_digest(paths), digest]), encoding="utf-8")
    return digest


def _bytes_digest(paths: list[Path]) -> str:
    return xxhash.xxh3_128_hexdigest(b"\0".join(path.read_bytes() for path in paths))


def _imported_trees(module: str) -> dict[Path, ast.Module]:
    """Parse a module and all that it imports from this package, and leave out their docstrings."""
    trees: dict[Path, ast.Module] = {}
    pending = [_path_of(module)]
    while pending:
        if (path := pending.pop()) in trees:
            continue
        # If a module has moved, this raises, so it cannot be missed.
        trees[path] = ast.parse(path.read_bytes())
        for node in ast.walk(trees[path]):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
                del node.body[0]
            if isinstance(node, ast.ImportFrom) and node.module and _is_ours(node.module):
                named = [node.module, *(f"{node.module}.{alias.name}" for alias in node.names)]
                pending += filter(Path.is_file, map(_path_of, named))
    return trees


def _path_of(module: str) -> Path:
    return PACKAGE.joinpath(*module.split(".")[1:]).with_suffix(".py")
