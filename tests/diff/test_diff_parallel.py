"""`tracemill diff` on parallel runs: the call paths of worker threads, the efficiencies and the waits."""

import json

import pytest

from support import real_traces
from support.builder import Builder
from support.enums import Collective
from support.parallel_runs import Run, analyze, collective
from support.program import run
from support.tmill_commands import to_tmill

MS = 10**6


def diff(*arguments):
    return json.loads(run("diff", *arguments, "--json").stdout)


def paths(found):
    rows = found["call_paths"]

    def path(row):
        return row["name"] if row["parent"] is None else f"{path(rows[row['parent']])}/{row['name']}"

    return {path(row): row for row in rows}


def forking(threads, events, region):
    """One parallel region, forked from two callers in turn. Workers begin first, and are slow only under `second`."""
    trace = Run(1, threads, resolution=1000)
    team = trace.define("comm", name="team")
    trace.rank[0].enter(0, "main")
    for start, caller in zip(range(0, 400, 100), ["first", "second", "second", "first"], strict=True):
        trace.rank[0].enter(start, caller)
        for number, thread in enumerate(trace.threads[0]):
            begin = start + (1 if number else 2)
            if events and not number:
                thread.add(start, "thread_fork", number_of_requested_threads=threads)
            if events:
                thread.add(begin, "thread_team_begin", thread_team=team)
            thread.enter(begin, region).call(start + 5, start + (45 if number and caller == "second" else 15), "work")
            thread.leave(start + 90, region)
            if events:
                thread.add(start + 90, "thread_team_end", thread_team=team)
        trace.rank[0].leave(start + 100, caller)
    trace.rank[0].leave(400, "main")
    return trace


@pytest.mark.parametrize(("events", "region"), [(True, "!$omp parallel"), (False, "!$omp parallel"), (True, "body")])
def test_workers_have_the_call_path_of_each_fork(fresh, events, region):
    a, b = (forking(threads, events, region).save(fresh()) for threads in (1, 3))
    for other in b, to_tmill(b, fresh()):
        rows = paths(diff(a, other))
        assert all(row["a"] and row["b"] for row in rows.values())
        work = {path: (row["b"]["calls"], row["change_ns"]) for path, row in rows.items() if row["name"] == "work"}
        assert work == {f"main/first/{region}/work": (6, 0), f"main/second/{region}/work": (6, 60 * MS)}
    assert set(paths(diff(a, b, "--from", "110ms", "--until", "250ms"))) >= {f"main/second/{region}/work"}


def test_a_worker_keeps_its_own_path_without_its_main_thread(fresh):
    trace = forking(2, True, "!$omp parallel").save(fresh())
    assert set(paths(diff(trace, trace, "--location", 1))) == {"!$omp parallel", "!$omp parallel/work"}


def uneven(folder, *lengths):
    trace = Run(len(lengths), resolution=1000)
    for timeline, length in zip(trace.rank, lengths, strict=True):
        collective(timeline.call(0, length, "solve"), length, max(lengths), Collective.BARRIER)
    return trace.save(folder)


def test_efficiencies_and_waits(fresh):
    a, b = uneven(fresh(), 100, 300), uneven(fresh(), 180, 220)
    found = diff(a, b)
    assert [found["efficiency"][side]["load_balance"] for side in "ab"] == pytest.approx([200 / 300, 200 / 220])
    assert found["waits"] == [
        {
            "state": "wait_barrier",
            "function": "MPI_Barrier",
            "change_ns": -80 * MS,
            "a": {"total_ns": 200 * MS, "mean_ns": 100 * MS},
            "b": {"total_ns": 40 * MS, "mean_ns": 20 * MS},
        }
    ]
    text = " ".join(run("diff", a, b).text.split())
    assert "Parallel 66.7% -> 90.9% = load balance 66.7% -> 90.9% x communication 100.0% -> 100.0%" in text
    assert "-80.00 ms 100.00 ms 20.00 ms Wait at barrier in MPI_Barrier" in text
    nothing = {"a": None, "b": None}
    assert diff(a, b, "--no-waits") == found | {"efficiency": nothing, "caveats": nothing, "waits": None}


def test_waits_that_a_trace_cannot_show_have_not_gone(fresh):
    silent = Builder(resolution=1000)
    for rank in range(2):
        silent.location(process=f"rank {rank}").call(0, 300, "solve")
    found = diff(uneven(fresh(), 100, 300), silent.write(fresh()))
    assert found["waits"] is None and found["caveats"]["a"] is None and "unknown" in found["caveats"]["b"]
    assert found["functions"][0]["name"] in ("solve", "MPI_Barrier")


def test_damage_outside_the_selection_stops_only_the_analysis(fresh):
    a, b = uneven(fresh(), 100, 300), uneven(fresh(), 150, 300)
    (b.parent / "traces" / "1.evt").write_bytes(b"\3\x42")
    found = diff(a, b, "--processes", "rank 0")
    assert {row["name"]: row["change_ns"] for row in found["functions"]} == {"solve": 50 * MS, "MPI_Barrier": -50 * MS}
    assert found["efficiency"]["b"] is None and "cannot be analysed" in found["caveats"]["b"]


def test_a_hybrid_run_has_the_call_paths_of_a_pure_one():
    anchors = [real_traces.anchor(name) for name in ("partdiff-4x4", "partdiff-16x1")]
    found = diff(*anchors)
    assert next(iter(paths(found))) == "main/calculate/MPI_Allreduce"
    assert all(row["a"] and row["b"] for row in found["call_paths"])
    assert (found["waits"][0]["state"], found["waits"][0]["function"]) == ("wait_nxn", "MPI_Allreduce")
    for side, report in zip("ab", map(analyze, anchors), strict=True):
        assert found["efficiency"][side]["parallel"] == report["efficiency"]["parallel"]
        assert sum(row[side]["total_ns"] for row in found["waits"]) == sum(
            state["total_ns"] for state in report["waits"].values()
        )
