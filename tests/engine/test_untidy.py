"""The rules for untidy traces, and the habits of particular producers."""

import re

from support import byte_writer, expected, judge, samples
from support.builder import Builder
from support.compare import assert_reads_like_libotf2, assert_same, assert_same_files
from support.enums import GroupType, Mapping, Paradigm
from support.paths import snapshot
from support.program import info, run


def eztrace_like():
    """Ids start at a large number for each rank, group 0 is defined twice, and the last calls overlap."""
    trace = Builder(resolution=10**9)
    ids = [0, (2**31 - 1) // 2]
    timelines = [trace.location(f"P#{rank}T#0", f"P#{rank}", id) for rank, id in enumerate(ids)]
    trace.mpi_group(ids, GroupType.COMM_LOCATIONS, id=0)
    world = trace.define("comm", name="MPI_COMM_WORLD", group=trace.mpi_group([0, 1], id=0))
    for rank, timeline in enumerate(timelines):
        working, mpi, finalize = (
            trace.define("region", timeline.id + index, name=name, paradigm=Paradigm.USER)
            for index, name in enumerate(["Working", "MPI_Send", "EZTrace finalize"])
        )
        timeline.add(0, "thread_begin").enter(10, working).enter(20, mpi)
        timeline.add(25, "mpi_send", receiver=1 - rank, communicator=world, msg_length=8).leave(30, mpi)
        timeline.enter(40, finalize).leave(50, working).add(60, "thread_end").leave(70, finalize)
        timeline.definition["number_of_events"] = 2
    return trace


def test_eztrace(tmp_path, convert):
    anchor = eztrace_like().write(tmp_path / "trace", name="eztrace_log")
    assert_reads_like_libotf2(anchor)
    tables = convert(anchor)
    calls = [("MPI_Send", 2, 20, 30), ("EZTrace finalize", 2, 40, 50), ("Working", 1, 10, 50)]
    assert tables.rows("calls", "name depth start_time end_time") == calls * 2
    assert tables.rows("messages", "location peer") == [(0, 2**30 - 1), (2**30 - 1, 0)]
    assert info(anchor)["events"] == 18


def test_apex_misnames_thousands_of_leaves_and_gets_one_warning(tmp_path, convert):
    trace = Builder()
    for timeline in (trace.location(), trace.location()):
        timeline.play("+main " + "+task -other " * 1234 + "-main")
    anchor = trace.write(tmp_path / "trace")
    tables = convert(anchor)
    assert_same(tables.rows("calls"), expected.calls(judge.read(anchor)))
    assert set(tables.rows("calls", "name depth")) == {("task", 2), ("main", 1)}
    (warning,) = tables.result.warnings
    assert re.search(r"\b2,?468\b", warning)


def test_time_that_runs_backwards_is_clamped_and_named(tmp_path, convert):
    trace = Builder()
    timeline = trace.location(id=4711).call(100, 50, "a").sample(60, trace.metric("m"), 1)
    timeline.add(300, "thread_join").call(200, 400, "b")
    tables = convert(byte_writer.write(trace, tmp_path / "trace"))
    assert tables.rows("calls", "start_time end_time duration") == [(100, 100, 0), (300, 400, 100)]
    assert tables.column("metrics", "time") == [100]
    (warning,) = tables.result.warnings
    assert "4711" in warning


def test_wrong_counts_absent_local_definitions_and_stray_files_are_harmless(fresh, convert):
    trace = samples.application()
    tidy = convert(trace)
    trace.streams[0].definition["number_of_events"] = 0
    trace.streams[1].definition["number_of_events"] = 2**62
    trace.definitions[0].fields["trace_length"] = 1
    anchor = trace.write(fresh())
    (anchor.parent / "traces" / "1.def").unlink()
    for stray in ("traces/99.evt", "traces/0.snap", "traces/notes.txt", "traces.0.thumb", "scorep.cfg"):
        (anchor.parent / stray).write_text("not a part of the trace")
    assert_same_files(snapshot(convert(anchor).folder), snapshot(tidy.folder))
    run("check", anchor)


def test_definitions_in_any_order(convert):
    trace = samples.application()
    tidy = convert(trace)
    trace.definitions.reverse()
    reversed_ = convert(trace)
    for name in ("calls", "metrics", "messages", "collectives", "transfers", "io", "locations"):
        assert_same(reversed_.rows(name), tidy.rows(name))


def test_a_location_that_declares_no_events_needs_no_file(tmp_path, convert):
    trace = Builder()
    trace.location()
    trace.location().call(1, 2, "work")
    anchor = trace.write(tmp_path / "trace")
    (anchor.parent / "traces" / "0.evt").unlink(missing_ok=True)
    tables = convert(anchor)
    assert tables.rows("calls", "location name") == [(1, "work")]
    assert tables.column("locations", "location") == [0, 1]


def test_undefined_references_get_placeholders_with_their_ids(convert):
    trace = Builder()
    trace.location(process=9).call(1, 2, 17).call(3, 4, 4_000_000_000).sample(5, 3, 42)
    tables = convert(trace)
    assert tables.rows("calls", "group name") == [
        ("UnknownGroup 9", "UnknownRegion 17"),
        ("UnknownGroup 9", "UnknownRegion 4000000000"),
    ]
    assert tables.rows("metrics", "metric_id metric_name value_int") == [(3, "UnknownMetricClass 3", 42)]
    assert tables.result.warnings


def test_empty_names_get_placeholders(convert):
    trace = Builder()
    trace.location("", "").call(1, 2, "").sample(3, trace.metric(""), 1)
    tables = convert(trace)
    assert tables.rows("calls", "group thread name") == [("UnknownGroup", "UnknownLocation", "UnknownRegion")]
    assert tables.column("metrics", "metric_name") == ["UnknownMetricMember"]


def test_definitions_that_refer_to_themselves(tmp_path, convert):
    trace = Builder()
    trace.define("system_tree_node", id=0, name="node", class_name="node", parent=0)
    trace.define("metric_instance", id=0, metric_class=0)
    trace.define("calling_context", id=0, region=trace.region("work"), parent=0)
    trace.define("io_handle", id=0, name="fd", parent=0)
    timeline = trace.location(process=trace.process("loop", system_tree_parent=0, creating_location_group=0))
    timeline.add(1, "calling_context_enter").sample(2, 0, 5).add(3, "io_destroy_handle")
    anchor = trace.write(tmp_path / "trace")
    assert convert(anchor).rows("calls", "group name") == [("loop", "work")]
    assert len(run("print", anchor).text.splitlines()) == 3


def test_undefined_references_are_reported_by_commands_that_read_twice(tmp_path):
    trace = Builder()
    trace.location().add(1, "calling_context_enter", calling_context=7, unwind_distance=1)
    anchor = trace.write(tmp_path / "trace")
    for command in (["analyze"], ["analyze", "--cube", "-o", tmp_path / "out"]):
        assert any("undefined references" in line for line in run(*command, anchor).warnings)


def test_local_definitions_that_only_one_location_lacks_are_warned_about(tmp_path):
    trace = Builder()
    for name in "abc":
        trace.location(name).call(1, 2, "main").mappings[Mapping.REGION] = [0, 0]
    anchor = trace.write(tmp_path / "trace")
    (anchor.parent / "traces" / "1.def").unlink()
    for command in ("profile", "analyze"):
        (warning,) = run(command, anchor).warnings
        assert warning.endswith("may be wrong: 1 (first: 1.def)")
