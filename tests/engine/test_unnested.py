"""Valid traces whose calls and operations do not nest on one location, and times that stray from the run."""

import json
import random
from collections import Counter, defaultdict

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
    assert not [warning for warning in result.warnings if not warning.startswith("the trace is a filtered copy")]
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


def calls_and_lengths(path, *arguments):
    functions = json.loads(run("profile", path, "--json", *arguments).stdout)["Summary"]["functions"]
    return {
        row["name"]: (row["calls"], row["min_ns"], row["max_ns"]) for row in functions if "barrier" not in row["name"]
    }


def suspended_at_random(steps):
    """Tasks that never wait in the runtime, and for each of their calls its name and the (thread, tick) that it ran."""
    chance, (trace, threads) = random.Random(5), team(3)
    stacks, running, calls = {0: []}, [0, 0, 0], []
    for time in range(1, steps + 1):
        for number, task in enumerate(running):
            for _, ticks in stacks[task]:
                ticks.append((number, time - 1))
        if time == steps:
            break
        number = chance.randrange(3)
        thread, task, draw = threads[number], running[number], chance.random()
        if task and draw < 0.7 and (draw > 0.3 or len(stacks[task]) > 4):
            thread.leave(time, stacks[task].pop()[0])
            if stacks[task]:
                continue
            thread.add(time, "thread_task_complete", generation_number=task)
            del stacks[task]
        if not task or task not in stacks or draw >= 0.7:
            task = running[number] = chance.choice([0, time, *(other for other in stacks if other not in running)])
            switch(thread, time, task)
            if task in stacks:
                continue
        calls.append((chance.choice("ab") if task in stacks else "task", []))
        stacks.setdefault(task, []).append(calls[-1])
        thread.enter(time, calls[-1][0])
    for thread in threads:
        switch(thread, steps, 0).leave(steps, "!$omp barrier")
    return trace, calls


def summed_up(calls, is_chosen=lambda name, thread, tick: True):
    lengths = defaultdict(list)
    for name, ticks in calls:
        if length := sum(is_chosen(name, *place) for place in ticks):
            lengths[name].append(length)
    return {name: (len(some), min(some), max(some)) for name, some in lengths.items()}


def test_a_call_that_is_resumed_counts_once(write, tmp_path):
    trace, calls = suspended_at_random(15_000)
    path = write(trace)
    assert calls_and_lengths(path) == summed_up(calls)
    assert calls_and_lengths(path, "--location=0", "--location=2") == summed_up(
        calls, lambda _, thread, __: thread != 1
    )
    without_a = summed_up(calls, lambda name, *_: name != "a")
    assert calls_and_lengths(path, "--exclude=a") == without_a
    for copy in (tmp_path / "copy.tmill", tmp_path / "copy" / "traces.otf2"):
        run("convert", path, "-o", copy, "--exclude=a")
        assert calls_and_lengths(copy) == without_a
    with Server(path) as viewer:
        shown = {viewer.names[row["function"]]: row["calls"] for row in viewer.get("profile")["functions"]}
        assert viewer.info["calls"] == len(calls) + 3
    assert shown == Counter(name for name, _ in calls) | {"!$omp barrier": 3}


def test_the_pieces_of_a_call_share_an_attribute(tmp_path, convert):
    trace, calls = suspended_at_random(6000)
    tables = convert(byte_writer.write(trace, tmp_path / "trace"), "--with-ids")
    assert set(tables.column("attributes", "name")) == {"task_call"}
    shared, lengths = dict(tables.rows("attributes", "call_id value_int")), Counter()
    for id, name, duration in tables.rows("calls", "call_id name duration"):
        if "barrier" not in name:
            lengths[name, shared.get(id, -1 - id)] += duration
    assert sorted((name, length) for (name, _), length in lengths.items()) == sorted((n, len(t)) for n, t in calls)


def test_a_window_joins_the_pieces_that_lie_in_it(write):
    trace, (first, second) = team(2)
    switch(switch(first, 10, 1).enter(10, "task"), 30, 0)
    switch(switch(second, 40, 1), 60, 0).leave(200, "!$omp barrier")
    switch(first, 70, 1).leave(100, "task").add(100, "thread_task_complete", generation_number=1)
    switch(first, 100, 0).leave(200, "!$omp barrier")
    path = write(trace)
    windows = {"--from=0ns": 70, "--from=50ns": 40, "--until=45ns": 25, "--from=25ns --until=80ns": 35}
    for window, length in windows.items():
        assert calls_and_lengths(path, *window.split()) == {"task": (1, length, length)}
    with Server(path) as viewer:
        for window in [(0, 200), (30, 200), (50, 65)]:
            rows = viewer.get("profile", window)["functions"]
            assert [row["calls"] for row in rows if viewer.names[row["function"]] == "task"] == [1]


def test_tasks_that_move_while_they_wait_count_once_too(write, tmp_path):
    trace, _ = scheduled_at_random(3000)
    names = {trace.region(name): name for name in ("task", "a", "b", "!$omp taskwait")}
    events = [record for stream in trace.streams.values() for _, record in stream.events]
    entered = Counter(names.get(fields["region"]) for kind, fields, _ in events if kind == "enter")
    del entered[None]
    path, copy = write(trace), tmp_path / "copy.tmill"
    run("convert", path, "-o", copy, "--from=0ns")
    for source in (path, copy):
        assert {name: found[0] for name, found in calls_and_lengths(source).items()} == entered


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


def test_a_stray_0_in_a_trace_that_declares_no_start(tmp_path):
    epoch, trace = 1_700_000_000 * 10**6, Builder(resolution=10**6)
    trace.location().add(0, "thread_join").call(epoch, epoch + 30, "a")
    events = [{"ph": "i", "tid": 1, "ts": 0}, {"ph": "X", "tid": 2, "ts": epoch, "dur": 30}]
    (tmp_path / "t.json").write_text(json.dumps([event | {"name": "a", "pid": 1} for event in events]))
    for path in (byte_writer.write(trace, tmp_path / "trace"), tmp_path / "t.json"):
        summary = info(path)
        assert summary["duration_ns"] == 30_000
        assert "0 or near 2^64" in summary["warnings"][0]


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
