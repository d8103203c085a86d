"""The call tree, against one that is computed from libotf2's events."""

import pytest

from support import byte_writer, judge, real_traces
from support.builder import Builder
from support.call_tree import METRIC_LOCATION, CallTree
from support.compare import assert_same_files
from support.enums import Collective, Paradigm
from support.paths import snapshot
from support.profile_samples import cluster
from support.profiles import assert_agrees, profile

QUICK_TO_JUDGE = [name for name, (_, events) in real_traces.COMPLETE.items() if events < 310_000]


@pytest.mark.parametrize("name", QUICK_TO_JUDGE)
def test_real_archives(tmp_path, name):
    anchor = real_traces.anchor(name)
    assert_agrees(profile(anchor, tmp_path), CallTree(judge.read(anchor)))


@pytest.mark.parametrize("name", sorted(real_traces.COMPLETE.keys() - QUICK_TO_JUDGE))
def test_long_real_archives_have_a_visit_for_each_enter(tmp_path, name):
    anchor = real_traces.anchor(name)
    enters = judge.event_text(anchor, ["enter", "calling_context_enter"]).count(b"\n")
    found = profile(anchor, tmp_path)
    assert found.json["TotalCalls"] == sum(found.cube.values("visits").values()) == enters


@pytest.mark.parametrize("seed", range(8))
def test_random_streams(tmp_path, seed):
    trace = cluster(seed, locations=1 + seed % 5, events=200, untidiness=[0, 0.05, 0.3][seed % 3])
    assert_agrees(profile(byte_writer.write(trace, tmp_path / "trace"), tmp_path), CallTree(trace))


def test_the_output_does_not_depend_on_the_threads(fresh):
    anchor = byte_writer.write(cluster(1), fresh())
    first, *others = (profile(anchor, fresh(), "-j", threads) for threads in (1, 2, 3, 16))
    for other in others:
        assert_same_files(snapshot(other.prefix.parent), snapshot(first.prefix.parent))
        assert other.result.warnings == first.result.warnings != []


def test_a_call_never_left_ends_at_the_last_event_of_its_location(tmp_path):
    trace = Builder()
    trace.location().enter(10, "main").call(20, 30, "done").enter(40, "open").add(100, "thread_join")
    trace.location().call(0, 5000, "other")
    found = profile(trace, tmp_path)
    assert found.folded == {("main",): 20, ("main", "done"): 10, ("main", "open"): 60, ("other",): 5000}
    assert found.json["TotalCalls"] == 4
    assert len(found.result.warnings) == 1


def test_regions_with_one_name_file_and_line_are_one(tmp_path):
    trace = Builder()
    for id, file, line in [(9, "a.c", 1), (3, "a.c", 1), (5, "a.c", 2), (6, "b.c", 1)]:
        name = trace.define("string", string="f")
        region = trace.define("region", id, name=name, source_file=file, begin_line_number=line)
        trace.location().call(0, 1000 * id, region)
    found = profile(trace, tmp_path)
    assert [(node.visits, node.exclusive[2]) for node in found.dot.values()] == [
        (2, "12.000µs"),
        (1, "5.000µs"),
        (1, "6.000µs"),
    ]
    assert found.summary["distinct_functions"] == 3


def test_calling_contexts_are_calls(tmp_path):
    trace = Builder()
    outer = trace.define("calling_context", region=trace.region("outer"))
    inner = trace.define("calling_context", region=trace.region("inner"), parent=outer)
    timeline = trace.location()
    for time, kind, context in [(0, "enter", outer), (5, "enter", inner), (7, "leave", inner), (20, "leave", outer)]:
        timeline.add(time, f"calling_context_{kind}", calling_context=context)
    assert profile(trace, tmp_path).folded == {("outer",): 18, ("outer", "inner"): 2}


def test_undefined_regions_get_placeholders(tmp_path):
    trace = Builder()
    trace.location().enter(0, 17).call(1, 3, 4_000_000_000).leave(10, 17)
    found = profile(trace, tmp_path)
    assert_agrees(found, CallTree(trace))
    assert list(found.functions) == ["UnknownRegion 17", "UnknownRegion 4000000000"]


def test_a_metric_location_is_not_read(tmp_path):
    trace = Builder()
    trace.location().call(0, 10, "work")
    trace.location("power", location_type=METRIC_LOCATION).sample(1, trace.metric("watts"), 5)
    anchor = trace.write(tmp_path / "trace")
    (anchor.parent / "traces" / "1.evt").write_text("damaged")
    found = profile(anchor, tmp_path)
    assert (found.folded, found.json["ThreadCount"]) == ({("work",): 10}, 2)


def test_what_counts_as_a_message_or_a_collective(tmp_path):
    trace = Builder()
    timeline = trace.location().add(0, "mpi_send", msg_length=1).enter(1, trace.region("f", paradigm=Paradigm.USER))
    timeline.add(2, "mpi_isend", msg_length=10).add(2, "mpi_isend_complete")
    timeline.add(3, "mpi_irecv_request").add(3, "mpi_irecv", msg_length=100).add(3, "mpi_irecv_request", request_id=1)
    for operation, sent, received in [(Collective.BARRIER, 0, 0), (Collective.BCAST, 0, 8), (Collective.SCAN, 16, 32)]:
        timeline.add(4, "mpi_collective_begin")
        timeline.add(4, "mpi_collective_end", collective_op=operation, size_sent=sent, size_received=received)
    timeline.add(5, "non_blocking_collective_request").add(5, "non_blocking_collective_complete", size_sent=1000)
    timeline.add(6, "rma_put", bytes=1000).add(6, "rma_collective_end", bytes_sent=1000).leave(9, "f")
    found = profile(trace, tmp_path)
    assert found.json["Messages"] == {"MPI": {"Bytes": 1, "Count": 1}, "USER": {"Bytes": 110, "Count": 2}}
    assert found.json["CollectiveOperations"]["USER"] == {"Bytes": 56, "Count": 3}
    assert found.cube.by_path("met_p2pbytessend") == {"(all)": 1, "(all)/f": 10}
    assert found.cube.by_path("met_collopcomm_sum") == {"(all)/f": 3}


@pytest.mark.parametrize("locations", [0, 2])
def test_a_trace_without_calls(tmp_path, locations):
    trace = Builder()
    for _ in range(locations):
        trace.location()
    found = profile(byte_writer.write(trace, tmp_path / "trace"), tmp_path)
    assert not found.json.keys() & {"Functions", "Messages", "CollectiveOperations", "IOOperations"}
    assert (found.json["TotalCalls"], found.summary["functions"], found.folded, found.dot) == (0, [], {}, {})
    assert found.cube.values("visits") == {}
