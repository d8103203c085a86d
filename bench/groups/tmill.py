"""The targets for the .tmill format: its size, and the speed and memory of writing and reading it."""

import json
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.context import THREADS, Bench
from bench.measure import OUTPUT, BenchError, Command, bytes_under, run
from bench.report import Row, memory_row, ratio_row, speed_row
from bench.traces import is_incomplete, xz_bytes

MOST_MIB = 256


def convert(bench: Bench, trace: Path, threads: int) -> Command:
    return bench.tracemill("convert", trace, threads, "--to", "tmill", "-o", OUTPUT)


@contextmanager
def converted(bench: Bench, trace: Path, *options: str) -> Iterator[Path]:
    """The trace as a .tmill file. It is made afresh, since its bytes depend on the build."""
    file = bench.meter.scratch / "trace.tmill"
    run(bench.tracemill("convert", trace, 2, "-o", str(file), *options))
    yield file
    file.unlink()


def sizes(bench: Bench, work: str, trace: Path, baseline: int, *options: str) -> tuple[str, str, float]:
    """The work, the sizes, and how many times smaller than the baseline the .tmill file is."""
    with converted(bench, trace, *options) as file:
        size = file.stat().st_size
    return work, f"{size:,} against {baseline:,} bytes", baseline / size


def size(bench: Bench) -> Iterator[Row]:
    """The standard trace, lossless and lossy."""
    trace = bench.traces.synthetic("standard")
    lossless = sizes(bench, "Standard trace, smaller than tar + `xz -6`", trace, xz_bytes(trace.parent))
    yield ratio_row(*lossless, least=3)
    work = "Standard trace, `--max-error 1us`, smaller than OTF2"
    yield ratio_row(*sizes(bench, work, trace, bytes_under(trace.parent), "--max-error", "1us"), least=30, aim=50)


def real(bench: Bench) -> Iterator[Row]:
    """The size of each real trace beside tar + xz, and their geometric mean."""
    ratios = []
    for name, trace in bench.traces.real(incomplete_too=True):
        options = ["--salvage"] if is_incomplete(name) else []
        work = ", ".join([name, *(f"`{option}`" for option in options), "smaller than tar + `xz -6`"])
        work, measured, ratio = sizes(bench, work, trace, xz_bytes(trace.parent), *options)
        ratios.append(ratio)
        yield ratio_row(work, measured, ratio, least=1)
    yield ratio_row("Geometric mean", f"{len(ratios)} traces", statistics.geometric_mean(ratios), 1.6, aim=2.5)


def write(bench: Bench) -> Iterator[Row]:
    """Converting beside otf2-read, and peak memory."""
    for name in ("standard", "long", "wide"):
        trace = bench.traces.synthetic(name)
        yield from bench.speed_rows(f"OTF2 to `.tmill`, {name} trace", convert, trace, least=1)
        peak = bench.meter.peak_mib(convert(bench, trace, 2))
        yield memory_row(f"OTF2 to `.tmill`, {name} trace, 2 threads", peak, MOST_MIB)


def decode(bench: Bench, file: Path, threads: int) -> Command:
    return bench.tracemill("info", file, threads, "--recount", "--json")


def read(bench: Bench) -> Iterator[Row]:
    """Decoding every event beside otf2-read."""
    trace = bench.traces.synthetic("standard")
    with converted(bench, trace) as file:
        if json.loads(run(decode(bench, file, 2)))["events"] != bench.agreed_events(trace):
            raise BenchError(f"{trace}: its .tmill file holds another number of events")
        work = "Decoding all, standard trace"
        yield from bench.speed_rows(work, lambda _, __, threads: decode(bench, file, threads), trace, least=3)


def query(bench: Bench) -> Iterator[Row]:
    """What the summaries and the index save on the long trace. The window is the middle hundredth."""
    with converted(bench, bench.traces.synthetic("long")) as file:
        about = json.loads(run(bench.tracemill("info", file, 1, "--json")))
        start, end = (about["start_ns"] + about["duration_ns"] * share // 200 for share in (99, 101))
        for threads, label in THREADS.items():
            everything, whole, window = bench.meter.race(
                decode(bench, file, threads),
                bench.tracemill("profile", file, threads),
                bench.tracemill("profile", file, threads, "--from", f"{start}ns", "--until", f"{end}ns"),
            )
            for work, timing in (("`profile`", whole), ("`profile` of a 1% window", window)):
                yield speed_row(f"{work}, long trace, {label}, over decoding all", timing, everything, least=30)


SECTIONS = {"size": size, "real": real, "write": write, "read": read, "query": query}
