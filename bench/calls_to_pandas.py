"""A trace's calls as a pandas DataFrame, through Tracemill or a plain python3-otf2 loop; or a sum by DuckDB.

Usage: calls_to_pandas.py tracemill|otf2|duckdb TRACE [THREADS]

It prints the seconds from opening the trace to the result, the calls in that, and its bytes, as JSON.
"""

import importlib
import json
import sys
import time
from collections import defaultdict
from typing import Any

COLUMNS = ["location", "group", "thread", "depth", "name", "start_time", "end_time", "duration", "exclusive"]


def with_tracemill(path: str, threads: int) -> Any:
    import tracemill

    return tracemill.open_trace(path).calls(jobs=threads).to_pandas()


def with_otf2(path: str, threads: int) -> Any:
    import otf2
    import pandas

    rows = []
    stacks: dict[int, list[list[Any]]] = defaultdict(list)
    with otf2.reader.open(path) as trace:
        for location, event in trace.events:
            stack = stacks[location._ref]
            if isinstance(event, otf2.events.Enter):
                stack.append([event.region.name, event.time, 0])
            elif isinstance(event, otf2.events.Leave):
                name, start, in_children = stack.pop()
                duration = event.time - start
                if stack:
                    stack[-1][2] += duration
                place = (location._ref, location.group.name, location.name, len(stack) + 1)
                rows.append((*place, name, start, event.time, duration, duration - in_children))
    return pandas.DataFrame(rows, columns=COLUMNS)


def with_duckdb(path: str, threads: int) -> Any:
    import duckdb

    import tracemill

    database = duckdb.connect(config={"threads": threads})
    database.register("calls", tracemill.open_trace(path).calls(jobs=threads))
    return database.sql("select name, count(*) as calls, sum(exclusive) from calls group by name").df()


def main(way: str, path: str, threads: str = "1") -> None:
    for module in ("pandas", way):
        importlib.import_module(module)
    start = time.perf_counter()
    frame = {"tracemill": with_tracemill, "otf2": with_otf2, "duckdb": with_duckdb}[way](path, int(threads))
    seconds = time.perf_counter() - start
    calls = int(frame["calls"].sum()) if way == "duckdb" else len(frame)
    print(json.dumps({"seconds": seconds, "calls": calls, "bytes": int(frame.memory_usage(deep=True).sum())}))


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
