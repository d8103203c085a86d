"""The options that select part of a trace."""

import fnmatch
import random

import pytest

from support import expected, samples
from support.builder import Builder
from support.compare import assert_same
from support.output import EVENT_TABLES
from support.program import info, run

NAMES = ["main", "MPI_Send", "mpi_helper", "PMPI_Send", "mp", "hipMalloc", "HIP_x", "__hipPush", "f1", "f22", "a/b"]


def random_trace():
    rng, trace = random.Random(4), Builder()
    regions = [trace.region(name) for name in NAMES]
    for _ in range(2):
        trace.location().extend(samples.random_calls(rng, regions, 600))
    return trace


@pytest.mark.parametrize(
    ("options", "patterns"),
    [
        (["--exclude-mpi"], ["MPI_Send", "mpi_helper"]),
        (["--exclude-hip"], ["hipMalloc", "HIP_x"]),
        (["--exclude", "f?"], ["f1"]),
        (["--exclude", "*Send", "--exclude", "[af]*", "--exclude-hip"], ["*Send", "[af]*", "hipMalloc", "HIP_x"]),
        (["--exclude", "*"], ["*"]),
    ],
)
def test_excluded_calls_go_and_their_children_move_up(convert, options, patterns):
    trace = random_trace()
    wanted = expected.calls(trace, lambda name: any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns))
    assert_same(convert(trace, *options).rows("calls"), wanted)


def test_exclusion_leaves_the_other_tables_alone(convert):
    trace = samples.application()
    everything, filtered = convert(trace), convert(trace, "--exclude", "*")
    for name in EVENT_TABLES[1:]:
        assert filtered.rows(name) == everything.rows(name)


def test_processes_limit_every_event_table(tmp_path, convert):
    anchor = samples.application().write(tmp_path / "trace")
    everything, selected = convert(anchor), convert(anchor, "--processes", "rank 1")
    for name in EVENT_TABLES:
        assert selected.rows(name) == [row for row in everything.rows(name) if row[0] == 1]
    assert info(anchor, "--processes", "rank 1")["locations"] == 1
    assert {line.split()[1] for line in run("print", anchor, "--processes", "rank 1").text.splitlines()} == {"1"}


@pytest.mark.parametrize("options", [["--processes", "a,c"], ["--processes", "c", "--processes=a"]])
def test_processes_are_matched_exactly_and_include_their_devices(convert, options):
    trace = Builder()
    for process in ("a", "ab", "c", trace.process("gpu", creating_location_group=trace.process("a"))):
        trace.location(process=process).call(1, 2, "work")
    assert convert(trace, *options).rows("calls", "location group") == [(0, "a"), (2, "c"), (3, "a")]


@pytest.mark.parametrize("options", [["--metrics", "b,d"], ["--metrics", "d", "--metrics", "b"]])
def test_metrics_select_members(convert, options):
    trace = Builder()
    trace.location().call(0, 1, "work").sample(1, trace.metric("a", "b", "bb"), 1, 2, 3).sample(2, trace.metric("d"), 4)
    tables = convert(trace, *options)
    assert tables.rows("metrics", "metric_name value_int") == [("b", 2), ("d", 4)]
    assert tables.column("calls", "name") == ["work"]


@pytest.mark.parametrize(
    ("option", "existing"), [("--processes", "rank 1"), ("--metrics", "cycles"), ("--exclude", "solve")]
)
def test_a_filter_that_matches_nothing_is_warned_about(convert, option, existing):
    (warning,) = (text for text in convert(samples.application(), option, "nosuch").result.warnings if "nosuch" in text)
    assert existing in warning


def windowed():
    trace = Builder(offset=1000)
    timeline, metric = trace.location().enter(1000, "main"), trace.metric("m")
    timeline.call(1010, 1020, "before").call(1090, 1110, "first").call(1140, 1150, "inside")
    timeline.call(1190, 1210, "last").call(1250, 1260, "after").leave(1300, "main")
    sampled = trace.location()
    for time in (1099, 1100, 1200, 1201):
        sampled.sample(time, metric, time).add(time, "mpi_send")
    return trace


def test_a_window_cuts_calls_and_includes_its_ends(convert):
    tables = convert(windowed(), "--from", "100ns", "--until", "0.2us")
    assert tables.rows("calls", "name depth start_time end_time duration exclusive") == [
        ("first", 2, 100, 110, 10, 10),
        ("inside", 2, 140, 150, 10, 10),
        ("last", 2, 190, 200, 10, 10),
        ("main", 1, 100, 200, 100, 70),
    ]
    assert tables.column("metrics", "time") == tables.column("messages", "time") == [100, 200]


def test_windows_with_one_end_or_without_events(convert):
    trace, columns = windowed(), "name start_time end_time"
    assert convert(trace, "--from", "255ns").rows("calls", columns) == [("after", 255, 260), ("main", 255, 300)]
    assert convert(trace, "--until", "15ns").rows("calls", columns) == [("before", 10, 15), ("main", 0, 15)]
    assert convert(trace, "--from", "30ns", "--until", "40ns").rows("calls", columns) == [("main", 30, 40)]
    assert convert(trace, "--from", "1s").rows("calls") == []


@pytest.mark.parametrize("suffix", [".otf2", ".tmill"])
@pytest.mark.parametrize(
    ("window", "hint"),
    [
        ("--from 9s", "the last event is at 8 s"),
        ("--until 0.5s", "the next event is at 1 s"),
        ("--from 4.2s --until 4.8s", "the next event is at 5 s"),
        ("--from 7.2s --until 7.8s", None),
    ],
)
def test_a_window_in_which_nothing_happens_is_warned_about(tmp_path, suffix, window, hint):
    trace = Builder(resolution=10)
    trace.location("early").call(10, 20, "a").call(70, 80, "b")
    trace.location("late").call(30, 40, "a").call(50, 60, "b")
    stored = (tmp_path / "stored").with_suffix(suffix)
    run("convert", trace.write(tmp_path / "trace"), "-o", stored)
    for command in (["print"], ["profile"], ["convert", "-o", tmp_path / "out.tmill"]):
        warnings = run(*command, stored, *window.split()).warnings
        assert warnings == ([f"nothing happens between --from and --until: {hint}"] if hint else [])
    if "--from" not in window or "--until" not in window:
        assert run("analyze", stored, *window.split()).warnings == warnings


@pytest.mark.parametrize("time", ["5400000000000ns", "5400000000us", "5400000ms", "5400s", "90min", "1.5h"])
def test_time_units_of_a_window(convert, time):
    trace = Builder(resolution=1000)
    trace.location().call(0, 10**7, "main")
    assert convert(trace, "--from", time).rows("calls", "start_time end_time") == [(5400 * 10**9, 10**13)]
