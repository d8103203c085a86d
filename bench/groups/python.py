"""The targets for the Python package. It runs from the build folder, with the libraries of the tests' environment."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from bench.context import THREADS, Bench
from bench.measure import BenchError, Command, median_ratio, run
from bench.report import Row, memory_row, ratio_row

REPOSITORY = Path(__file__).parents[2]
VENV = REPOSITORY / (os.environ.get("TRACEMILL_VENV") or ".venv")


def command(bench: Bench, way: str, trace: Path, threads: int) -> Command:
    python, script = VENV / "bin/python", REPOSITORY / "bench/calls_to_pandas.py"
    return ["env", f"PYTHONPATH={bench.build.resolve() / 'python'}", python, script, way, trace, str(threads)]


def result(bench: Bench, way: str, trace: Path, threads: int) -> Any:
    """What the script measured, which counts only if it saw every call."""
    found = json.loads(run(command(bench, way, trace, threads)))
    calls = json.loads(run(bench.tracemill("info", trace, 2, "--json")))["calls"]
    if found["calls"] != calls:
        raise BenchError(f"{trace}: {way} gives {found['calls']} calls of {calls}")
    return found


def speed(bench: Bench) -> Iterator[Row]:
    """For each call, since the standard trace would take python3-otf2 minutes. Neither side's imports count."""
    standard, short = bench.traces.synthetic("standard"), bench.traces.synthetic("short")
    ways = [("otf2", short, 1), *(("tracemill", standard, threads) for threads in THREADS)]
    rounds = [[result(bench, *way) for way in ways] for _ in range(1 + bench.meter.runs)]
    theirs, *ours = ([one["seconds"] * 1e9 / one["calls"] for one in way] for way in zip(*rounds[1:], strict=True))
    for label, ns in zip(THREADS.values(), ours, strict=True):
        measured = f"{median(ns):.1f} ns against {median(theirs):.0f} ns for each call"
        yield ratio_row(
            f"Calls to pandas, {label}, over a python3-otf2 loop", measured, median_ratio(theirs, ns), least=100
        )


def memory(bench: Bench) -> Iterator[Row]:
    """Of the whole process, with the interpreter and its libraries."""
    standard, long = bench.traces.synthetic("standard"), bench.traces.synthetic("long")
    frame = result(bench, "tracemill", standard, 2)["bytes"] / 2**20
    peak = bench.meter.peak_mib(command(bench, "tracemill", standard, 2))
    measured = f"peak RSS of {peak:.0f} MiB for a frame of {frame:.0f} MiB"
    yield Row("Calls to pandas, standard trace", measured, f"{peak / frame:.2f}×", "under 2×", peak < 2 * frame)
    result(bench, "duckdb", long, 2)
    yield memory_row("A DuckDB aggregate, long trace", bench.meter.peak_mib(command(bench, "duckdb", long, 2)), 512)


SECTIONS = {"speed": speed, "memory": memory}
