"""The targets for the analysis. A communication event is a send, a receive or a rank's part in a collective."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from bench.context import Bench, Section
from bench.measure import OUTPUT, Command, run
from bench.report import Row, ShapeTarget, Table, memory_row

MOST_BYTES = 100
WIDE_MOST_MIB = 512
RANKS = 16
CALLS_PER_MESSAGE = (200, 2000)
MESSAGES_PER_RANK = (31_250, 156_250)

# What make-messages is given for the traces with most pairs of ranks and most regions.
LARGE = {"all-to-all on 2,000 ranks": (2000, "all", 1), "a million regions": (RANKS, 125, 1, 500, 1_000_000)}


def analyze(bench: Bench, trace: Path, threads: int) -> Command:
    return bench.tracemill("analyze", trace, threads, "--json", "-o", OUTPUT)


def communication_events(bench: Bench, trace: Path) -> int:
    kinds = json.loads(run(bench.tracemill("info", trace, 2, "--json")))["event_kinds"]
    return sum(int(kinds.get(kind, 0)) for kind in ("mpi_send", "mpi_recv", "mpi_collective_end"))


def growth_row(bench: Bench, work: str, traces: list[Path]) -> Row:
    """How much more memory the second trace takes than the first, for each further communication event."""
    peaks = [bench.meter.peak_mib(analyze(bench, trace, 2)) for trace in traces]
    events = [communication_events(bench, trace) for trace in traces]
    each = (peaks[1] - peaks[0]) * 2**20 / (events[1] - events[0])
    measured = " and ".join(f"{mib:.1f} MiB for {count:,}" for mib, count in zip(peaks, events, strict=True))
    target = f"at most {MOST_BYTES} bytes"
    return Row(f"Memory per communication event, {work}", measured, f"{each:.0f} bytes", target, each <= MOST_BYTES)


def speed(bench: Bench) -> Iterator[Row]:
    """The whole analysis beside otf2-read."""
    for name, least, aim in (("standard", 1, 3), ("wide", None, None)):
        trace = bench.traces.synthetic(name)
        yield from bench.speed_rows(f"`analyze --json`, {name} trace", analyze, trace, least, aim)


def memory(bench: Bench) -> Iterator[Row]:
    """Peak memory on two threads."""
    yield growth_row(bench, "standard to long trace", [bench.traces.synthetic(name) for name in ("standard", "long")])
    for work, tags in (("one tag", 1), ("a new tag for each", max(MESSAGES_PER_RANK))):
        folders = [bench.meter.scratch / f"messages-{count}" for count in MESSAGES_PER_RANK]
        for folder, count in zip(folders, MESSAGES_PER_RANK, strict=True):
            run([bench.build / "make-messages", folder, str(RANKS), str(count), str(tags)])
        yield growth_row(bench, f"only messages, {work}", folders)
        for folder in folders:
            shutil.rmtree(folder)
    peak = bench.meter.peak_mib(analyze(bench, bench.traces.synthetic("wide"), 2))
    yield memory_row("`analyze --json`, wide trace, 2 threads", peak, WIDE_MOST_MIB)


def calls(bench: Bench) -> Iterator[Row]:
    """Peak memory with the same messages, and ten times the calls.

    On one thread, since threads that share a location each hold a slice of it, whether they do depends on their timing,
    and that is worth some MiB whatever the trace's length.
    """
    folder, peaks = bench.meter.scratch / "calls", []
    for count in CALLS_PER_MESSAGE:
        run([bench.build / "make-messages", folder, str(RANKS), "2000", "1", str(count)])
        peaks.append(bench.meter.peak_mib(analyze(bench, folder, 1)))
        shutil.rmtree(folder)
    work = "Memory growth from {:,} to {:,} calls for each of 32,000 messages, 1 thread".format(*CALLS_PER_MESSAGE)
    growth = peaks[1] - peaks[0]
    yield Row(work, "{:.1f} MiB and {:.1f} MiB".format(*peaks), f"{growth:.1f} MiB", "under 1 MiB", growth < 1)


def targets(bench: Bench) -> Iterator[Row]:
    """The speed on the shapes with most communication, and memory that does not follow the length."""
    for name in ("partdiff-16x1", "sstmacro-nonblocking", "jacobi-cuda-cpu050"):
        yield from bench.speed_rows(f"`analyze --json`, {name}", analyze, bench.traces.shape(name), 0.8, 1.5)
    for times in (25, 250):
        peak = bench.meter.peak_mib(analyze(bench, bench.traces.stretched("partdiff-16x1", times), 2))
        yield memory_row(f"`analyze --json`, partdiff-16x1 {times} times, 2 threads", peak, 128)
    folder = bench.meter.scratch / "large"
    for work, arguments in LARGE.items():
        run([bench.build / "make-messages", folder, *map(str, arguments)])
        peak = bench.meter.peak_mib(analyze(bench, folder, 2))
        shutil.rmtree(folder)
        yield memory_row(f"`analyze --json`, {work}, 2 threads", peak, WIDE_MOST_MIB)


def shapes(bench: Bench) -> Iterator[Table]:
    """The speed beside otf2-read on the real shapes."""
    return bench.shape_tables([("`analyze --json`", analyze, ShapeTarget())])


SECTIONS: dict[str, Section] = {"speed": speed, "memory": memory, "calls": calls, "targets": targets, "shapes": shapes}
