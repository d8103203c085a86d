"""The targets for the main jobs on the real shapes, which have every kind of record that tracers write."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from bench.context import THREADS, Bench, Section
from bench.groups import tables, tmill
from bench.measure import OUTPUT, Command, Timing, median_ratio, run, seconds_of
from bench.report import Row, ShapeTarget, Table, describe

COLD_MOST = 1.25

# What version 1 of the format makes of each original archive. No later default may need more.
MOST_TMILL_BYTES = {
    "partdiff-16x1": 623_357,
    "sstmacro-nonblocking": 42_400,
    "cloverleaf-openacc": 236_369,
    "jacobi-cuda-cpu050": 384_367,
    "apex-als-4proc": 125_492,
    "lo2s-firestarter": 3_161_743,
    "roco2-power9-metrics": 2_884_578,
    "simple-mi300-example-run": 37_653,
}


def profile(bench: Bench, trace: Path, threads: int) -> Command:
    return bench.tracemill("profile", trace, threads, "--json", "-o", OUTPUT)


JOBS = [
    *((job.name, job.command, ShapeTarget(mean=2.5, slowest=1.8, aim=4, standard=3)) for job in tables.PARQUET),
    *((job.name, job.command, ShapeTarget(mean=0.6, slowest=0.35, aim=1)) for job in tables.CSV),
    ("Decoding (`info`)", tables.DECODING.command, ShapeTarget(mean=6, slowest=4, aim=10)),
    ("`profile --json`", profile, ShapeTarget(mean=5, slowest=3, aim=7)),
    ("To `.tmill`", tmill.convert, ShapeTarget(mean=1.3, slowest=1, aim=2)),
]


def speed(bench: Bench) -> Iterator[Table]:
    """Each job beside otf2-read on each shape."""
    return bench.shape_tables(JOBS)


def evict(files: list[Path]) -> None:
    """Drops the files from the page cache, which needs no privilege. Linux drops only pages that are on the disk."""
    for path in files:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cached_share(files: list[Path]) -> float:
    cached = run(["fincore", "--bytes", "--noheadings", "--output", "RES", *files])
    return sum(map(int, cached.split())) / sum(path.stat().st_size for path in files)


def cold_rows(bench: Bench, name: str, folder: Path) -> Iterator[Row]:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    evict(files)
    if cached_share(files) > 0.01:
        yield Row(f"`profile` from a cold cache, {name}", f"{bench.disk} keeps its files in memory", "not measured")
        return
    cat: Command = ["sh", "-c", 'cat "$@" >/dev/null', "sh", *files]
    for threads, label in THREADS.items():
        ours = bench.tracemill("profile", next(folder.glob("*.otf2")), threads)
        rounds = []
        for _ in range(bench.meter.runs):
            evict(files)
            reading = seconds_of(cat)
            evict(files)
            rounds.append((reading, seconds_of(ours), seconds_of(ours)))
        read, first, warm = map(Timing, zip(*rounds, strict=True))
        ratio = median_ratio(first.rounds, list(map(max, read.rounds, warm.rounds)))
        yield Row(
            f"`profile` from a cold cache, {name}, {label}, over the longer of `cat` and its warm time",
            f"{describe(first)} against {describe(read)} and {describe(warm)}",
            f"{ratio:.2f}×",
            f"at most {COLD_MOST}×",
            ratio <= COLD_MOST,
        )


def cold(name: str, factor: int, bench: Bench) -> Iterator[Row]:
    """A profile of a trace that is not in the page cache. The trace is copied, since it may be kept on a tmpfs."""
    original = bench.traces.shape(name, factor).parent
    bench.disk.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tracemill-bench-", dir=bench.disk) as temporary:
        yield from cold_rows(bench, original.name, shutil.copytree(original, Path(temporary, name)))


def size(bench: Bench) -> Iterator[Row]:
    """The .tmill file of each original archive. A stretched one repeats exactly, so its size would mean nothing."""
    for name, most in MOST_TMILL_BYTES.items():
        with tmill.converted(bench, bench.traces.original(name)) as file:
            ours = file.stat().st_size
        measured = f"{ours:,} against {most:,} bytes"
        yield Row(
            f"{name} as `.tmill`, over format version 1", measured, f"{ours / most:.3f}×", "at most 1×", ours <= most
        )


SECTIONS: dict[str, Section] = {"speed": speed, "cold": partial(cold, "partdiff-16x1", 8), "size": size}
