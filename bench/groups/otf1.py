"""The targets for OTF 1. The tools that they compare with have one thread."""

import json
from collections.abc import Iterator
from pathlib import Path

from bench.context import THREADS, Bench
from bench.measure import OUTPUT, BenchError, run
from bench.report import Row, speed_row

LEAST = 3


def standard_trace(bench: Bench) -> Path:
    """The standard trace as plain OTF 1, with as many events as libotf2 reads from the original."""
    trace = bench.traces.as_otf1("standard", bench.build / "tracemill")
    events = int(json.loads(run(bench.tracemill("info", trace, 1, "--json")))["events"])
    if events != bench.agreed_events(bench.traces.synthetic("standard")):
        raise BenchError(f"{trace} has {events} events, which the standard trace has not")
    return trace


def merge(bench: Bench) -> Iterator[Row]:
    """Sixteen streams into one."""
    flags = ["-n", "1", "-o", OUTPUT, str(standard_trace(bench))]
    theirs, ours = bench.meter.race(["otfmerge", *flags], [bench.build / "tracemill", "as", "otfmerge", *flags])
    yield speed_row("`as otfmerge -n 1`, over `otfmerge`", ours, theirs, least=LEAST)


def profile(bench: Bench) -> Iterator[Row]:
    """A profile beside otfprofile's, which is spared its LaTeX."""
    trace = standard_trace(bench)
    theirs, *ours = bench.meter.race(
        ["otfprofile", "-i", trace, "--notex", "--csv", "-o", OUTPUT],
        *(bench.tracemill("profile", trace, threads, "--json", "-o", OUTPUT) for threads in THREADS),
    )
    for label, timing in zip(THREADS.values(), ours, strict=True):
        yield speed_row(f"`profile --json`, {label}, over `otfprofile`", timing, theirs, least=LEAST)


SECTIONS = {"merge": merge, "profile": profile}
