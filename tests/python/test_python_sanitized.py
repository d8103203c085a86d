"""The Python package under ASan, in an interpreter that loads its runtime first."""

import os
import subprocess
import sys

from support import needs, paths
from support.program import SANITIZED


def library(name):
    return subprocess.run(["cc", f"-print-file-name={name}"], check=True, capture_output=True, text=True).stdout.strip()


def test_the_package_under_asan(tmp_path):
    """Leaks are not looked for, since Python's own would hide ours. The plots are drawn by Python code alone."""
    if not SANITIZED:
        needs.not_applicable("the package's tests run directly without ASan")
    files = [paths.REPOSITORY / f"tests/python/test_python_{name}.py" for name in ("tables", "commands", "pallas")]
    settings = {
        "LD_PRELOAD": f"{library('libasan.so')} {library('libstdc++.so')}",
        "ASAN_OPTIONS": "exitcode=99:detect_leaks=0",
    }
    command = [sys.executable, "-m", "pytest", "--capture=sys", f"--basetemp={tmp_path}"]
    result = subprocess.run([*command, *files], env=os.environ | settings, capture_output=True, text=True)
    assert result.returncode == 0 and " passed" in result.stdout, result.stdout + result.stderr
