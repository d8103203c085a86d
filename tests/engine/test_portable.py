"""The code for AVX2 and its portable twins give the same bytes."""

import os

import pytest

from support import paths
from support.compare import assert_same_files
from support.program import run

BUNDLED = paths.REPOSITORY / "examples/imbalance/trace"


@pytest.mark.parametrize("name", ["trace.tmill", "tables.parquet"])
def test_writing(fresh, name):
    usual, portable = fresh(), fresh()
    run("convert", BUNDLED, "-o", usual / name)
    run("convert", BUNDLED, "-o", portable / name, env=os.environ | {"TRACEMILL_PORTABLE": "1"})
    assert_same_files(paths.snapshot(portable), paths.snapshot(usual))


def test_reading(fresh):
    stored = fresh() / "trace.tmill"
    run("convert", BUNDLED, "-o", stored)
    portable = run("print", "--raw", stored, env=os.environ | {"TRACEMILL_PORTABLE": "1"})
    assert portable.stdout == run("print", "--raw", BUNDLED).stdout
