"""A test that lacks what it needs is skipped for a user, and fails in CI."""

import os
import re
import shutil
import sys

import pytest

from support.paths import REPOSITORY
from support.program import run

TESTS = """
import pytest
from support import needs, tools

def test_judge(): tools.required("no-such-judge")
def test_trace(): needs.shared("no-such-trace")
def test_import(): pytest.importorskip("no_such_judge")
def test_other_processor(): needs.not_applicable("no vector code")

@pytest.mark.skipif(True, reason="by a mark")
def test_marked(): pass

@pytest.mark.parametrize("case", [])
def test_no_cases(case): pass
"""


@pytest.mark.parametrize(
    ("ci", "sanitized", "outcomes"),
    [
        ("", "", {"skipped": 7}),
        ("true", "", {"skipped": 1, "failed": 3, "error": 3}),
        ("true", "1", {"skipped": 5, "failed": 2}),
    ],
)
def test_which_skips_fail(tmp_path, ci, sanitized, outcomes):
    shutil.copy(REPOSITORY / "tests/conftest.py", tmp_path)
    (tmp_path / "test_some.py").write_text(TESTS)
    (tmp_path / "test_whole_file.py").write_text("import pytest\npytest.importorskip('no_such_judge')\n")
    env = os.environ | {"CI": ci, "TRACEMILL_SANITIZED": sanitized, "PYTHONPATH": str(REPOSITORY / "tests")}
    # With the default folder, pytest would end by deleting those of earlier runs, which takes minutes.
    flags = ["-q", "--continue-on-collection-errors", f"--basetemp={tmp_path / 'inner'}"]
    result = run("-m", "pytest", *flags, program=sys.executable, cwd=tmp_path, env=env, status=1 if ci else 0)
    counts = re.findall(r"(\d+) (skipped|failed|error|passed)", result.text.splitlines()[-1])
    assert {outcome: int(count) for count, outcome in counts} == outcomes
