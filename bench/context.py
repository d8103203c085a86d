"""What a group of targets works with: the programs, the traces and the meter."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.measure import BenchError, Command, Meter, median_ratio, run
from bench.report import Row, ShapeTarget, Table, shape_table, speed_row
from bench.traces import SHAPES, Traces

THREADS = {1: "1 thread", 2: "2 threads"}

# Gives the command for a trace and a number of threads.
Work = Callable[["Bench", Path, int], Command]

# Measures some targets, and gives each result as soon as it has it.
Section = Callable[["Bench"], Iterator[Row | Table]]


@dataclass(frozen=True)
class Bench:
    build: Path
    traces: Traces
    meter: Meter
    disk: Path  # a folder that is not in memory, for reading from a cold cache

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

    def shape_speeds(self, commands: Sequence[Work], trace: Path, threads: int) -> list[float]:
        """Each command's speed over otf2-read's. A round has one run of otf2-read, in the middle, for them all."""
        ours, middle = [command(self, trace, threads) for command in commands], len(commands) // 2
        timings = self.meter.race(*ours[:middle], self.otf2_read(trace, threads), *ours[middle:])
        read = timings.pop(middle)
        return [median_ratio(read.rounds, timing.rounds) for timing in timings]

    def shape_tables(
        self, jobs: Sequence[tuple[str, Work, ShapeTarget]], names: Iterable[str] = SHAPES
    ) -> Iterator[Table]:
        """Named jobs beside otf2-read on the real shapes and the standard trace, in a table for each thread count."""
        shapes, standard = {name: self.traces.shape(name) for name in names}, self.traces.synthetic("standard")
        for trace in (*shapes.values(), standard):
            self.agreed_events(trace)
        commands, targets = [command for _, command, _ in jobs], {work: target for work, _, target in jobs}
        for threads, label in THREADS.items():
            speeds = {name: self.shape_speeds(commands, trace, threads) for name, trace in shapes.items()}
            synthetic = self.shape_speeds(commands, standard, threads)
            yield shape_table(f"Over `otf2-read`, {label}", targets, speeds, synthetic)
