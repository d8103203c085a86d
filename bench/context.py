"""What a group of targets works with: the programs, the traces and the meter."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.measure import BenchError, Command, Meter, run
from bench.report import Row, speed_row
from bench.traces import Traces

THREADS = {1: "1 thread", 2: "2 threads"}

# Gives the command for a trace and a number of threads.
Work = Callable[["Bench", Path, int], Command]


@dataclass(frozen=True)
class Bench:
    build: Path
    traces: Traces
    meter: Meter

    def tracemill(self, command: str, trace: Path, threads: int, *options: str) -> Command:
        return [self.build / "tracemill", command, trace, "-j", str(threads), *options]

    def otf2_read(self, trace: Path, threads: int) -> Command:
        return [self.build / "otf2-read", trace, str(threads)]

    def agreed_events(self, trace: Path) -> int:
        """The number of events in a trace. Speeds compare only if Tracemill and libotf2 read the same number."""
        ours = int(json.loads(run(self.tracemill("info", trace, 1, "--json")))["events"])
        theirs = int(json.loads(run(self.otf2_read(trace, 1)))["events"])
        if ours != theirs:
            raise BenchError(f"{trace}: tracemill reads {ours} events, and libotf2 {theirs}")
        return ours

    def speed_rows(
        self, work: str, command: Work, trace: Path, least: float | None = None, aim: float | None = None
    ) -> Iterator[Row]:
        """A command beside otf2-read, with each number of threads."""
        self.agreed_events(trace)
        for threads, label in THREADS.items():
            read, ours = self.meter.race(self.otf2_read(trace, threads), command(self, trace, threads))
            yield speed_row(f"{work}, {label}, over `otf2-read`", ours, read, least, aim)

    def real_rows(self, work: str, command: Work) -> Iterator[Row]:
        """The same on each real trace."""
        traces = list(self.traces.real())
        if not traces:
            print(f"There are no real traces in {self.traces.archives}", file=sys.stderr)
        for name, trace in traces:
            yield from self.speed_rows(f"{name} ({self.agreed_events(trace):,} events), {work}", command, trace)
