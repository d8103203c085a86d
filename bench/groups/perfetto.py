"""The targets for Perfetto."""

from collections.abc import Iterator
from pathlib import Path

from bench.context import Bench, Section
from bench.measure import OUTPUT, Command
from bench.report import Row, ShapeTarget, Table

# What may be added to the standard trace's peak. Matching keeps a few bytes for each message.
FLAT_MIB = 16


def convert(bench: Bench, trace: Path, threads: int) -> Command:
    return bench.tracemill("convert", trace, threads, "--to", "perfetto", "-o", OUTPUT)


def standard(bench: Bench) -> Iterator[Row]:
    """Protobuf beside otf2-read."""
    return bench.speed_rows("Perfetto", convert, bench.traces.synthetic("standard"), least=0.5)


def memory(bench: Bench) -> Iterator[Row]:
    """Peak memory on two threads, for a trace ten times as long."""
    usual, long = (bench.meter.peak_mib(convert(bench, bench.traces.synthetic(n), 2)) for n in ("standard", "long"))
    yield Row(
        "Perfetto, 2 threads, peak RSS of the long trace over the standard one",
        f"{long:.1f} MiB against {usual:.1f} MiB",
        f"{long - usual:+.1f} MiB",
        f"at most +{FLAT_MIB} MiB",
        long - usual <= FLAT_MIB,
    )


def shapes(bench: Bench) -> Iterator[Table]:
    """The speed beside otf2-read on the real shapes."""
    return bench.shape_tables([("To Perfetto", convert, ShapeTarget())])


SECTIONS: dict[str, Section] = {"standard": standard, "memory": memory, "shapes": shapes}
