"""The Python package, from the build folder.

An extension that is built with ASan needs its runtime loaded first. test_python_sanitized.py arranges that.
"""

import os
import subprocess
import sys

import pytest

from .paths import BUILD
from .program import HANG_SECONDS, SANITIZED

FOLDER = BUILD / "python"

# Only interpreters get the runtime. The command has its own.
_PRELOAD = {"LD_PRELOAD": os.environ.pop("LD_PRELOAD")} if SANITIZED and "LD_PRELOAD" in os.environ else {}


def load():
    if SANITIZED and "libasan" not in _PRELOAD.get("LD_PRELOAD", ""):
        pytest.skip("test_python_sanitized.py runs what it can of these under ASan", allow_module_level=True)
    sys.path.insert(0, str(FOLDER))
    import tracemill

    return tracemill


def script(text, *arguments):
    """What a script prints, in an interpreter of its own."""
    result = subprocess.run(
        [sys.executable, "-c", text, *map(str, arguments)],
        env=os.environ | _PRELOAD | {"PYTHONPATH": str(FOLDER)},
        capture_output=True,
        text=True,
        timeout=HANG_SECONDS,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
