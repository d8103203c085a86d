"""What a group of targets works with: the programs, the traces and the meter."""

import json
from dataclasses import dataclass
from pathlib import Path

from bench.measure import BenchError, Command, Meter, run
from bench.traces import Traces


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
