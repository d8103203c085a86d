"""Blame, the critical path, efficiencies, statistics, filters and outputs, on runs that are worked out by hand."""

import json
import os
import re
from collections import Counter

import pytest
from pytest import approx

from support import samples
from support.cube import Cube
from support.enums import Collective, Paradigm
from support.parallel_runs import RandomRun, Run, analyze, call, collective, message, receive, send, waits_of
from support.paths import REPOSITORY
from support.program import run
from support.samples import readable


def chain():
    """Rank 2 assembles for 500 and the others for 100. All smooth for 600. A message then goes from 2 to 1 to 0."""
    trace = Run(3)
    for timeline, ends in zip(trace.rank, [200, 200, 600], strict=True):
        timeline.enter(0, "main").call(0, 100, "MPI_Init").enter(100, "solve")
        timeline.call(100, ends, "assemble").call(ends, ends + 600, "smooth")
    send(trace.rank[2], 1200, 1210, 1, size=1000)
    send(receive(trace.rank[1], 800, 1220, 2, size=1000), 1220, 1230, 0, size=3)
    receive(trace.rank[0], 800, 1240, 1, size=3)
    for timeline, ends, last in zip(trace.rank, [1240, 1230, 1210], [1290, 1290, 1300], strict=True):
        timeline.leave(ends, "solve").call(ends, last, "MPI_Finalize").leave(last, "main")
    return trace


@pytest.fixture(scope="module")
def anchor(tmp_path_factory):
    return chain().save(tmp_path_factory.mktemp("chain"))


@pytest.fixture(scope="module")
def report(anchor):
    return analyze(anchor, "--bins", 2)


def critical(report):
    rows = report["critical_path"]["call_paths"]
    return {row["function"]: (row["total_ns"], row["imbalance_ns"]) for row in rows}


def factors(efficiency):
    return [efficiency[key] for key in ("parallel", "load_balance", "communication")]


def test_the_screen(anchor):
    lines = run("analyze", anchor).text.splitlines()
    assert lines[:4] == [
        "3 processes, 1.30 us, 2 matched messages.",
        "",
        "1. 21% of the run is spent waiting in MPI_Recv under solve; rank 2 is late, in assemble.",
        "   Late sender: 820 ns in 2 calls. The worst is 420 ns, on rank 0 at 0.000001 s.",
    ]
    assert "   Parallel  73.1% = load balance  75.8% x communication  96.5%" in lines
    assert len(lines) <= 24


@pytest.mark.parametrize(("command", "page"), [("analyze", "analysis"), ("diff", "diff"), ("profile", "profiles")])
def test_the_manual_names_every_key(anchor, command, page):
    arguments = (anchor, "--fail-above", 1) if command == "diff" else ()
    found = json.loads(run(command, anchor, *arguments, "--json").stdout)
    keys = set(re.findall(r'"(\w+)":', json.dumps(found.get("Summary", found))))
    pages = [page, "iterations"] if command == "analyze" else [page]
    manual = "".join((REPOSITORY / "docs" / f"{name}.md").read_text() for name in pages)
    assert keys - set(re.findall(r"`(\w+)", manual)) == set()


def test_a_wait_names_its_partner_and_a_finding_the_first_cause(report):
    places = report["waits"]["late_sender"]["places"]
    assert [(place["rank"], place["late"][0]["rank"]) for place in places] == [(0, 1), (1, 2)]
    cause = report["findings"][0]["cause"]
    assert (cause["rank"], cause["call_path"], cause["total_ns"]) == (2, ["main", "solve", "assemble"], 800)
    assert [(place["function"], place["total_ns"]) for place in report["findings"][0]["causes"][1:]] == [
        ("MPI_Recv", 20)
    ]


def test_a_late_start_is_not_blamed_on_a_function(fresh):
    trace = Run(2)
    collective(trace.rank[0].call(0, 10, "assemble"), 10, 600, Collective.BARRIER)
    collective(trace.rank[1].call(500, 520, "assemble"), 520, 600, Collective.BARRIER)
    assert analyze(trace.save(fresh()))["findings"][0]["text"].endswith("rank 1 is late, outside any recorded call")


def test_a_wait_that_the_trace_hides_is_not_taken_for_a_cause(fresh):
    """EZTrace records no partners for MPI_Sendrecv, in which rank 2 is held up."""
    trace = Run(4)
    for rank, (worked, exchanged) in enumerate([(100, 110), (900, 910), (100, 920), (100, 110)]):
        trace.rank[rank].call(0, worked, "assemble").call(worked, exchanged, "MPI_Sendrecv")
        collective(trace.rank[rank], exchanged, 1000, Collective.BARRIER)
    found = analyze(trace.save(fresh()))
    assert found["findings"][0]["text"].endswith("rank 2 is late, in MPI_Sendrecv, where it may itself have waited")
    assert (found["lost"]["unexplained_ns"], found["lost"]["waits_ns"]) == (850, 1630)


def test_findings_that_end_alike_are_told_apart(fresh):
    trace = Run(2)
    for start, caller in ((0, "read"), (100, "write")):
        trace.rank[0].enter(start, caller).enter(start, "exchange")
        receive(trace.rank[0], start, start + 90, 1).leave(start + 90, "exchange").leave(start + 90, caller)
        send(trace.rank[1], 50 + start // 2 + start // 5, start + 80, 0)
    assert "20 ns in 1 call by way of write." in run("analyze", trace.save(fresh())).text


def test_the_critical_path(report):
    """Rank 2 until its send, then 1, then 0, and rank 2 again once all are in MPI_Finalize."""
    assert critical(report) == {
        "smooth": (600, 0),
        "assemble": (500, 500 - 700 // 3),
        "MPI_Init": (100, 0),
        "MPI_Finalize": (60, 7),
        "MPI_Recv": (40, 27),
    }
    assert [thread["critical_ns"] for thread in report["threads"]] == [20, 20, 1260]


def test_efficiency_between_init_and_finalize(report):
    found = report["efficiency"]
    assert (found["window"], found["start_ns"], found["end_ns"]) == ("between MPI_Init and MPI_Finalize", 100, 1240)
    assert factors(found) == factors(found["mpi"]) == approx([2500 / 3 / 1140, 2500 / 3 / 1100, 1100 / 1140])
    assert (found["useful_ns"], found["mpi_ns"], found["idle_ns"]) == (2500, 920, 0)


def test_efficiency_of_a_run_that_never_finalizes(fresh):
    trace = Run(2)
    for timeline, ends in zip(trace.rank, [1100, 1050], strict=True):
        collective(timeline.call(0, 1000, "MPI_Init").call(1000, ends, "work"), ends, 1100, Collective.BARRIER)
    found = analyze(trace.save(fresh()))["efficiency"]
    assert (found["window"], factors(found)) == ("after MPI_Init", [0.75, 0.75, 1])


def test_score_p_s_root_for_an_uninstrumented_program_is_useful(fresh):
    trace = Run(2)
    trace.region("PARALLEL", paradigm=Paradigm.MPI, region_role=31)
    for rank, worked in zip(trace.rank, (400, 800), strict=True):
        collective(rank.enter(0, "PARALLEL"), worked, 1000, Collective.BARRIER).leave(1000, "PARALLEL")
    assert factors(analyze(trace.save(fresh()))["efficiency"]) == approx([0.6, 0.75, 0.8])


def test_the_split_between_mpi_and_openmp(fresh):
    """Each rank has a serial part, a team whose worker is done in half the time, and then a barrier."""
    trace = Run(2, threads=2)
    for (master, worker), ends in zip(trace.threads, [900, 500], strict=True):
        master.call(0, 100, "serial").add(100, "thread_fork")
        for thread, done in ((master, ends), (worker, 50 + ends // 2)):
            thread.add(100, "thread_team_begin", thread_team=1).enter(100, "!$omp parallel")
            thread.call(done, ends, "!$omp implicit barrier").leave(ends, "!$omp parallel")
            thread.add(ends, "thread_team_end", thread_team=1)
        collective(master, ends, 1000, Collective.BARRIER)
    report = analyze(trace.save(fresh()))
    uses = [[thread[f"{use}_ns"] for use in ("useful", "mpi", "threading", "idle")] for thread in report["threads"]]
    assert uses == [[900, 100, 0, 0], [500, 500, 0, 0], [400, 0, 400, 200], [200, 0, 200, 600]]
    assert factors(report["efficiency"]) == approx([0.5, 5 / 9, 0.9])
    assert factors(report["efficiency"]["mpi"]) == approx([0.7, 7 / 9, 0.9])
    assert factors(report["efficiency"]["openmp"]) == approx([5 / 7, 5 / 7, 1])
    assert critical(report)["!$omp parallel"] == (800, 800 - 1800 // 4)


def teams(regions):
    """Each region is its caller, the serial work before it, the time to fork it, and the worker's work in it."""
    trace, now = Run(1, threads=2), 0
    master, worker = trace.threads[0]
    for caller, serial, forking, work in regions:
        master.call(now, now + serial, f"before_{caller}").enter(now + serial, caller).add(now + serial, "thread_fork")
        begin = now + serial + forking
        now = begin + work + 1
        for thread, worked in ((master, 1), (worker, work)):
            thread.add(begin, "thread_team_begin", thread_team=1).enter(begin, "!$omp parallel")
            thread.call(begin, begin + worked, "smooth").call(begin + worked, now, "!$omp implicit barrier")
            thread.leave(now, "!$omp parallel").add(now, "thread_team_end", thread_team=1)
        master.add(now, "thread_join").leave(now, caller)
    return trace


def test_a_slow_fork_is_a_finding_and_on_the_critical_path(fresh):
    anchor = teams([("solve", 100, 700, 49), ("update", 100, 1, 48)]).save(fresh())
    report = analyze(anchor)
    first = report["findings"][0]
    assert first["text"] == "70% of the run is spent forking and joining !$omp parallel under solve"
    assert (first["state"], first["total_ns"], first["count"], first["locations"]) == ("omp_management", 1400, 2, 2)
    assert (first["worst"]["start_ns"], first["worst"]["end_ns"]) == (100, 800)
    assert [row["state"] for row in report["findings"]].count("omp_management") == 1
    assert report["root_causes"][0]["call_path"] == ["solve", "!$omp parallel"]
    assert {"/".join(row["call_path"]): row["total_ns"] for row in report["critical_path"]["call_paths"]}.items() >= {
        ("before_solve", 100),
        ("before_update", 100),
        ("solve/!$omp parallel", 700),
    }
    assert "forking and joining !$omp parallel on 2 threads alike\n" in run("analyze", anchor).text


def test_idle_threads_without_a_main_cause(fresh):
    trace = teams([("solve", 400, 0, 2), ("update", 300, 0, 2), ("write", 300, 0, 2)])
    assert "no one cause has half of it, and 40% is due to before_solve" in run("analyze", trace.save(fresh())).text


def test_a_long_start_and_slow_transfers_are_not_a_clean_bill(fresh):
    trace = Run(2)
    receive(trace.rank[0].call(0, 9900, "MPI_Init"), 9900, 10000, 1)
    send(trace.rank[1].call(0, 9900, "MPI_Init").call(9900, 9920, "assemble"), 9920, 10000, 0)
    text = run("analyze", trace.save(fresh())).text
    assert "Starting and ending MPI takes 99% of the run. Of the rest, 10% is waiting.\n" in text
    assert "not waiting but the transfer of data: 80%" in text and "less than 1%" not in text


def test_idle_threads_without_teams_are_not_hidden_by_a_small_wait(fresh):
    trace = Run(1, threads=2)
    master, worker = trace.threads[0]
    master.call(0, 900, "assemble").call(900, 930, "smooth").call(930, 1000, "!$omp barrier")
    worker.call(900, 960, "smooth").call(960, 1000, "!$omp barrier")
    text = run("analyze", trace.save(fresh())).text
    assert "The largest loss is not waiting but idle threads: 45% of the time over the whole run." in text
    assert "works longest: 930 ns, against a mean of 495 ns.\n1. 1.5% of the run is spent waiting" in text
    assert "Fix this first" not in text


def test_idle_threads_in_teams_are_left_to_their_finding(fresh):
    text = run("analyze", teams([("solve", 900, 0, 2)]).save(fresh())).text
    assert "1. 50% of the run is lost to idle threads" in text and "largest loss" not in text


def test_a_cause_that_is_spread_over_many_call_paths_is_ranked_as_one_function(fresh):
    trace = Run(2)
    for layer in range(25):
        start = 100 * layer
        trace.rank[1].enter(start, f"layer{layer}").call(start, start + 70, "multiply")
        trace.rank[1].call(start + 70, start + 90, "add").leave(start + 90, f"layer{layer}")
        receive(trace.rank[0], start, start + 100, 1)
        send(trace.rank[1], start + 90, start + 100, 0)
    ranking = run("analyze", trace.save(fresh())).text.split("Fix this first")[1].split("\n\n")[0].splitlines()[1:]
    assert [line.split() for line in ranking] == [
        ["77.8%", "1.75", "us", "multiply,", "over", "25", "call", "paths"],
        ["22.2%", "500", "ns", "add,", "over", "25", "call", "paths"],
    ]


def test_volumes_and_series(report):
    assert [list(cell.values()) for cell in report["communication_matrix"]] == [
        [1, 0, 1, 0, 1, 3],
        [2, 1, 2, 1, 1, 1000],
    ]
    assert report["message_sizes"] == [{"min": 2, "max": 3, "count": 1}, {"min": 512, "max": 1023, "count": 1}]
    assert report["bin_ns"] == 650
    assert report["traffic_over_time"] == {"messages": [0, 2], "bytes": [0, 1003], "collective_bytes": [0, 0]}
    functions = {row["function"]: row for row in report["functions"]}
    assert functions["smooth"]["over_time_ns"] == [950, 850]
    assert [(bucket["min"], bucket["count"]) for bucket in functions["assemble"]["durations_ns"]] == [(64, 2), (256, 1)]


def test_contention_is_the_time_above_the_quickest_call(fresh):
    trace = Run(1, threads=2)
    for thread, lengths in zip(trace.threads[0], [(10, 10, 30), (5, 205, 105)], strict=True):
        thread.enter(0, "loop")
        for index, length in enumerate(lengths):
            thread.call(300 * index, 300 * index + length, "pthread_mutex_lock")
        thread.leave(1000, "loop")
    anchor = trace.save(fresh())
    scores = {row["function"]: (row["contention"], row["contention_location"]) for row in analyze(anchor)["functions"]}
    assert scores == {"loop": (0, None), "pthread_mutex_lock": (0.3, 1)}
    text = run("analyze", anchor).text
    assert "0.1 would save 30%" in text
    assert "do not record their partners: 6, most of all pthread_mutex_lock" in text


def test_a_window(anchor):
    report = analyze(anchor, "--from", "1000ns", "--until", "1210ns")
    assert waits_of(report) == {("late_sender", rank, "main/solve/MPI_Recv"): ns for rank, ns in enumerate([210, 200])}
    assert [cell["bytes"] for cell in report["communication_matrix"]] == [1000]
    assert report["findings"][0]["text"].endswith(
        "of the window is spent waiting in MPI_Recv under solve; rank 2 is late, in assemble"
    )
    assert factors(report["efficiency"]) == approx([200 / 3 / 210, 1 / 3, 200 / 210])
    assert analyze(anchor, "--from", "1s")["why_no_findings"] == "nothing ran in what was selected"


def test_chosen_processes_still_wait_for_the_others(anchor):
    report = analyze(anchor, "--processes", "rank 0")
    assert waits_of(report) == {("late_sender", 0, "main/solve/MPI_Recv"): 420}
    assert (report["processes"], report["findings"][0]["cause"]["rank"]) == (1, 2)


def test_an_excluded_call_gives_its_time_to_the_caller(anchor, report):
    found = analyze(anchor, "--exclude", "MPI_Recv", "--exclude", "assemble")
    assert waits_of(found)["late_sender", 0, "main/solve"] == 420
    assert critical(found)["solve"][0] == 540
    assert found["findings"][0]["cause"]["function"] == "solve"
    assert found["efficiency"] == report["efficiency"]


@pytest.mark.parametrize("seed", [0, 5])
def test_cube_has_the_waits_where_the_profile_has_the_time(tmp_path, seed):
    trace = RandomRun(seed)
    run("analyze", trace.save(tmp_path / "trace"), "--cube", "--json", "-o", tmp_path / "out")
    cube, report = Cube(tmp_path / "out.cubex"), json.loads((tmp_path / "out.json").read_text())
    times = cube.values("time")
    for state, waits in report["waits"].items():
        if state == "idle_threads":
            assert sum(cube.values(state).values()) == approx(waits["total_ns"] / 1e9)
            continue
        expected, found = Counter(), Counter()
        for place in waits["places"]:
            expected[place["function"], f"rank {place['rank']}"] += place["total_ns"] / 1e9
        for (path, process, thread), seconds in cube.values(state).items():
            found[path[-1], process] += seconds
            assert seconds <= times[path, process, thread] + 2e-9 * waits["count"]
        assert found == approx(expected)


def test_cube_has_the_delay_costs_at_their_causes(anchor, report, tmp_path):
    run("analyze", anchor, "--cube", "-o", tmp_path / "out")
    cube = Cube(tmp_path / "out.cubex")
    for state in ("late_sender", "wait_finalize"):
        for suffix, term in (("", "short_term_ns"), ("_long_term", "long_term_ns")):
            costs = (cost for cost in report["delay_costs"] if cost["state"] == state and cost[term])
            expected = {(tuple(cost["call_path"]), f"rank {cost['rank']}"): cost[term] / 1e9 for cost in costs}
            found = {key[:2]: seconds for key, seconds in cube.values(f"delay_{state}{suffix}").items()}
            assert expected and found == approx(expected)


def test_long_lists_keep_their_largest_entries_and_the_sum_of_the_rest(fresh):
    trace, count, now = Run(2), 10_004, 0
    for length in range(1, count + 1):
        receive(trace.rank[0].enter(now, f"f{length}"), now, now + length + 1, 1).leave(now + length + 1, f"f{length}")
        send(trace.rank[1].call(now, now + length, f"g{length}"), now + length, now + length + 1, 0)
        now += length + 1
    found = analyze(trace.save(fresh()), "--bins", 1)
    for holder, key in ((found, "delay_costs"), (found, "root_causes"), (found["waits"]["late_sender"], "places")):
        assert [row["total_ns"] for row in holder[key]] == list(range(count, 4, -1))
        assert list(holder[f"{key}_omitted"].values()) == [4, 1 + 2 + 3 + 4]
    path = found["critical_path"]
    assert sum(row["total_ns"] for row in path["call_paths"]) + path["call_paths_omitted"]["total_ns"] == now
    assert (len(found["functions"]), len(path["call_paths"])) == (10_000, 10_000)


def test_the_same_bytes_with_any_threads_when_locations_are_sliced(tmp_path):
    trace, steps = Run(2), 300
    filler = [record for _, record in trace.rank[0].call(0, 0, "tiny").events] * 1500
    for start in range(0, 100 * steps, 100):
        receive(trace.rank[0], start, start + 90, 1)
        send(trace.rank[1].call(start, start + 70, "assemble"), start + 70, start + 80, 0)
        trace.rank[1].extend([(start + 90, record) for record in filler])
    anchor = trace.save(tmp_path / "trace")
    assert os.path.getsize(tmp_path / "trace/traces/1.evt") > 2 << 20
    outputs = set()
    for threads in (1, 2, 5):
        run("analyze", anchor, "--json", "--cube", "-j", threads, "-o", tmp_path / "out", "--force")
        outputs.add(((tmp_path / "out.json").read_bytes(), (tmp_path / "out.cubex").read_bytes()))
    ((text, _),) = outputs
    assert waits_of(json.loads(text)) == {("late_sender", 0, "MPI_Recv"): 70 * steps}
    assert critical(json.loads(text))["assemble"][0] == 70 * steps


@pytest.mark.parametrize("seed", range(4))
def test_the_same_bytes_from_tmill_and_with_any_threads(tmp_path, seed):
    anchor = RandomRun(seed).save(tmp_path / "trace")
    run("convert", anchor, "-o", tmp_path / "run.tmill")
    assert (
        run("analyze", anchor, "--json", "-j1").stdout == run("analyze", tmp_path / "run.tmill", "--json", "-j4").stdout
    )


def test_names_stay_text(fresh):
    names = [*samples.AWKWARD_NAMES, b"%s%n", b"\x1b[2J\x07", b"</name>&amp;", "é".encode() * 500]
    for name in filter(None, names):
        trace = Run(2)
        receive(trace.rank[0].enter(0, name), 0, 90, 1).leave(90, name)
        send(trace.rank[1].call(0, 70, name), 70, 80, 0)
        anchor = trace.save(fresh())
        text = run("analyze", anchor, "--cube", cwd=anchor.parent).text
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", text)
        assert len(text.splitlines()) == 19 and len(text) < 2000
        assert readable(analyze(anchor)["findings"][0]["cause"]["function"]) == readable(name)
        assert sum(Cube(anchor.parent / "result.cubex").values("late_sender").values()) == approx(70e-9)


def test_deep_recursion_with_a_wait_at_each_level(fresh):
    trace, depth = Run(2), 400
    for level in range(depth):
        receive(trace.rank[0].enter(10 * level, "descend"), 10 * level, 10 * level + 9, 1)
        call(trace.rank[1], 10 * level + 5, 10 * level + 6, "MPI_Send", message("mpi_send", 0))
    waits = analyze(trace.save(fresh()))["waits"]["late_sender"]
    assert (waits["total_ns"], len(waits["places"])) == (5 * depth, depth)
    assert max(len(place["call_path"]) for place in waits["places"]) == 100


def test_a_trace_without_calls(fresh):
    assert run("analyze", Run(2).save(fresh())).text == "No waiting was found: the trace holds no calls.\n"


@pytest.mark.parametrize("flags", ["--bins 0", "--bins 1001", "-o out", "--clocks fast"])
def test_usage(anchor, place, flags):
    assert flags.split()[0] in run("analyze", anchor, *flags.split(), status=2, cwd=place).stderr
    assert not os.listdir(place)


def test_earlier_output_is_kept(anchor, place):
    (place / "out.json").write_text("mine")
    assert "--force" in run("analyze", anchor, "--json", "--cube", "-o", place / "out", status=1).errors[0]
    assert os.listdir(place) == ["out.json"]
