"""Hatchling, with a hook that compiles the kernels into a wheel. ROUTER_PRECOMPILE=0 leaves them out.

The wheel stays `py3-none-any`, since it works everywhere. Its machine code lies in a folder that is named
after the Python, system, processor level and numba that it fits. Elsewhere, kernels compile when first used.

A hook can ask for packages too, but an editable install would then fetch them as well, for nothing. That is
why this file is also the backend.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from hatchling import build
from hatchling.build import *  # noqa: F403
from hatchling.builders.hooks.plugin.interface import BuildHookInterface

IS_WANTED = os.environ.get("ROUTER_PRECOMPILE") != "0"
COMPILE = "import pathlib, sys, router.jit.ahead as ahead; ahead.compile_for_wheel(pathlib.Path(sys.argv[1]))"


def get_requires_for_build_wheel(config_settings: dict[str, Any] | None = None) -> list[str]:
    """Compiling runs every feature, so it needs what the package needs, and the extras that have kernels."""
    needed = build.get_requires_for_build_wheel(config_settings)
    if not IS_WANTED:
        return needed
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
    return [*needed, *project["dependencies"], *project["optional-dependencies"]["server"], "networkx"]


class CompileKernels(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        if version == "editable" or not IS_WANTED:
            return
        if subprocess.run([sys.executable, "-c", COMPILE, self._scratch.name], cwd=self.root).returncode:
            self.app.display_warning("The kernels could not be compiled now. They will be when first used.")
        else:
            build_data["force_include"][os.path.join(self._scratch.name, "router")] = "router"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
