"""Running the `router` command, and Python code, as a user would."""

import contextlib
import io
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import router
from router.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def run(*arguments):
    """Run the command in this process. An exception that a user would see as a traceback is raised."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            main([str(argument) for argument in arguments])
        except SystemExit as ending:
            status = ending.code
    return Outcome(status, out.getvalue(), err.getvalue())


def python(*arguments, cwd, **variables):
    """Run a new interpreter on the same copy of router, with these environment variables added."""
    search_path = [str(Path(router.__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(search_path), "PYTHONUTF8": "1"} | variables
    done = subprocess.run(
        [sys.executable, *arguments], cwd=cwd, env=environment, capture_output=True, encoding="utf-8"
    )
    return Outcome(done.returncode, done.stdout, done.stderr)
