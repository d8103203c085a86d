"""Judges figures against their targets, and prints them as Markdown."""

import os
import platform
import re
import statistics
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Timing, median_ratio


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    figure: str
    target: str = ""
    met: bool | None = None


@dataclass(frozen=True)
class Table:
    header: list[str]
    lines: list[list[str]]


@dataclass(frozen=True)
class ShapeTarget:
    """The least speeds of a job, in multiples of otf2-read's."""

    mean: float | None = None  # the geometric mean over the real shapes
    slowest: float | None = None
    aim: float | None = None  # for the mean
    standard: float | None = None  # on the synthetic standard trace


def describe(timing: Timing) -> str:
    written = f" ({timing.bytes_written / 1e6:.1f} MB)" if timing.bytes_written else ""
    return f"{timing.seconds * 1000:.1f} ms{written}"


def ratio_row(work: str, measured: str, ratio: float, least: float | None, aim: float | None = None) -> Row:
    if least is None:
        return Row(work, measured, f"{ratio:.2f}×")
    target = f"at least {least:g}×" + (f"; aim for {aim:g}×" if aim else "")
    return Row(work, measured, f"{ratio:.2f}×", target, ratio >= least)


def speed_row(work: str, ours: Timing, baseline: Timing, least: float | None = None, aim: float | None = None) -> Row:
    """How many times the baseline's speed ours is."""
    measured = f"{describe(ours)} against {describe(baseline)}"
    return ratio_row(work, measured, median_ratio(baseline.rounds, ours.rounds), least, aim)


def memory_row(work: str, mib: float, most: int) -> Row:
    return Row(work, "peak RSS", f"{mib:.1f} MiB", f"at most {most} MiB", mib <= most)


def heading(runs: int) -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return (
        f"{processor}, {len(os.sched_getaffinity(0))} cores. Medians of {runs} paired runs, in wall time. "
        "Output sizes are in brackets, and bold marks a missed target."
    )


def _verdict(figure: float, least: float | None) -> str:
    return f"**{figure:.2f}**" if least is not None and figure < least else f"{figure:.2f}"


def shape_table(
    title: str, targets: Mapping[str, ShapeTarget], shapes: Mapping[str, Sequence[float]], standard: Sequence[float]
) -> Table:
    """A column for each job in `targets`. Each shape and the standard trace have a speed for each of those jobs."""
    wanted, columns = list(targets.values()), list(zip(*shapes.values(), strict=True))
    means = [statistics.geometric_mean(column) for column in columns]

    def judged(label: str, figures: Sequence[float], leasts: Iterable[float | None]) -> list[str]:
        return [label, *map(_verdict, figures, leasts)]

    def stated(label: str, figures: Iterable[float | None]) -> list[str]:
        return [label, *("" if figure is None else f"{figure:g}" for figure in figures)]

    lines = [
        *(judged(name, speeds, (target.slowest for target in wanted)) for name, speeds in shapes.items()),
        judged("Geometric mean", means, (target.mean for target in wanted)),
        ["Range", *(f"{min(column):.2f} to {max(column):.2f}" for column in columns)],
        judged("The synthetic standard", standard, (target.standard for target in wanted)),
        stated("Target for the mean", (target.mean for target in wanted)),
        stated("Target for the slowest shape", (target.slowest for target in wanted)),
        stated("Target for the standard", (target.standard for target in wanted)),
        stated("Aim for the mean", (target.aim for target in wanted)),
    ]
    return Table([title, *targets], [line for line in lines if any(line[1:])])


def _print_line(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_results(results: Iterable[Row | Table]) -> None:
    """Prints each result as soon as it is measured. Rows that follow each other make one table."""
    after_row = False
    for result in results:
        if isinstance(result, Table):
            print()
            for line in (result.header, ["---", *("--:" for _ in result.header[1:])], *result.lines):
                _print_line(line)
        else:
            if not after_row:
                print("\n| Work | Measured | Figure | Target | Met |\n|---|---|--:|---|---|")
            verdict = {True: "yes", False: "**no**", None: ""}[result.met]
            _print_line([result.work, result.measured, result.figure, result.target, verdict])
        after_row = isinstance(result, Row)
