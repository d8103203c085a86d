"""The targets for profiles."""

from collections.abc import Iterator
from pathlib import Path

from bench.context import THREADS, Bench
from bench.measure import OUTPUT, Command, median_ratio
from bench.report import Row, memory_row

WIDE_MOST_MIB = 512
WIDE_MOST_SLOWDOWN = 2
METRIC_SHAPES = ("lo2s-firestarter", "roco2-power9-metrics", "simple-mi300-example-run")
COUNTERS_MOST_MIB = 256


def profile(bench: Bench, trace: Path, threads: int) -> Command:
    return bench.tracemill("profile", trace, threads, "--json", "--cube", "-o", OUTPUT)


def standard(bench: Bench) -> Iterator[Row]:
    """A profile beside otf2-read."""
    return bench.speed_rows("`--json --cube`", profile, bench.traces.synthetic("standard"), least=4, aim=7)


def wide(bench: Bench) -> Iterator[Row]:
    """Ten thousand locations: the time for each event beside the standard trace's, and peak memory."""
    traces = [bench.traces.synthetic(name) for name in ("wide", "standard")]
    events = [bench.agreed_events(trace) for trace in traces]
    for threads, label in THREADS.items():
        *timings, counting = bench.meter.race(
            *(profile(bench, trace, threads) for trace in traces), bench.tracemill("info", traces[0], threads)
        )
        wide_ns, standard_ns = (timing.seconds * 1e9 / count for timing, count in zip(timings, events, strict=True))
        slowdown, floor = (
            median_ratio(timing.rounds, timings[1].rounds) * events[1] / events[0] for timing in (timings[0], counting)
        )
        yield Row(
            f"`--json --cube`, {label}, time per event of the wide trace over the standard one",
            f"{wide_ns:.1f} ns against {standard_ns:.1f} ns",
            f"{slowdown:.2f}×",
            f"at most {WIDE_MOST_SLOWDOWN}×",
            slowdown <= WIDE_MOST_SLOWDOWN,
        )
        floor_ns = counting.seconds * 1e9 / events[0]
        yield Row("Of that, opening and decoding (`info`)", f"{floor_ns:.1f} ns", f"{floor:.2f}×")
    peak = bench.meter.peak_mib(profile(bench, traces[0], 2))
    yield memory_row("`--json --cube`, wide trace, 2 threads", peak, WIDE_MOST_MIB)


def all_counters(bench: Bench, trace: Path, threads: int) -> Command:
    return bench.tracemill("profile", trace, threads, "--metrics", "*", "--json", "-o", OUTPUT)


def counters(bench: Bench) -> Iterator[Row]:
    """Every counter by function on the shapes that have most: the speed beside otf2-read, and peak memory."""
    for name in METRIC_SHAPES:
        trace, work = bench.traces.shape(name), f"`--metrics '*'`, {name}"
        yield from bench.speed_rows(work, all_counters, trace, least=2)
        yield memory_row(f"{work}, 2 threads", bench.meter.peak_mib(all_counters(bench, trace, 2)), COUNTERS_MOST_MIB)


SECTIONS = {"standard": standard, "wide": wide, "counters": counters}
