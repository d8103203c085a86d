"""The analysis of random parallel programs agrees with a naive implementation."""

from collections import Counter, defaultdict
from typing import NamedTuple

import pytest

from support import byte_writer
from support.expected_delays import ExpectedDelays
from support.expected_waits import Expected
from support.fault_injection import Scene, spread
from support.parallel_runs import RandomRun, analyze, waits_of
from support.program import run

SEEDS = range(40)


class Case(NamedTuple):
    anchor: object
    expected: Expected
    report: dict


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    traces = [RandomRun(seed) for seed in SEEDS]
    anchors = [trace.save(tmp_path_factory.mktemp("run")) for trace in traces]
    return [Case(anchor, Expected(trace), analyze(anchor)) for trace, anchor in zip(traces, anchors, strict=True)]


@pytest.fixture(scope="module")
def plain_runs(tmp_path_factory):
    """A receive that ends before its send can close a circle of waits, in which no interval is defined."""
    runs = [(trace := RandomRun(seed, plain=True, teams=seed >= 30), ExpectedDelays(trace)) for seed in range(45)]
    runs = [(t, naive) for t, naive in runs if all(w.due == w.end for w in naive.waits if w.state == "late_sender")]
    assert Counter(trace.has_teams for trace, _ in runs) >= Counter({False: 15, True: 6})
    states = {wait.state for _, naive in runs for wait in naive.waits}
    assert states >= {"omp_barrier", "omp_implicit_barrier", "lock_contention", "idle_threads"}
    return [(trace.save(tmp_path_factory.mktemp("plain")), naive.delay_costs()) for trace, naive in runs]


def test_the_programs_have_every_state_and_flaw(cases):
    assert {state for case in cases for state, *_ in waits_of(case.report)} == {
        *("late_sender", "late_receiver", "wait_barrier", "wait_finalize", "wait_nxn", "late_broadcast"),
        *("early_reduce", "early_scan", "omp_barrier", "omp_implicit_barrier", "lock_contention"),
    }
    for count in ("unmatched_sends", "unmatched_receives", "clock_violations", "cancelled_requests"):
        assert any(case.report["matching"][count] for case in cases)


def test_matching(cases):
    for anchor, expected, report in cases:
        counts = {"matched_messages": len(expected.messages), "incomplete_collectives": 0, **expected.gaps}
        assert {key: report["matching"][key] for key in counts} == counts, anchor


def test_waits(cases):
    for anchor, expected, report in cases:
        assert waits_of(report) == expected.totals(), anchor
        for state, found in report["waits"].items():
            if state == "idle_threads":
                continue
            lengths = [wait.end - wait.start for wait in expected.waits if wait.state == state]
            assert (found["total_ns"], found["count"]) == (sum(lengths), len(lengths))


def test_who_was_late(cases):
    for anchor, expected, report in cases:
        partners = defaultdict(Counter)
        for wait in expected.waits:
            late = wait.late.location, wait.late.path
            partners[wait.state, wait.call.location, wait.call.path][late] += wait.end - wait.start
        for state, found in report["waits"].items():
            if state == "idle_threads":
                continue
            for place in found["places"]:
                named = {(late["location"], tuple(late["call_path"])): late["total_ns"] for late in place["late"]}
                assert named == partners[state, place["location"], tuple(place["call_path"])], anchor


def test_no_wait_exceeds_its_calls(cases):
    for _, expected, report in cases:
        left = Counter()
        for call in expected.calls:
            left[call.location, "/".join(call.path)] += call.leave - call.enter
        for (_, *place), time in waits_of(report).items():
            left[tuple(place)] -= time
        assert min(left.values()) >= 0


def test_the_critical_path(cases):
    """Between two operations only the sum of each call path is kept, so a path that joins there is approximate."""
    exact = Counter()
    for anchor, expected, report in cases:
        by_path, by_location = Counter(), Counter()
        places, between = expected.critical_path()
        for (location, path), time in places.items():
            by_path[path] += time
            by_location[location] += time
        rows = {tuple(row["call_path"]): row for row in report["critical_path"]["call_paths"]}
        found = Counter({path: row["total_ns"] for path, row in rows.items()})
        assert (found - by_path).total() == (by_path - found).total() <= between, anchor
        exact[bool(expected.forks)] += not between
        assert +Counter({row["location"]: row["critical_ns"] for row in report["threads"]}) == by_location
        assert report["critical_path"]["total_ns"] == report["duration_ns"] == by_path.total()
        imbalances = {path: row["imbalance_ns"] for path, row in rows.items()}
        assert imbalances == pytest.approx(expected.imbalances(found), abs=0.51), anchor
    assert min(exact[False], exact[True]) >= 3, exact


@pytest.mark.parametrize("env", [{}, {"TRACEMILL_MATCH_MEMORY": "0"}], ids=["memory", "scratch"])
def test_delay_costs(plain_runs, env):
    for anchor, expected in plain_runs:
        found = Counter()
        for cost in analyze(anchor, env=env)["delay_costs"]:
            for term in ("short_term_ns", "long_term_ns"):
                found[term, cost["state"], cost["location"], tuple(cost["call_path"])] += cost[term]
        wrong = {key: (found[key], expected[key]) for key in found | expected if abs(found[key] - expected[key]) > 1}
        assert wrong == {}, anchor


def test_volumes_and_durations(cases):
    for _, expected, report in cases:
        cells = Counter()
        for end in expected.sends + expected.unmatched:
            sender, receiver = (expected.world.index(process) for process in end.channel[1:3])
            cells.update({(sender, receiver, "messages"): 1, (sender, receiver, "bytes"): end.size})
        matrix = report["communication_matrix"]
        keys = "messages", "bytes"
        assert {
            (cell["sender_rank"], cell["receiver_rank"], key): cell[key] for cell in matrix for key in keys
        } == cells
        durations = Counter((call.path[-1], (call.leave - call.enter).bit_length()) for call in expected.calls)
        assert durations == {
            (row["function"], bucket["max"].bit_length()): bucket["count"]
            for row in report["functions"]
            for bucket in row["durations_ns"]
        }


def test_a_window_cuts_waits_and_time(cases):
    for anchor, expected, whole in cases[:15]:
        start, end = (whole["start_ns"] + whole["duration_ns"] * part // 7 for part in (2, 5))
        report = analyze(anchor, "--from", f"{start}ns", "--until", f"{end}ns", "--bins", 3)
        assert waits_of(report) == expected.totals(start, end)
        assert report["critical_path"]["total_ns"] == end - start
        series = Counter()
        for location in expected.moments:
            for bin, since in enumerate(range(start, end, report["bin_ns"])):
                for path, time in expected.exclusive(location, since, min(since + report["bin_ns"], end)).items():
                    series[path[-1:], bin] += time * bool(path)
        rows = report["functions"]
        found = {((row["function"],), bin): ns for row in rows for bin, ns in enumerate(row["over_time_ns"]) if ns}
        assert found == +series


@pytest.mark.parametrize("selection", [(), ("--from", "9us", "--bins", 7), ("--exclude", "solve")])
def test_statistics_from_the_first_scan_equal_those_of_a_second(selection, tmp_path_factory):
    """The ends of the run are foreseen only where the threads have several chunks each, so records are padded."""
    for seed in range(3):
        trace = RandomRun(seed, steps=120, plain=True, teams=seed > 0)
        anchors = [byte_writer.write(trace, tmp_path_factory.mktemp("run"), appended=bytes(n)) for n in (40000, 0)]
        assert (anchors[0].parent / "traces/0.evt").stat().st_size > 4 * 2**18
        foreseen, scanned = (analyze(anchor, *selection)["functions"] for anchor in anchors)
        assert foreseen == scanned != [], anchors


def test_the_number_of_threads_changes_nothing(cases):
    for anchor, _, report in cases[:10]:
        assert analyze(anchor, "-j1") == analyze(anchor, "-j3") == report, anchor


def test_a_coarse_clock_with_many_equal_times(cases):
    for anchor, *_ in cases[:15]:
        report = analyze(anchor, "--clock-resolution", 10**12, "--clocks", "aligned")
        assert sum(row["total_ns"] for row in report["critical_path"]["call_paths"]) == report["duration_ns"]
        assert all(row["total_ns"] <= report["duration_ns"] for row in report["critical_path"]["call_paths"])
        times, waited = {row["function"]: row["exclusive_ns"] for row in report["functions"]}, Counter()
        for (*_, path), time in waits_of(report).items():
            waited[path.split("/")[-1]] += time
        assert all(time <= times[function] for function, time in waited.items())


def test_the_scratch_file_changes_nothing(cases):
    for anchor, expected, report in cases[:20]:
        spilled = analyze(anchor, env={"TRACEMILL_MATCH_MEMORY": "0"})
        assert waits_of(spilled) == expected.totals(), anchor
        assert spilled["lost"] == report["lost"], anchor


def test_a_scratch_file_that_cannot_be_written_is_an_error(cases):
    env = {"TRACEMILL_MATCH_MEMORY": "0", "TMPDIR": str(cases[0].anchor)}
    assert "scratch file" in run("analyze", cases[0].anchor, env=env, status=1).errors[0]


def test_a_full_scratch_disk_is_an_error(cases, place):
    scene = Scene(["analyze", cases[0].anchor, "-j1", "--json", "-o", "out"], cases[0].anchor.parent, place)
    scene.environment["TRACEMILL_MATCH_MEMORY"] = "0"
    writes = [step for step in scene.rehearse().of_kind("write") if place not in step.path.parents]
    (place / "out.json").unlink()
    scene.earlier = {}
    assert len(writes) > 20
    for step in spread(writes, 8):
        result = scene.run_until_full(step)
        assert (result.status, scene.is_untouched()) == (1, True), step
        assert all(words in result.stderr for words in ("scratch file", "TMPDIR", "No space left")), step


def test_the_account_adds_up_and_no_more_is_charged_than_was_waited(cases):
    for anchor, _, report in cases:
        lost, efficiency = dict(report["lost"]), report["efficiency"]
        assert lost.pop("total_ns") == sum(lost.values()), anchor
        assert sum(lost.values()) + efficiency["useful_ns"] == efficiency["duration_ns"] * len(report["threads"])
        for state, waits in report["waits"].items():
            costs = [cost["total_ns"] for cost in report["delay_costs"] if cost["state"] == state]
            assert sum(costs) <= waits["total_ns"] + len(costs), anchor


def test_correcting_clocks_never_makes_them_worse(cases):
    for anchor, _, report in cases:
        if recorded := report["matching"]["worst_clock_violation_ns"]:
            assert analyze(anchor, "--clocks", "aligned")["matching"]["worst_clock_violation_left_ns"] <= recorded
