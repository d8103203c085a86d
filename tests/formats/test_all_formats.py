"""Every input format into every output format. Only the .tmill input is written or read by the program."""

import csv
import re
import subprocess
from collections import defaultdict
from decimal import Decimal
from fractions import Fraction

import pyarrow.parquet as pq
import pytest

from support import databases, expected, judge, output, profiler_files, timelines, tmill_reader, tools, vtf
from support.program import run
from support.same_calls import (
    LANES,
    THREADS,
    write_chrome,
    write_otf1,
    write_otf2,
    write_pallas,
    write_perfetto,
    write_tasks,
    write_tmill,
)


# Each reader gives (thread, name, start, end), in nanoseconds from any origin.
def read_parquet(path):
    return output.rows_of(pq.read_table(path / "calls", columns=["location", "name", "start_time", "end_time"]))


def read_csv(path):
    for part in (path / "calls").iterdir():
        for row in csv.DictReader(part.read_text().splitlines()):
            yield row["location"], row["name"], *(int(Decimal(row[key]) * 10**9) for key in ("start_time", "end_time"))


def read_sqlite(path):
    return databases.query(path, "SELECT location, name, start_time, end_time FROM calls")


def paired(events, names, resolution):
    """From (thread, ticks, region), where a leave has no region."""
    stacks = defaultdict(list)
    for thread, ticks, region in events:
        time = round(Fraction(ticks * 10**9, resolution))
        if region is None:
            yield thread, *stacks[thread].pop(), time
        else:
            stacks[thread].append((names[region], time))
    assert not any(stacks.values())


def read_tmill(path):
    content, defined = tmill_reader.read(path.read_bytes()), defaultdict(list)
    for kind, words in content.definitions:
        defined[content.definition_layouts[kind].name].append(words)
    strings = {id: text.decode() for id, text in defined["string"]}
    events = [
        (location, time, words[0] if name == "enter" else None)
        for location, events in content.events.items()
        for time, kind, words, _ in events
        if (name := content.event_layouts[kind].name) in ("enter", "leave")
    ]
    resolution = defined["clock_properties"][0][0] if defined["clock_properties"] else 10**9
    return paired(events, {id: strings[name] for id, name, *_ in defined["region"]}, resolution)


def read_otf2(path):
    return [(id, name, start, end) for id, _, _, _, name, start, end, _, _ in expected.calls(judge.read(path))]


def read_otf1(path):
    text = subprocess.run([tools.required("otfprint"), path], capture_output=True, check=True).stdout.decode()
    names = dict(re.findall(r'DefFunction: .*?function (\d+), name "(.*?)"', text))
    (resolution,) = re.findall(r"TicksPerSecond (\d+)", text)
    found = re.findall(r"\s(\d+) (Enter|Leave): function (\d+), process (\d+)", text)
    events = [(process, int(time), id if kind == "Enter" else None) for time, kind, id, process in found]
    return paired(events, names, int(resolution))


def read_vtf3(path):
    file = vtf.File(path)
    tick = Fraction(10**9, round(1 / file.period))
    return [(cpu, name, round(start * tick), round(end * tick)) for cpu, name, start, end in file.calls()]


def read_perfetto(path):
    return timelines.read(path).calls()


def read_nvprof(path):
    return [((each.rank, each.thread), each.name, each.start, each.end) for each in databases.ranges(path)]


INPUTS = {
    "otf2": write_otf2,
    "tmill": write_tmill,
    "pallas": write_pallas,
    "otf": write_otf1,
    "chrome": write_chrome,
    "perfetto": write_perfetto,
    "nsys": lambda folder: profiler_files.database(folder / "t.sqlite", profiler_files.nsys(THREADS)),
    "rocpd": lambda folder: profiler_files.database(folder / "t.db", profiler_files.rocpd(THREADS)),
    "nvprof": lambda folder: profiler_files.database(folder / "t.prof", profiler_files.nvprof(THREADS)),
    "tasks": write_tasks,
}
OUTPUTS = {
    "out.parquet": read_parquet,
    "out.csv": read_csv,
    "out.sqlite": read_sqlite,
    "out.tmill": read_tmill,
    "out.otf2": read_otf2,
    "out.otf": read_otf1,
    "out.vtf": read_vtf3,
    "out.vtf --binary": read_vtf3,
    "out.pftrace": read_perfetto,
    "out.json": read_perfetto,
    "out.nvprof": read_nvprof,
}


def by_thread(calls):
    """Formats name threads and place time 0 each in their own way, so only the grouping and the spacing count."""
    calls, threads = list(calls), defaultdict(list)
    origin = min(start for _, _, start, _ in calls)
    for thread, name, start, end in calls:
        threads[thread].append((name, start - origin, end - origin))
    return sorted(map(sorted, threads.values()))


@pytest.fixture(scope="module", params=INPUTS)
def source(request, tmp_path_factory):
    return INPUTS[request.param](tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize("target", OUTPUTS)
def test_the_calls_come_out(source, target, tmp_path):
    name, *flags = target.split()
    for warning in run("convert", source, "-o", tmp_path / name, *flags).warnings:
        assert name == "out.otf" and warning.endswith("by kind: 1 system_tree_node)")  # OTF 1 has no system tree
    threads = LANES if source.suffix == ".csv" and name != "out.nvprof" else THREADS
    wanted = [(id, name, 1000 * start, 1000 * end) for id, calls in enumerate(threads) for name, start, end in calls]
    assert by_thread(OUTPUTS[target](tmp_path / name)) == by_thread(wanted)
