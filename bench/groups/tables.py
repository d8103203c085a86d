"""The targets for decoding OTF2 and converting it to Parquet and CSV."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.context import Bench
from bench.measure import OUTPUT, Command, median_ratio
from bench.report import Row, memory_row, ratio_row, speed_row

PYTHON_CONVERTER = Path(__file__).parents[1] / "otf2_to_csv.py"


@dataclass(frozen=True)
class Job:
    """One use of tracemill, and its targets in multiples of otf2-read's speed on the standard trace."""

    name: str
    verb: str
    options: tuple[str, ...]
    least: float
    aim: float | None = None

    def command(self, bench: Bench, trace: Path, threads: int) -> Command:
        return bench.tracemill(self.verb, trace, threads, *self.options)


def in_both_layouts(name: str, *options: str, least: float, aim: float | None = None) -> list[Job]:
    return [
        Job(f"{name}, `{layout}` layout", "convert", ("-o", OUTPUT, "--layout", layout, *options), least, aim)
        for layout in ("tables", "threads")
    ]


PARQUET = in_both_layouts("Parquet", "--to", "parquet", least=3, aim=4)
ZSTD = in_both_layouts("Parquet with zstd", "--to", "parquet", "--compression", "zstd", least=1)
CSV = in_both_layouts("CSV", "--to", "csv", least=0.5)
DECODING = Job("Decoding alone", "info", (), least=5, aim=8)
JOBS = [*PARQUET, *ZSTD, *CSV, DECODING]


def standard(bench: Bench) -> Iterator[Row]:
    """Each job beside otf2-read, and two threads over one."""
    trace = bench.traces.synthetic("standard")
    bench.agreed_events(trace)
    for job in JOBS:
        read_one, one, read_two, two = bench.meter.race(
            bench.otf2_read(trace, 1),
            job.command(bench, trace, 1),
            bench.otf2_read(trace, 2),
            job.command(bench, trace, 2),
        )
        yield speed_row(f"{job.name}, 1 thread, over `otf2-read`", one, read_one, job.least, job.aim)
        yield speed_row(f"{job.name}, 2 threads, over `otf2-read`", two, read_two, job.least, job.aim)
        yield speed_row(f"{job.name}, 2 threads over 1", two, one, least=1.7)


def single(bench: Bench) -> Iterator[Row]:
    """Two threads over one, where there is only one location to share."""
    trace = bench.traces.synthetic("single")
    bench.agreed_events(trace)
    for job in JOBS:
        one, two = bench.meter.race(job.command(bench, trace, 1), job.command(bench, trace, 2))
        yield speed_row(f"{job.name}, one location, 2 threads over 1", two, one, least=1.4)


def python(bench: Bench) -> Iterator[Row]:
    """CSV beside python3-otf2, per event, since the standard trace would take Python minutes."""
    our_trace, their_trace = bench.traces.synthetic("standard"), bench.traces.synthetic("short")
    ours, theirs = bench.meter.race(
        CSV[0].command(bench, our_trace, 1), [sys.executable, PYTHON_CONVERTER, their_trace, OUTPUT]
    )
    our_events, their_events = bench.agreed_events(our_trace), bench.agreed_events(their_trace)
    our_ns, their_ns = ours.seconds * 1e9 / our_events, theirs.seconds * 1e9 / their_events
    ratio = median_ratio(theirs.rounds, ours.rounds) * our_events / their_events
    measured = f"{our_ns:.1f} ns against {their_ns:.0f} ns for each event"
    yield ratio_row("CSV, 1 thread, over a python3-otf2 converter", measured, ratio, least=100)


def memory(bench: Bench) -> Iterator[Row]:
    """Peak memory on two threads. The long trace is not written as CSV, which would put 10 GB on the tmpfs."""
    for name, jobs, most_mib, open_files in [
        ("standard", PARQUET + CSV, 128, None),
        ("long", PARQUET, 128, None),
        ("wide", PARQUET + CSV, 256, 256),
    ]:
        trace = bench.traces.synthetic(name)
        limit = f", `ulimit -n {open_files}`" if open_files else ""
        for job in jobs:
            peak = bench.meter.peak_mib(job.command(bench, trace, 2), open_files)
            yield memory_row(f"{job.name}, {name} trace, 2 threads{limit}", peak, most_mib)


SECTIONS = {"standard": standard, "single": single, "python": python, "memory": memory}
