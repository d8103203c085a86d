"""The Python baseline: a trace's calls and metrics as CSV, written plainly with python3-otf2 and the csv module.

Usage: otf2_to_csv.py ANCHOR OUTPUT_FOLDER
"""

import csv
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import otf2

CALL_COLUMNS = ["location", "group", "thread", "depth", "name", "start_time", "end_time", "duration", "exclusive"]
METRIC_COLUMNS = ["location", "group", "metric_id", "metric_name", "time", "value_int", "value_real"]


@dataclass
class OpenCall:
    name: str
    start: int
    in_children: int = 0


def convert(anchor: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (
        otf2.reader.open(anchor) as trace,
        open(folder / "calls.csv", "w", newline="") as calls_file,
        open(folder / "metrics.csv", "w", newline="") as metrics_file,
    ):
        calls, metrics = csv.writer(calls_file, lineterminator="\n"), csv.writer(metrics_file, lineterminator="\n")
        calls.writerow(CALL_COLUMNS)
        metrics.writerow(METRIC_COLUMNS)
        clock = trace.definitions.clock_properties
        stacks: dict[int, list[OpenCall]] = defaultdict(list)

        def seconds(ticks: int) -> str:
            return f"{ticks / clock.timer_resolution:.9f}"

        for location, event in trace.events:
            time = event.time - clock.global_offset
            stack = stacks[location._ref]
            if isinstance(event, otf2.events.Enter):
                stack.append(OpenCall(event.region.name, time))
            elif isinstance(event, otf2.events.Leave):
                call = stack.pop()
                duration = time - call.start
                if stack:
                    stack[-1].in_children += duration
                times = map(seconds, (call.start, time, duration, duration - call.in_children))
                calls.writerow([location._ref, location.group.name, location.name, len(stack) + 1, call.name, *times])
            elif isinstance(event, otf2.events.Metric):
                for member, value in zip(event.metric.members, event.values, strict=True):
                    values = (None, value) if isinstance(value, float) else (value, None)
                    metrics.writerow(
                        [location._ref, location.group.name, event.metric._ref, member.name, seconds(time), *values]
                    )


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    convert(sys.argv[1], Path(sys.argv[2]))
