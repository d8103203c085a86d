"""The targets for Chrome's JSON."""

import gzip
import sys
from collections.abc import Iterator
from pathlib import Path

from bench.context import Bench, Section
from bench.measure import OUTPUT, Command
from bench.report import Row, memory_row, ratio_row, speed_row

# json.load takes about five times a file's size in memory, so the race is on the smaller trace.
SMALL_MB, LARGE_MB, MOST_MIB = 200, 2000, 256
FORMATS = {"Parquet": "parquet", "`.tmill`": "tmill"}

# The public samples with more than 1 MB of JSON.
SAMPLES = ["hta-nccl", "hta-sampled-2ranks", "hta-trace-diff-control", "kineto-resnet50-2021", "tracelens-h100-bert"]


def convert(bench: Bench, trace: Path, threads: int, to: str) -> Command:
    return bench.tracemill("convert", trace, threads, "--to", to, "-o", OUTPUT)


def speed(bench: Bench) -> Iterator[Row]:
    """A whole conversion on one thread, beside Python only loading the file."""
    trace = bench.traces.pytorch(SMALL_MB)
    load: Command = [sys.executable, "-c", "import json, os, sys; json.load(open(sys.argv[1])); os._exit(0)", trace]
    theirs, *ours = bench.meter.race(load, *(convert(bench, trace, 1, to) for to in FORMATS.values()))
    for name, timing in zip(FORMATS, ours, strict=True):
        yield speed_row(f"A PyTorch trace to {name}, 1 thread, over `json.load`", timing, theirs, least=3, aim=10)


def memory(bench: Bench) -> Iterator[Row]:
    """Peak memory on two threads, at two sizes."""
    for megabytes in (SMALL_MB, LARGE_MB):
        for name, to in FORMATS.items():
            peak = bench.meter.peak_mib(convert(bench, bench.traces.pytorch(megabytes), 2, to))
            yield memory_row(f"A PyTorch trace of {megabytes} MB to {name}", peak, MOST_MIB)


def size(bench: Bench) -> Iterator[Row]:
    """The samples as .tmill, beside their JSON with `gzip -6`."""
    for name in SAMPLES:
        folder = bench.traces.unpacked(bench.traces.archives.with_name("chrome"), name)
        packed = sum(len(gzip.compress(gzip.decompress(file.read_bytes()), 6)) for file in folder.glob("*.json.gz"))
        (ours,) = bench.meter.race(convert(bench, folder, 1, "tmill"))
        measured = f"{ours.bytes_written / 1e3:.0f} kB against {packed / 1e3:.0f} kB"
        yield ratio_row(f"{name} as `.tmill`, smaller than gzip by", measured, packed / ours.bytes_written, least=2)


SECTIONS: dict[str, Section] = {"speed": speed, "memory": memory, "size": size}
