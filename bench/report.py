"""Judges figures against their targets, and prints them as Markdown."""

import os
import platform
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from bench.measure import Timing


@dataclass(frozen=True)
class Row:
    work: str
    measured: str
    figure: str
    target: str = ""
    met: bool | None = None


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
    return ratio_row(work, measured, baseline.seconds / ours.seconds, least, aim)


def memory_row(work: str, mib: float, most: int) -> Row:
    return Row(work, "peak RSS", f"{mib:.1f} MiB", f"at most {most} MiB", mib <= most)


def heading(runs: int) -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    processor = model[1] if model else platform.machine()
    return f"{processor}, {len(os.sched_getaffinity(0))} cores. Wall time, best of {runs}; output sizes in brackets."


def print_table(title: str, rows: Iterable[Row]) -> None:
    """Prints each row as soon as it is measured."""
    print(f"\n### {title}\n\n| Work | Measured | Figure | Target | Met |\n|---|---|--:|---|---|", flush=True)
    for row in rows:
        verdict = {True: "yes", False: "**no**", None: ""}[row.met]
        print(f"| {row.work} | {row.measured} | {row.figure} | {row.target} | {verdict} |", flush=True)
