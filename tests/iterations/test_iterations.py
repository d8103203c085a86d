"""The main loop is found, or said to be absent; slow steps are explained; and steps can be selected and listed."""

import csv
import json
import random
import sqlite3
import statistics
from contextlib import closing

import pyarrow.parquet as pq
import pytest

from support import chrome_traces, gpu_runs, needs, real_traces
from support.builder import Builder
from support.otf2_library import built
from support.parallel_runs import analyze
from support.paths import REPOSITORY
from support.program import run


def play(timeline, time, calls):
    """Each call is a name, and a duration or a list of calls. A name of None is time without a call."""
    for name, inside in calls:
        if name:
            timeline.enter(time, name)
        time = play(timeline, time + 1, inside) + 1 if isinstance(inside, list) else time + inside
        if name:
            timeline.leave(time, name)
    return time


def program(folder, *ranks):
    trace = Builder()
    for timeline, calls in zip(trace.ranks(list(range(len(ranks)))), ranks, strict=True):
        play(timeline, 0, [("main", [("set_up", 500), *calls, ("report", 300)])])
    return trace.write(folder)


def loop(step, count=40):
    return [call for number in range(count) for call in step(number)]


def steps_of(trace, *flags):
    return analyze(trace, *flags)["iterations"]


def draw(number, least, most):
    return random.Random(number).randint(least, most)


SOLVER = [("multiply", 100), ("dot", 20)]
SHAPES = {
    "a function around each": (lambda n: [("step", [("a", 100), ("b", 50)] * 6)], "step"),
    "no function around them": (lambda n: [("a", 1000), ("b", 500), ("MPI_Allreduce", 10)], "a"),
    "only MPI calls": (lambda n: [*[("MPI_Isend", 5)] * 6, ("MPI_Waitall", 20), (None, 1000)], "MPI_Isend"),
    "a checkpoint in every tenth": (lambda n: [("a", 1000), *[("save", 700)] * (n % 10 == 9)], "a"),
    "extras in some": (lambda n: [("a", 900), ("b", 90), *[("mesh", 99)] * (0 < n < 39 and draw(n, 0, 2) == 0)], "a"),
    "a call that a few skip": (lambda n: [("a", 900), ("b", 90), *[("send", 9)] * (n % 10 != 5)], "a"),
    "three stages in each": (lambda n: [("limit", 10), *[("stage", 300)] * 3], "limit"),
    "an inner loop that varies": (lambda n: [("build", 300), *SOLVER * draw(n, 8, 12), ("move", 50)], "build"),
    "times that vary": (lambda n: [("a", draw(n, 200, 2000)), ("b", draw(-n - 1, 100, 900))], "a"),
    "times that grow": (lambda n: [("step", 1000 + 100 * n)], "step"),
    "a few very slow ones": (lambda n: [("a", 100_000 if n in (5, 17, 30) else 1000), ("b", 10)], "a"),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_loop_is_found(tmp_path, shape):
    step, function = SHAPES[shape]
    found = steps_of(program(tmp_path, loop(step)))
    assert (found["count"], found["function"], found["caller"], found["inferred"]) == (40, function, "main", True)
    assert found["start_ns"] == 501


@pytest.mark.parametrize("runs", [1, 2])
def test_the_loop_inside_a_long_command_is_found(tmp_path, runs):
    short = [("command", [("parse", time)]) for time in (30, 45, 28, 50, 40)]
    long = [("command", [("integrate", loop(lambda n: [("force", 900), ("move", 100)], 100))])]
    found = steps_of(program(tmp_path, short + long * runs))
    assert (found["count"], found["function"], found["caller"]) == (100 * runs, "force", "integrate")


def test_the_inner_loop_of_one_very_slow_step_is_not_the_main_loop(tmp_path):
    found = steps_of(program(tmp_path, loop(lambda n: [("step", SOLVER * (2000 if n == 7 else 5))])))
    assert (found["count"], found["function"], found["outliers"][0]["step"]) == (40, "step", 7)


NO_LOOPS = {
    "a straight line": [(f"phase {n}", 1000) for n in range(30)],
    "a short loop in a long run": [*[("read", 100)] * 50, ("solve", 100_000)],
    "a helper at both ends": [*[("log", 10)] * 20, ("solve", 100_000), *[("log", 10)] * 20],
    "bursts of messages": loop(lambda n: [*[("MPI_Send", 10)] * 9, (None, 3000 * (n + 1))], 3),
    "odd jobs": loop(lambda n: [("job", 10 ** draw(n, 1, 5))]),
    "commands, of which one does all the work": [("command", time) for time in (30, 33, 31, 35, 100_000)],
    "spinning": [("MPI_Test", 100)] * 200,
}


@pytest.mark.parametrize("shape", NO_LOOPS)
def test_no_loop_is_made_up(tmp_path, shape):
    trace = program(tmp_path, NO_LOOPS[shape])
    found = steps_of(trace)
    assert (found["count"], found["median_ns"], found["outliers"]) == (0, None, [])
    assert "No main loop was found" in run("analyze", trace).text
    assert "no main loop was found" in run("profile", trace, "--steps", 0, status=1).stderr


def planted(folder):
    """In step 23, rank 2 takes 5 us longer in `solve`, and the others wait for it."""

    def step(rank, number):
        delay = 5000 * (number == 23)
        solving, waiting = (delay, 0) if rank == 2 else (0, delay)
        return [("step", [("fill", 400), ("solve", 600 + solving), ("MPI_Allreduce", 50 + waiting)])]

    return program(folder, *[[call for n in range(40) for call in step(rank, n)] for rank in range(4)])


def test_a_slow_step_is_named_with_its_function_and_rank(tmp_path):
    trace = planted(tmp_path)
    found = steps_of(trace)
    assert found == steps_of(trace, "-j", 1)
    assert (found["median_ns"], found["outlier_count"], found["outlier_excess_ns"]) == (1052, 1, 5000)
    (outlier,) = found["outliers"]
    assert (outlier["step"], outlier["duration_ns"], outlier["function"]) == (23, 6052, "solve")
    assert [
        (each["function"], each["rank"], each["extra_ns"], each["usual_ns"], each["waiting"])
        for each in outlier["differences"]
    ] == [("solve", 2, 5000, 600, False), ("MPI_Allreduce", 0, 5000, 50, True)]
    assert "Step 23, 6.05 us: solve on rank 2 took 5.60 us, usually 600 ns." in run("analyze", trace).text


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        ([("flush", 3000)], "flush on main took 3.00 us, and is not in a usual step"),
        ([("b", [("c", 100)] * 30)], "c on main took 3.20 us in 32 calls, usually 200 ns in 2"),
    ],
)
def test_what_differs_is_said(tmp_path, extra, words):
    calls = loop(lambda n: [("step", [("a", 1000), ("b", [("c", 100)] * 2), *extra * (n == 7)])])
    assert words in run("analyze", program(tmp_path, calls)).text


def test_a_trend_is_said(tmp_path):
    text = run("analyze", program(tmp_path, loop(SHAPES["times that grow"][0]))).text
    assert "They get slower, from 1.45 us in the first quarter to 4.45 us in the last." in text


def test_the_last_step_ends_with_the_loop(tmp_path):
    calls = [*loop(lambda n: [("a", 900), ("MPI_Barrier", 100)]), ("write", 5000), ("MPI_Barrier", 100)]
    found = steps_of(program(tmp_path, calls))
    assert (found["count"], found["min_ns"], found["max_ns"]) == (40, 1000, 1000)


def test_a_flag_names_the_function(tmp_path):
    trace = program(tmp_path, loop(SHAPES["three stages in each"][0]))
    found = steps_of(trace, "--step-function", "sta*")
    assert (found["count"], found["function"], found["inferred"]) == (120, "sta*", False)
    assert 'no call of the step function "x"' in run("analyze", trace, "--step-function", "x", status=1).stderr


def test_pytorch_marks_its_steps(tmp_path):
    found = steps_of(chrome_traces.write(tmp_path / "rank.json", chrome_traces.pytorch_rank(0, 1)))
    assert (found["count"], found["function"], found["inferred"]) == (3, "ProfilerStep#*", False)


def test_the_statistics_and_the_table_of_many_steps(tmp_path):
    generator = random.Random(1)
    durations = [generator.randint(9000, 11_000) * (3 if n % 8 == 5 else 1) for n in range(9000)]
    trace = program(tmp_path / "trace", [("step", duration) for duration in durations])
    found = steps_of(trace, "--step-function", "step")
    median = int(statistics.median(durations))
    deviation = int(statistics.median(abs(duration - median) for duration in durations))
    assert (found["median_ns"], found["deviation_ns"], found["outlier_count"]) == (median, deviation, 1125)
    assert [each["duration_ns"] for each in found["outliers"]] == sorted(durations, reverse=True)[:1000]
    run("convert", trace, "--with-iterations", "--step-function", "step", "-o", tmp_path / "out.sqlite")
    with closing(sqlite3.connect(tmp_path / "out.sqlite")) as database:
        rows = list(database.execute("SELECT step, duration, calls, outlier FROM iterations"))
    assert rows == [(n, duration, 1, n % 8 == 5) for n, duration in enumerate(durations)]


def test_the_table_follows_the_selection(tmp_path):
    trace = planted(tmp_path / "trace")
    for form in "parquet", "csv":
        run("convert", trace, "--to", form, "--with-iterations", "--steps", "20-25", "-o", tmp_path / form)
    table = pq.read_table(tmp_path / "parquet/iterations").to_pydict()
    assert (table["step"], table["outlier"], table["calls"]) == ([*range(20, 26)], [0, 0, 0, 1, 0, 0], [4] * 6)
    (part,) = (tmp_path / "csv/iterations").iterdir()
    assert [int(row["step"]) for row in csv.DictReader(part.read_text().splitlines())] == table["step"]
    assert pq.read_table(tmp_path / "parquet/calls").num_rows >= 4 * (1 + 6 * 4)


@pytest.mark.parametrize(("steps", "first", "count"), [("7", 7, 1), ("0-9", 0, 10), ("35-", 35, 5)])
def test_steps_are_selected(tmp_path, steps, first, count):
    trace = planted(tmp_path)
    found = steps_of(trace, "--steps", steps)
    assert (found["first_step"], found["count"]) == (first, count)
    assert run("print", trace, "--steps", steps, "--location", 0).text.count('"solve"') == 2 * count
    assert f"step{'s' * (count > 1)} {first}" in run("profile", trace, "--steps", steps).text.splitlines()[0]


def test_each_trace_of_a_diff_has_its_own_steps(tmp_path):
    before = program(tmp_path / "before", loop(lambda n: [("a", 1000), ("b", 10)]))
    after = program(tmp_path / "after", loop(lambda n: [("a", 3000), ("b", 10)]))
    notes = run("diff", before, after, "--steps", "10-11").text
    assert "from 10601 ns; until 12620 ns" in notes and "from 30601 ns; until 36620 ns" in notes


@pytest.mark.parametrize("flags", [["x"], [""], ["5-3"], ["-3"], ["1-2-3"], ["1", "--from", "1s"]])
def test_a_wrong_range_is_wrong_usage(tmp_path, flags):
    assert "steps" in run("profile", tmp_path, "--steps", *flags, status=2).stderr


def test_a_step_past_the_end(tmp_path):
    assert "no step 40; the steps are 0 to 39" in run("info", planted(tmp_path), "--steps", "3-40", status=1).stderr


def test_the_benchmark_trace(tmp_path):
    run(tmp_path / "trace", 3, 120, program=built("bench/make-trace.c", "-lotf2"))
    found = json.loads(run("analyze", tmp_path / "trace/traces.otf2", "--json").stdout)["iterations"]
    assert (found["count"], found["function"]) == (120, "time_step")


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("partdiff-4x4", 1000),
        ("jacobi-cuda-gpu005", 1000),
        ("cloverleaf-openacc", 25),
        ("gauss-seidel-isend", 20),
        ("eztrace-nbody", 161),
        ("stencil4d-64", 0),
        ("mpi-tags-casita", 0),
        ("sstmacro-nonblocking", 0),
        ("apex-als-4proc", 0),
    ],
)
def test_real_runs(name, count):
    assert steps_of(real_traces.anchor(name))["count"] == count


def test_kernels_show_the_loop_of_a_host_that_has_only_the_runtimes_calls():
    """CloverLeaf computes the viscosity once in each of its ten steps, and sums its fields after the last."""
    trace = gpu_runs.public("pipit-cloverleaf")
    found = steps_of(trace)
    assert found["count"] == 10 and "viscosity_kernel" in found["function"]
    assert [(slow["step"], "field_summary" in slow["function"]) for slow in found["outliers"]] == [(9, True)]
    assert "each starts with par_ranged2d_kernel<viscosity_kernel" in run("analyze", trace).text


def test_selected_steps_follow_corrected_clocks():
    report = analyze(real_traces.anchor("eztrace-nbody"), "--steps", "5-9")
    found = report["iterations"]
    assert any(thread["clock_shift_ns"] for thread in report["threads"])
    assert (found["first_step"], found["count"]) == (5, 5)


def test_the_manual_shows_real_output():
    text = run("analyze", needs.shared("traces", "otf1", "wrf-4p-4t.tar.xz")).text
    assert text[text.index("Steps (") :].split("\n\n")[0] in (REPOSITORY / "docs/iterations.md").read_text()
