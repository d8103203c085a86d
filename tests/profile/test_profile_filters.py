"""The shared options that select part of a trace, in profiles."""

from collections import Counter

import pytest

from support import byte_writer, expected_profile, samples
from support.builder import Builder
from support.call_tree import CallTree
from support.profile_samples import cluster, solver
from support.profiles import assert_agrees, profile
from support.program import run


def test_excluded_calls_go_and_their_children_and_messages_move_up(tmp_path):
    trace = cluster(2, locations=3)
    tree = CallTree(trace)
    gone = [tree.names.region(id) for id in list(tree.names.regions)[:2]]
    found = profile(byte_writer.write(trace, tmp_path / "trace"), tmp_path, *(f"--exclude={name}" for name in gone))
    assert_agrees(found, CallTree(trace, gone.__contains__), unexcluded=tree)


def test_excluding_mpi_gives_its_time_to_the_caller_and_keeps_its_kind(tmp_path):
    found = profile(solver(), tmp_path, "--exclude-mpi")
    assert found.folded["main", "solve"] == 330_000_000
    assert found.summary["cpu_time_ns"]["communication"]["total"] == 290_000_000
    assert "Communication  290.00 ms" in run("profile", solver().write(tmp_path / "again"), "--exclude-mpi").text


def test_processes(tmp_path):
    trace = cluster(4, locations=5)
    found = profile(byte_writer.write(trace, tmp_path / "trace"), tmp_path, "--processes", "rank 0,rank 2")
    del trace.streams[74], trace.streams[10]
    assert_agrees(found, CallTree(trace))


def test_rank_limits_folded_stacks_and_neither_json_nor_cube(fresh):
    trace = solver()
    anchor = trace.write(fresh())
    everything, selected = profile(anchor, fresh()), profile(anchor, fresh(), "--rank", 1, "--top", 1, "--filter", 9)
    assert selected.folded == expected_profile.folded(CallTree(trace), only=1)
    for extension in ("json", "cubex"):
        assert selected.bytes(extension) == everything.bytes(extension)


def test_a_window_cuts_calls_at_its_edges(tmp_path):
    trace = Builder(offset=1000)
    timeline = trace.location().enter(1000, "main").call(1010, 1020, "before").call(1090, 1110, "first")
    timeline.call(1140, 1150, "inside").call(1190, 1210, "last").call(1250, 1260, "after").leave(1300, "main")
    found = profile(trace, tmp_path, "--from", "100ns", "--until", "200ns")
    assert found.folded == {("main",): 70, ("main", "first"): 10, ("main", "inside"): 10, ("main", "last"): 10}
    assert (found.json["TotalFunctions"], found.json["TotalCalls"]) == (4, 4)
    assert found.summary["wall_time_ns"]["one_thread_active"] == 100


def test_a_window_limits_messages_and_io(tmp_path):
    found = profile(samples.application(steps=5), tmp_path, "--from", "3us", "--until", "4999ns").json
    assert found["Messages"]["UNKNOWN"] == {"Bytes": 8 * 64, "Count": 8}
    assert found["IOOperations"]["POSIX"]["Bytes"] == 4 * 8


@pytest.mark.parametrize("untidiness", [0, 0.1])
def test_adjoining_windows_add_up_to_the_whole(fresh, untidiness):
    trace = cluster(5, locations=3, untidiness=untidiness)
    anchor, clock = byte_writer.write(trace, fresh()), ["--clock-resolution", 10**9]
    windows = [["--until", "700us"], ["--from", "700us", "--until", "2ms"], ["--from", "2ms"]]
    parts = [Counter(profile(anchor, fresh(), *clock, *window).folded) for window in windows]
    assert all(parts)
    assert sum(parts, Counter()) == profile(anchor, fresh(), *clock).folded


def test_another_clock_resolution(tmp_path):
    found = profile(solver(), tmp_path, "--clock-resolution", 10**6)
    assert (found.json["TimerResolution"], found.summary["cpu_time_ns"]["total"]) == (10**6, 1_000_000)


def test_a_rank_is_an_mpi_rank_and_a_location_is_chosen_by_its_id(tmp_path):
    trace = Builder()
    for timeline, name in zip(trace.ranks([1, 0]), ("first", "second"), strict=True):
        timeline.call(0, 10, name)
    trace.communicator("MPI_COMM_WORLD", [0, 1])
    anchor = trace.write(tmp_path / "trace")
    assert run("profile", anchor, "--folded", "--rank", 1).text == "second 10\n"
    assert run("profile", anchor, "--folded", "--location", 1).text == "first 10\n"
    assert "no rank 2" in run("profile", anchor, "--rank", 2, status=1).errors[0]
    run("convert", anchor, "-o", tmp_path / "copy.otf")
    assert run("profile", tmp_path / "copy.otf", "--folded", "--rank", 1).text == "second 10\n"


def test_threads_take_no_rank_in_otf1(tmp_path):
    trace = Builder()
    for id in range(4):
        trace.location(process=f"process {id // 2}", id=id).call(0, 10, f"f{id}")
    run("convert", trace.write(tmp_path / "trace"), "-o", tmp_path / "copy.otf")
    assert run("profile", tmp_path / "copy.otf", "--folded", "--rank", 1).text == "f2 10\n"


def test_a_trace_that_names_no_ranks_has_them_in_the_order_of_its_processes(tmp_path):
    trace = Builder()
    for id, name in ((1, "first"), (2, "second")):
        trace.location(process=name, id=id).call(0, 10, name)
    assert run("profile", trace.write(tmp_path / "trace"), "--folded", "--rank", 1).text == "second 10\n"
