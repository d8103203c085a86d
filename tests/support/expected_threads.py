"""The files of FastOTF2Converter's layout for a model.Trace whose names need no special care."""

import math
from collections import defaultdict
from itertools import groupby

from . import expected
from .model import sample_value

CALL_HEADER = "Thread,Group,Depth,Name,Start Time,End Time,Duration"
METRIC_HEADER = "Group,Metric Name,Time,Value"


def callgraphs(trace, exclude=lambda name: False):
    """By file name without extension: rows of (thread, group, depth, name, start, end) in ticks."""
    names, files = expected.Names(trace), {}
    for location, found in expected.calls_by_location(trace, exclude):
        thread, group = names.thread(location), names.group(location)
        if found:
            rows = [(thread, group, call.depth, name, call.start, call.end) for call, name in found]
            files[f"{group}_{thread.replace(' ', '_')}_callgraph"] = rows
    return files


def sorted_calls(rows, time):
    """By start, end and depth, where `time` turns ticks into the times that the file shows."""
    return sorted(rows, key=lambda row: (time(row[4]), math.inf if row[5] is None else time(row[5]), row[2]))


def metrics(trace):
    """By file name without extension: rows of (group, name, ticks, value), without repeats, by name and time."""
    names, files, previous = expected.Names(trace), defaultdict(list), {}
    groups = {location: names.group(location) for location in trace.streams}
    for location, metric, index, time, value_type, bits in expected.samples(trace):
        if previous.get((location, metric, index)) != bits:
            previous[location, metric, index] = bits
            row = groups[location], names.member(metric, index), time, sample_value(value_type, bits)
            files[f"{groups[location]}_metrics"].append(row)
    return {name: sorted(rows, key=lambda row: row[1:3]) for name, rows in files.items()}


def calls_in_seconds(rows, clock):
    for *first, start, end in rows:
        start, end = clock.seconds(start), math.inf if end is None else clock.seconds(end)
        yield *first, start, end, end - start


def calls_in_nanoseconds(rows, clock):
    for *first, start, end in rows:
        start = clock.nanoseconds(start)
        yield *first, start, *((-1, -1) if end is None else (clock.nanoseconds(end), clock.nanoseconds(end) - start))


def call_lines(rows, clock):
    template = '{},{},{},"{}",{:.15f},{:.15f},{:.15f}'
    return [CALL_HEADER, *(template.format(*row) for row in calls_in_seconds(rows, clock))]


def metric_lines(rows, clock):
    return [
        f"{group},{name},{clock.seconds(time):.15f},{value:{'.15f' if isinstance(value, float) else 'd'}}"
        for group, name, time, value in rows
    ]


def by_metric(rows, name_of):
    """The rows with their metrics in order of name. Any order of metrics is right, if each one's rows are together."""
    runs = [(name, list(run)) for name, run in groupby(rows, name_of)]
    assert len(runs) == len(dict(runs)), "a metric's rows are not contiguous"
    return [row for _, run in sorted(runs) for row in run]
