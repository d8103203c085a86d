"""Many more locations than the program may open files."""

import os
import re

import pytest

from support import byte_writer, expected, fastotf2, long_traces
from support.builder import Builder
from support.compare import assert_same
from support.otf2_library import built
from support.program import info, run

LOCATIONS = 1500
LIMITS = {"open_files": 64}


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    trace = Builder()
    metric = trace.metric("m")
    for id in range(LOCATIONS):
        timeline = trace.location(f"thread {id}", f"rank {id % 5}", id)
        timeline.enter(id % 7, "main").sample(10 + id, metric, id).leave(5000 - id, "main")
    return trace, byte_writer.write(trace, tmp_path_factory.mktemp("wide"))


def test_tables(wide, convert):
    trace, anchor = wide
    tables = convert(anchor, "-j", 4, **LIMITS)
    assert_same(tables.rows("calls"), expected.calls(trace))
    assert_same(tables.rows("metrics"), expected.metrics(trace))
    assert len(tables.parts("calls")) == 1


def test_a_file_for_each_thread(wide, convert):
    trace, anchor = wide
    fastotf2.assert_csv_files(convert(anchor, "--layout", "threads", "-j", 4, to="csv", **LIMITS).folder, trace)


def test_more_than_1024_cpus(tmp_path):
    """Each process is a task of its own, so there is work for more threads than a plain cpu_set_t has bits."""
    trace, processes = Builder(), 1100
    for id in range(processes):
        trace.location("main", f"rank {id}").call(id, 5000, "main")
    anchor, out = byte_writer.write(trace, tmp_path / "trace"), tmp_path / "out"
    environment = os.environ | {
        "LD_PRELOAD": str(built("tests/programs/many_cpus.c", "-shared", "-fPIC")),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }
    log = run("convert", anchor, "--to=csv", "--layout=threads", "-o", out, "--log=debug", env=environment).stderr
    finished = [int(count) for count in re.findall(r"thread \d+ read \d+ events and finished (\d+)", log)]
    assert len(finished) == sum(finished) == processes
    fastotf2.assert_csv_files(out, trace)


def test_info_and_check(wide):
    assert info(wide[1], "-j", 4, **LIMITS)["events"] == 3 * LOCATIONS
    assert "damaged:" not in run("check", wide[1], "-j", 4, **LIMITS).text


def test_merged_print(wide):
    trace, anchor = wide
    lines = run("print", anchor, "--raw", **LIMITS).text.splitlines()
    wanted = sorted((time, id) for id, stream in trace.streams.items() for time, _ in stream.events)
    assert_same([tuple(map(int, line.split()[:2])) for line in lines], wanted)


def test_merged_print_returns_to_long_files(tmp_path):
    anchor, trace = long_traces.repeated(tmp_path, locations=40, events=7000)
    events = [(time, f"{kind} region={fields['region']}") for time, (kind, fields, _) in trace.streams[0].events]
    wanted = sorted(((time, id, text) for id in range(40) for time, text in events), key=lambda event: event[0])
    printed = run("print", anchor, "--raw", open_files=24).text.splitlines()
    assert_same(printed, [f"{time} {id} {text}" for time, id, text in wanted])
