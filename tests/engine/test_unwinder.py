"""Calling contexts and samples are nested calls in every result."""

import random
from collections import Counter

import pytest

from support import judge
from support.builder import Builder
from support.parallel_runs import analyze
from support.profiles import profile
from support.program import run
from support.viewer import Server, write_in_pieces


class Sampled:
    """One thread whose stacks are written as "main solve kernel". Its timer has a period in ticks."""

    def __init__(self, period=10):
        self.trace = Builder()
        self.thread = self.trace.location()
        self.timer = self.trace.define("interrupt_generator", name="timer", base=1, exponent=-9, period=period)
        self.contexts, self.previous = {}, ()

    def context(self, path):
        if path not in self.contexts:
            parent = {"parent": self.context(path[:-1])} if path[:-1] else {}
            self.contexts[path] = self.trace.define("calling_context", region=self.trace.region(path[-1]), **parent)
        return self.contexts[path]

    def add(self, time, kind, stack, distance=None, **fields):
        path = tuple(stack.split())
        shared = max(n for n in range(len(path) + 1) if path[:n] == self.previous[:n])
        distance = len(path) - shared + 1 if distance is None else distance
        self.thread.add(time, kind, calling_context=self.context(path), unwind_distance=distance, **fields)
        self.previous = path
        return self

    def sample(self, time, stack, distance=None):
        return self.add(time, "calling_context_sample", stack, distance, interrupt_generator=self.timer)

    def enter(self, time, stack, distance=None):
        return self.add(time, "calling_context_enter", stack, distance)

    def leave(self, time, stack):
        self.thread.add(time, "calling_context_leave", calling_context=self.context(tuple(stack.split())))
        self.previous = tuple(stack.split())[:-1]
        return self

    def call(self, start, end, stack, distance=None):
        return self.enter(start, stack, distance).leave(end, stack)


def times(trace, folder, *arguments):
    found = profile(trace, folder, *arguments, forms=["--folded"])
    assert not found.result.warnings
    return {" ".join(path): time for path, time in found.folded.items()}


def calls(convert, sampled):
    return sorted(convert(sampled.trace).rows("calls", "start_time depth name end_time"))


def mostly_computing():
    sampled = Sampled()
    for time in range(0, 900, 10):
        sampled.sample(time, "main solve kernel")
    return sampled.call(900, 1000, "main solve MPI_Barrier").trace


def test_samples_are_call_paths(tmp_path):
    assert times(mostly_computing(), tmp_path) == {"main solve kernel": 900, "main solve MPI_Barrier": 100}


def test_a_window_cuts_sampled_calls(tmp_path):
    found = times(mostly_computing(), tmp_path, "--from", "455ns", "--until", "950ns")
    assert found == {"main solve kernel": 445, "main solve MPI_Barrier": 50}


def test_a_gap_goes_to_its_samples_or_to_the_shared_caller(tmp_path):
    sampled = Sampled().call(0, 10, "main a MPI_Send").sample(17, "main f").sample(27, "main g")
    sampled.call(30, 40, "main a MPI_Send").call(100, 110, "main b MPI_Recv")
    expected = {"main a MPI_Send": 20, "main f": 17, "main g": 3, "main": 60, "main b MPI_Recv": 10}
    assert times(sampled.trace, tmp_path) == expected


def test_samples_leave_recorded_calls_alone(tmp_path):
    sampled = Sampled().enter(0, "main MPI_Wait").sample(5, "main MPI_Wait poll").sample(15, "main other")
    sampled.leave(20, "main MPI_Wait").enter(20, "main step").sample(25, "main step f").leave(30, "main step")
    assert times(sampled.trace, tmp_path) == {"main MPI_Wait": 20, "main step f": 10}


def test_the_unwind_distance_says_which_frames_are_new(convert):
    sampled = Sampled().sample(0, "main f g").sample(10, "main f g", 0).sample(20, "main f g", 1)
    sampled.sample(30, "main f g", 2).sample(40, "main f g", 3).sample(50, "main f", 1).call(60, 70, "main f h", 4)
    assert calls(convert, sampled) == [
        (0, 1, "main", 60),
        (0, 2, "f", 40),
        (0, 3, "g", 30),
        (30, 3, "g", 40),
        (40, 2, "f", 60),
        (40, 3, "g", 50),
        (60, 1, "main", 70),
        (60, 2, "f", 70),
        (60, 3, "h", 70),
    ]


def test_a_long_silence_belongs_to_the_shared_caller(tmp_path):
    sampled = Sampled().sample(0, "main f").sample(1000, "main g").call(1010, 1020, "main MPI_Barrier")
    assert times(sampled.trace, tmp_path) == {"main f": 10, "main": 990, "main g": 10, "main MPI_Barrier": 10}


def test_a_long_silence_is_a_call_where_the_trace_has_a_region_for_it(tmp_path):
    sampled = Sampled().sample(0, "main f").sample(1000, "main g").call(2000, 3000, "main MPI_Barrier")
    sampled.call(3000, 4000, "main instrumented").trace.region("(no samples)")
    assert times(sampled.trace, tmp_path) == {
        "main f": 10,
        "main g": 10,
        "main (no samples)": 1980,
        "main MPI_Barrier": 1000,
        "main instrumented": 1000,
    }


def test_gaps_shorter_than_the_period_go_to_what_was_sampled_in_their_like(tmp_path):
    sampled = Sampled()
    for start in range(0, 300, 3):
        sampled.call(start, start + 1, "main MPI_Send")
        if start % 15 == 0:
            sampled.sample(start + 2, "main pack")
    assert times(sampled.trace, tmp_path) == {"main MPI_Send": 100, "main pack": 198}


def test_a_gap_that_its_sample_has_lengthened_still_stands_for_its_like(tmp_path):
    sampled, time = Sampled(period=4_000_000), 0
    for step in range(1000):
        sampled.call(time, time + 1000, "main MPI_Send")
        if step % 300 == 0:
            sampled.sample(time + 5000, "main pair")
        time += 41_000 if step % 300 == 0 else 11_000
    assert times(sampled.trace, tmp_path) == {"main MPI_Send": 1_000_000, "main pair": 995 * 10_000 + 4 * 40_000}


def test_steps_are_counted_by_recorded_calls_and_not_by_samples(tmp_path):
    sampled = Sampled()
    for step in range(60):
        sampled.sample(30 * step + 10, "main rebuild" if step % 3 == 0 else "main pair")
        sampled.call(30 * step + 25, 30 * step + 30, "main exchange MPI_Allreduce")
    steps = analyze(sampled.trace.write(tmp_path))["iterations"]
    assert (steps["count"], steps["function"]) == (60, "exchange")


def test_steps_are_found_in_samples_where_no_call_is_recorded(tmp_path):
    sampled = Sampled()
    for tick in range(200):
        sampled.sample(10 * tick, "main assemble" if tick % 10 < 6 else "main solve")
    steps = analyze(sampled.trace.write(tmp_path))["iterations"]
    assert (steps["count"], steps["function"]) == (20, "assemble")


def test_a_worker_is_idle_between_teams(tmp_path):
    sampled = Sampled()
    for start in (0, 100):
        sampled.thread.add(start, "thread_team_begin")
        sampled.call(start, start + 20, "worker parallel").thread.add(start + 20, "thread_team_end")
        sampled.sample(start + 30, "worker spin")
    assert times(sampled.trace, tmp_path) == {"worker parallel": 40}


def test_a_context_that_is_its_own_ancestor(tmp_path):
    trace = Builder()
    context = trace.define("calling_context", id=0, region=trace.region("f"), parent=0)
    trace.location().add(0, "calling_context_sample", calling_context=context).call(10, 20, "g")
    assert times(trace, tmp_path) == {"f": 10, "g": 10}


def random_run(steps):
    rng, sampled, time, recorded = random.Random(7), Sampled(), 0, Counter()
    for _ in range(steps):
        time += rng.choice([1, 2, 9, 30, 400])
        stack = " ".join(["main", *rng.choices("ab", k=rng.randrange(3))])
        if (kind := rng.randrange(3)) == 0:
            sampled.sample(time, stack + " kernel")
        elif kind == 1:
            sampled.thread.add(time, "measurement_on_off")
        else:
            sampled.call(time, time := time + 5, stack + " MPI_Send")
            recorded[stack + " MPI_Send"] += 5
    return sampled.trace, recorded


@pytest.mark.parametrize("form", ["tmill", "otf2"])
def test_copies_keep_the_records_and_give_the_same_calls(tmp_path, form):
    trace, recorded = random_run(6000)
    anchor, copy = trace.write(tmp_path / "trace"), tmp_path / ("copy.tmill" if form == "tmill" else "copy/traces.otf2")
    run("convert", anchor, "--to", form, "-o", copy)
    assert run("print", copy).stdout == run("print", anchor).stdout
    assert "enter" not in {record.kind for _, record in judge.read(anchor).streams[0].events}
    whole = times(anchor, tmp_path / "whole")
    assert {path: time for path, time in whole.items() if "MPI" in path} == recorded
    assert times(copy, tmp_path / "stored") == whole
    halves = [times(copy, tmp_path / side, f"--{side}", "300us") for side in ("from", "until")]
    assert Counter(halves[0]) + Counter(halves[1]) == whole


def test_the_viewer_reads_sections_again_to_the_same_calls(tmp_path, convert):
    anchor = write_in_pieces(random_run(400)[0], tmp_path, 200)
    expected = convert(anchor).rows("calls", "depth start_time end_time name")
    with Server(anchor) as server:
        assert {call for call in server.calls(0) if call[1] < call[2]} == {c for c in expected if c[1] < c[2]}
