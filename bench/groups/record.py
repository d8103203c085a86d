"""The targets for recording through the writing API."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.context import Bench
from bench.measure import OUTPUT, Command, bytes_under, median_ratio, run
from bench.report import Row

MILLION = 1_000_000
WORKLOADS = {"calls": "nested calls", "requests": "a new request id on each message", "values": "random messages"}
MOST_CPU = 1.5
MOST_MIB = 16
MOST_SIZE = 1.25
THREADS = 8


def write(bench: Bench, library: str, workload: str, out: str | Path, events: int, threads: int = 1) -> Command:
    return [bench.build / "write-events", library, workload, out, str(events), str(threads)]


def cpu_ns(bench: Bench, library: str, workload: str, events: int) -> float:
    folder = bench.meter.scratch / "written"
    spent = float(run(write(bench, library, workload, folder, events)))
    shutil.rmtree(folder)
    return spent


def cpu_rows(bench: Bench, events: int) -> Iterator[Row]:
    for workload in ("calls", "requests"):
        rounds = [
            [cpu_ns(bench, name, workload, events) for name in ("tmill", "otf2")] for _ in range(bench.meter.runs)
        ]
        ours, theirs = zip(*rounds, strict=True)
        ratio = median_ratio(ours, theirs)
        yield Row(
            f"CPU per event over libotf2's, {events // MILLION} M events, {WORKLOADS[workload]}",
            f"{median(ours):.1f} ns against {median(theirs):.1f} ns",
            f"{ratio:.2f}×",
            f"at most {MOST_CPU}×",
            ratio <= MOST_CPU,
        )


def short(bench: Bench) -> Iterator[Row]:
    """CPU time beside libotf2's writer on the same events, closing included."""
    return cpu_rows(bench, MILLION)


def long(bench: Bench) -> Iterator[Row]:
    """The same on a hundred times as many."""
    return cpu_rows(bench, 100 * MILLION)


def memory(bench: Bench) -> Iterator[Row]:
    """What each thread adds to the peak of a run that records next to nothing."""
    for workload, label in WORKLOADS.items():
        idle = bench.meter.peak_mib(write(bench, "tmill", workload, OUTPUT, 1))
        busy = bench.meter.peak_mib(write(bench, "tmill", workload, OUTPUT, MILLION, THREADS))
        each = (busy - idle) / THREADS
        measured = f"peak RSS {busy:.1f} MiB with {THREADS} threads"
        yield Row(
            f"Memory per thread, {label}", measured, f"{each:.1f} MiB", f"at most {MOST_MIB} MiB", each <= MOST_MIB
        )


def size(bench: Bench) -> Iterator[Row]:
    """A recording beside what `convert` makes of it."""
    for workload, label in WORKLOADS.items():
        folder, joined = bench.meter.scratch / "recorded.tmill", bench.meter.scratch / "joined.tmill"
        run(write(bench, "tmill", workload, folder, 4 * MILLION))
        run(bench.tracemill("convert", folder, 1, "-o", str(joined)))
        ours, theirs = bytes_under(folder), joined.stat().st_size
        shutil.rmtree(folder)
        joined.unlink()
        yield Row(
            f"Size over `convert`'s, {label}",
            f"{ours:,} against {theirs:,} bytes",
            f"{ours / theirs:.2f}×",
            f"at most {MOST_SIZE}×",
            ours <= MOST_SIZE * theirs,
        )


SECTIONS = {"short": short, "long": long, "memory": memory, "size": size}
