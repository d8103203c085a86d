"""`tracemill scaling` on runs whose answers are known, and on real ones."""

import json
import re

import pytest

from support import real_traces
from support.builder import Builder
from support.enums import Collective
from support.parallel_runs import Run, analyze, collective
from support.paths import REPOSITORY
from support.program import run
from support.tmill_commands import to_tmill

MS = 10**6


def scaling(*arguments):
    return json.loads(run("scaling", *arguments, "--json").stdout)


def column(found, key):
    return [own[key] for own in found["runs"]]


@pytest.fixture
def program(fresh):
    """Each rank solves, rank 0 then writes alone, and all meet in a barrier. Times are milliseconds."""

    def program(ranks, solve, write=0, barrier=0):
        trace = Run(ranks, resolution=1000)
        for rank, timeline in enumerate(trace.rank):
            timeline.call(0, solve, "solve")
            if write and not rank:
                timeline.call(solve, solve + write, "write")
            collective(timeline, solve + write * (not rank), solve + write + barrier, Collective.BARRIER)
        return trace.save(fresh())

    return program


@pytest.fixture
def amdahl(program):
    return [program(ranks, 800 // ranks, write=200) for ranks in (1, 2, 8)]


def test_a_serial_part_gives_amdahls_law(amdahl):
    found = scaling(*amdahl)
    assert (found["mode"], column(found, "threads")) == ("strong", [1, 2, 8])
    assert column(found, "duration_ns") == [1000 * MS, 600 * MS, 300 * MS]
    assert column(found, "speedup") == pytest.approx([1, 1000 / 600, 1000 / 300])
    for key in "scaling_efficiency", "global_efficiency", "parallel", "load_balance":
        assert column(found, key) == pytest.approx([1, 1000 / 1200, 1000 / 2400])
    assert column(found, "computation_scaling") == column(found, "communication") == [1, 1, 1]
    assert [(row["name"], row["excess_ns"]) for row in found["functions"] if row["excess_ns"]] == [
        ("MPI_Barrier", 175 * MS)
    ]
    assert found["waits"] == [
        {
            "state": "wait_barrier",
            "function": "MPI_Barrier",
            "excess_ns": 175 * MS,
            "per_thread_ns": [0, 100 * MS, 175 * MS],
        }
    ]


def test_the_screen(amdahl):
    lines = [" ".join(line.split()) for line in run("scaling", *amdahl).text.splitlines()]
    assert lines[:3] == [
        "Strong scaling from 1 to 8 threads: the speed-up is 3.33 of an ideal 8.00.",
        "Load balance falls most, from 100.0% to 41.7%.",
        "",
    ]
    assert {"Speed-up 1.00 1.67 3.33", "Computation scaling 100.0% 100.0% 100.0%"} <= set(lines)
    assert lines[-1] == "175.00 ms 58.3% 0 ns 100.00 ms 175.00 ms Wait at barrier in MPI_Barrier"


def test_the_manuals_example_is_true(amdahl):
    text = run("scaling", *amdahl).text
    for anchor, ranks in zip(amdahl, (1, 2, 8), strict=True):
        text = text.replace(str(anchor), f"run-{ranks}/traces.otf2")
    assert text in (REPOSITORY / "docs/commands/scaling.md").read_text()


def test_the_order_and_the_format_of_the_runs_do_not_matter(amdahl, fresh):
    found, mixed = scaling(*amdahl), scaling(amdahl[2], amdahl[0], to_tmill(amdahl[1], fresh()))
    mixed["runs"][1]["path"] = found["runs"][1]["path"]
    assert mixed == found


def test_work_that_grows_is_computation_scaling_and_names_its_function(program):
    runs = program(2, 400), program(4, 250, barrier=50)
    found = scaling(*runs)
    last = found["runs"][1]
    assert [last[key] for key in ("computation_scaling", "communication", "load_balance")] == pytest.approx(
        [0.8, 250 / 300, 1]
    )
    assert last["global_efficiency"] == pytest.approx(last["scaling_efficiency"]) == pytest.approx(200 / 300)
    assert {row["name"]: row["excess_ns"] for row in found["functions"] if row["excess_ns"]} == {
        "solve": 50 * MS,
        "MPI_Barrier": 50 * MS,
    }
    text = run("scaling", *runs, "--top", 1).text
    assert "Computation scaling falls most" in text and "... and 1 more" in text and "No wait grows." in text


def test_weak_scaling_expects_the_same_time(program):
    runs = program(2, 400), program(4, 400), program(8, 500)
    found = scaling(*runs, "--weak")
    assert (found["mode"], column(found, "speedup")) == ("weak", [1, 2, 3.2])
    assert column(found, "scaling_efficiency") == column(found, "computation_scaling") == [1, 1, 0.8]
    assert (found["functions"][0]["name"], found["functions"][0]["excess_ns"]) == ("solve", 100 * MS)
    assert "add --weak" in run("scaling", *runs).text
    assert "add --weak" not in run("scaling", *runs, "--weak").text


def test_a_run_that_shows_no_partners_has_unknown_waits_and_idle_time(fresh):
    runs = []
    for lengths in [800], [500, 300]:
        trace = Builder(resolution=1000)
        for length in lengths:
            trace.location().call(0, length, b"\x1b[2Jwork")
        runs.append(trace.write(fresh()))
    found = scaling(*runs)
    assert found["waits"] is None and "unknown" in found["runs"][1]["caveat"]
    assert [(row["name"], row["excess_ns"]) for row in found["functions"]] == [
        ("(idle, or outside any call)", 100 * MS),
        ("\x1b[2Jwork", 0),
    ]
    text = run("scaling", *runs, "--weak").text + run("scaling", runs[1], runs[0], "--until", "100ms").text
    assert "\x1b" not in text and "\\x1b[2Jwork" in text and "No wait grows" not in text


def test_mistakes_are_named(amdahl, place):
    assert "expected" in run("scaling", amdahl[0], status=2).errors[0]
    assert "nosuch" in run("scaling", *amdahl, place / "nosuch", status=1).errors[0]
    (error,) = run("scaling", *amdahl, "--processes", "rank 1", status=1).errors
    assert error == f"{amdahl[0]}: there are no calls to compare with the other runs"


def test_the_manual_names_every_key(amdahl):
    keys = set(re.findall(r'"(\w+)":', json.dumps(scaling(*amdahl))))
    assert keys - set(re.findall(r"`(\w+)", (REPOSITORY / "docs/commands/scaling.md").read_text())) == set()


def test_real_runs_agree_with_their_analyses_and_the_excess_adds_up():
    anchors = [real_traces.anchor(name) for name in ("gauss-seidel-isend", "partdiff-4x4", "partdiff-16x1")]
    found = scaling(*anchors)
    for own, report in zip(found["runs"], map(analyze, anchors), strict=True):
        assert (own["duration_ns"], own["parallel"]) == (report["duration_ns"], report["efficiency"]["parallel"])
    first, last = found["runs"][0], found["runs"][-1]
    excess = last["duration_ns"] - first["duration_ns"] / last["ideal_speedup"]
    assert sum(row["excess_ns"] for row in found["functions"]) == pytest.approx(excess, abs=1000)
