"""Valid traces whose calls and operations do not nest on one location, and times that stray from the run."""

import json
import random
from collections import Counter

import pytest

from support import byte_writer
from support.builder import Builder
from support.enums import Paradigm
from support.profiles import profile
from support.program import info, run
from support.viewer import Server, write_in_pieces

GPU = 2


@pytest.fixture(params=["otf2", "tmill"])
def write(request, tmp_path):
    """Writes a trace as OTF2, or as a .tmill file, whose profile is a stored one."""

    def write(trace):
        anchor = byte_writer.write(trace, tmp_path / "trace")
        if request.param == "otf2":
            return anchor
        run("convert", anchor, "-o", tmp_path / "trace.tmill")
        return tmp_path / "trace.tmill"

    return write


def exclusive_times(path, *arguments):
    result = run("profile", path, "--folded", *arguments)
    assert not result.warnings
    times = Counter()
    for stack, time in (line.rsplit(" ", 1) for line in result.text.splitlines()):
        times[stack] += int(time)
    return times


def team(threads):
    trace = Builder()
    for name in ("!$omp barrier", "!$omp taskwait"):
        trace.region(name, paradigm=Paradigm.OPENMP, region_role=15)
    trace.define("comm", name="team", group=trace.mpi_group([]))
    return trace, [trace.location().add(0, "thread_team_begin").enter(0, "!$omp barrier") for _ in range(threads)]


def switch(thread, time, task):
    return thread.add(time, "thread_task_switch", generation_number=task)


def test_an_untied_task_moves_between_threads(write, tmp_path):
    trace, (first, second) = team(2)
    switch(switch(first, 10, 1).enter(10, "task").enter(10, "work"), 30, 0).leave(100, "!$omp barrier")
    switch(second, 40, 1).leave(70, "work").leave(70, "task").add(70, "thread_task_complete", generation_number=1)
    switch(second, 70, 0).leave(100, "!$omp barrier")
    path = write(trace)
    assert exclusive_times(path) == {"!$omp barrier": 150, "!$omp barrier;task;work": 50}
    second_alone = {"!$omp barrier": 70, "!$omp barrier;task;work": 30}
    assert exclusive_times(path, "--location", 1) == second_alone
    run("convert", path, "-o", tmp_path / "part.tmill", "--location", 1)
    assert exclusive_times(tmp_path / "part.tmill") == second_alone
    assert exclusive_times(path, "--from=50ns")["!$omp barrier;task;work"] == 20
    assert run("check", path).text == "The trace is sound: 15 events.\n"
    assert info(path, "--recount")["events"] == 15


def test_a_task_that_waits_keeps_its_children_inside_its_wait(write, convert):
    trace, (thread,) = team(1)
    switch(switch(thread, 10, 1).enter(10, "parent").enter(20, "!$omp taskwait"), 30, 2).call(30, 50, "child")
    switch(thread.add(50, "thread_task_complete", generation_number=2), 50, 1)
    thread.leave(60, "!$omp taskwait").leave(70, "parent").add(70, "thread_task_complete", generation_number=1)
    switch(thread, 70, 0).leave(80, "!$omp barrier")
    calls = [("child", 4, 20), ("!$omp taskwait", 3, 40), ("parent", 2, 60), ("!$omp barrier", 1, 80)]
    assert convert(write(trace)).rows("calls", "name depth duration") == calls


def scheduled_at_random(steps):
    """Tasks that enter, leave and move at random, and the exclusive time of each function."""
    chance, (trace, threads) = random.Random(3), team(3)
    stacks, running, expected = {0: ["!$omp barrier"]}, [0, 0, 0], Counter()
    for time in range(1, steps):
        expected.update((stacks[task] or stacks[0])[-1] for task in running)
        number = chance.randrange(3)
        thread, task = threads[number], running[number]
        if task and chance.random() < 0.4:
            stacks[task].append(chance.choice(["a", "b", "!$omp taskwait"]))
            thread.enter(time, stacks[task][-1])
            continue
        if task and chance.random() < 0.8:
            thread.leave(time, stacks[task].pop())
            if stacks[task]:
                continue
            thread.add(time, "thread_task_complete", generation_number=task)
            del stacks[task]
        running[number] = chance.choice([0, time, *(other for other in stacks if other not in running)])
        switch(thread, time, running[number])
        if running[number] not in stacks:
            stacks[time] = ["task"]
            thread.enter(time, "task")
    for thread in threads:
        switch(thread, steps - 1, 0).leave(steps - 1, "!$omp barrier")
    return trace, expected


def test_each_function_gets_the_time_that_its_task_ran(write):
    trace, expected = scheduled_at_random(20_000)
    path, found = write(trace), Counter()
    for stack, time in exclusive_times(path).items():
        found[stack.split(";")[-1]] += time
    assert found == expected
    assert run("profile", path, "--folded", "-j1").stdout == run("profile", path, "--folded", "-j3").stdout


def test_the_viewer_reads_moved_tasks_again_from_any_chunk(tmp_path, convert):
    anchor = write_in_pieces(scheduled_at_random(3000)[0], tmp_path / "trace", 100)
    expected = convert(anchor, "--location", 1).rows("calls", "depth start_time end_time name")
    with Server(anchor) as viewer:
        for start in (0, 1400, 2800):
            found = viewer.calls(1, (start, start + 100))
            shown, held = (
                {call for call in calls if start < call[1] < call[2] < start + 100} for calls in (found, expected)
            )
            assert shown == held
            assert shown


def kernels():
    trace = Builder()
    stream = trace.location("stream", location_type=GPU).enter(0, "range")
    stream.enter(30, "A").enter(50, "B").enter(55, "C").leave(60, "A").leave(90, "B").leave(95, "C")
    stream.leave(100, "range")
    return trace


def test_kernels_that_overlap_keep_their_lengths(write, convert):
    path = write(kernels())
    tables = convert(path)
    calls = [("A", 2, 30, 30), ("B", 2, 40, 40), ("C", 2, 40, 40), ("range", 1, 100, 35)]
    assert tables.rows("calls", "name depth duration exclusive") == calls
    assert not tables.result.warnings
    assert exclusive_times(path) == {"range": 35, "range;A": 30, "range;B": 40, "range;C": 40}
    cut = convert(path, "--from=58ns", "--until=92ns").rows("calls", "name duration")
    assert cut == [("A", 2), ("B", 32), ("C", 34), ("range", 34)]
    assert run("check", path).text.startswith("The trace is sound")


def test_a_timeline_draws_an_overlapped_kernel_in_pieces(write, tmp_path):
    path = write(kernels())
    for name in ("t.json", "t.vtf", "t.nvprof"):
        assert not run("convert", path, "-o", tmp_path / name).warnings
    lengths = Counter()
    for event in json.loads((tmp_path / "t.json").read_text())["traceEvents"]:
        if event["ph"] == "X":
            lengths[event["name"]] += round(event["dur"] * 1000)
    assert lengths == {"range": 100, "A": 30, "B": 40, "C": 40}


def test_io_completes_on_another_thread(write, convert, tmp_path):
    trace = Builder()
    paradigm = trace.define("io_paradigm", identification="POSIX", name="POSIX")
    disk = trace.define("io_handle", name="sda", io_paradigm=paradigm)
    main, worker = trace.location().enter(0, "main"), trace.location("kworker", "kernel").enter(0, "kworker")
    for start in (10, 40):
        main.add(start, "io_operation_begin", handle=disk, bytes_request=4096, matching_id=77)
        worker.add(start + 20, "io_operation_complete", handle=disk, bytes_result=start, matching_id=77)
    main.leave(70, "main")
    worker.leave(70, "kworker")
    path = write(trace)
    rows = convert(path).rows("io", "location operation start_time duration bytes")
    assert rows == [(0, "read", 10, 20, 10), (0, "read", 40, 20, 40)]
    (totals,) = profile(path, tmp_path).json["IOOperations"].values()
    assert (totals["Count"], totals["Bytes"], totals["TransferOperationTime"]) == (2, 50, 40)
    assert convert(path, "--until=50ns").rows("io", "start_time duration") == [(10, 20), (40, None)]


@pytest.mark.parametrize("worker_first", [False, True])
def test_a_lossy_file_keeps_io_that_completes_on_another_thread(tmp_path, convert, worker_first):
    """The shortest operations begin and end at the same rounded time."""
    trace = Builder()
    disk = trace.define("io_handle", name="sda", io_paradigm=trace.define("io_paradigm", identification="P", name="P"))
    threads = [trace.location().enter(0, "main") for _ in range(2)]
    main, worker = reversed(threads) if worker_first else threads
    for number, length in enumerate([1, 333, 2, 777, 1], 1):
        main.add(1013 * number, "io_operation_begin", handle=disk, matching_id=77)
        worker.add(1013 * number + length, "io_operation_complete", handle=disk, bytes_result=100, matching_id=77)
    for thread in threads:
        thread.leave(9000, "main")
    path = tmp_path / "lossy.tmill"
    run("convert", byte_writer.write(trace, tmp_path / "trace"), "-o", path, "--max-error", "50ns")
    durations = convert(path).column("io", "duration")
    (totals,) = profile(path, tmp_path).json["IOOperations"].values()
    assert (totals["Count"], totals["Bytes"], totals["TransferOperationTime"]) == (5, 500, sum(durations))
    assert 0 in durations


@pytest.mark.parametrize("stray", [0, 2**64 - 1000])
@pytest.mark.parametrize(("offset", "place"), [(10**14, 0), (10**14, 2), (10**14, 5), (10**9, 0), (5000, 0)])
def test_one_stray_time_is_named_and_changes_nothing_else(write, convert, stray, offset, place):
    trace = Builder(offset=offset)
    events = [(10, "enter", "a"), (20, "leave", "a"), (30, "enter", "b"), (50, "leave", "b"), (60, "thread_join", "")]
    events = [(offset + time, kind, name) for time, kind, name in events]
    events.insert(place, (stray, "thread_join", ""))
    timeline = trace.location()
    for time, kind, name in events:
        timeline.add(time, kind, **({"region": trace.region(name)} if name else {}))
    path = write(trace)
    for arguments in ((), ("--from=5ns",)):
        tables = convert(path, *arguments)
        assert tables.rows("calls", "start_time end_time") == [(10, 20), (30, 50)]
    summary = run("info", path)
    assert "0.000000050 s" in summary.text
    for (warning,) in (summary.warnings, run("profile", path).warnings):
        assert "0 or near 2^64" in warning
        assert f"location 0, record {place + 1})" in warning


def test_a_long_call_whose_start_is_stray_starts_with_the_run(convert):
    trace = Builder(offset=10**9)
    trace.location().call(0, 60 * 10**9, "main")
    tables = convert(trace)
    assert tables.rows("calls", "start_time end_time") == [(0, 59 * 10**9)]
    assert "0 or near 2^64" in tables.result.warnings[0]


def test_check_notes_a_clock_that_declares_far_more_than_the_events(tmp_path):
    trace = Builder(resolution=None)
    trace.define("clock_properties", timer_resolution=1000, trace_length=340_011_000)
    trace.location().call(340_000_000, 340_011_000, "main")
    assert "94 hours for 11 s of events" in run("check", byte_writer.write(trace, tmp_path / "trace")).text
