"""Delay costs beside Scalasca's, and the verdicts on traces whose cause is known."""

import json
import subprocess
from collections import Counter

import pytest

from support import judge, needs, real_traces
from support.expected_delays import ExpectedDelays
from support.parallel_runs import analyze
from support.program import run

SCALASCA_S_STATES = {"late_sender", "late_receiver", "wait_barrier", "wait_nxn", "late_broadcast", "early_reduce"}
SCALASCA_S_STATES |= {"omp_barrier", "omp_implicit_barrier", "idle_threads"}
DETAILS = {"wrong_order_same_source": "mpi_lswo_same", "wrong_order_different_source": "mpi_lswo_different"}
DETAILS |= {f"{call}_completion": f"mpi_{call}_completion" for call in ("init", "barrier", "nxn")}


def scorep(name):
    packed = needs.shared("traces/scorep", f"{name}.tar.xz")
    unpack = ["tar", "-xf", packed, "-C"]
    return real_traces.cached_folder(name, lambda draft: subprocess.run([*unpack, draft], check=True)) / name


def both_results(name):
    metrics = json.loads(needs.shared("expected", f"scalasca/{name}.json").read_text())["metrics"]
    trace = name.removesuffix("-corrected")
    anchor = real_traces.anchor(trace) if trace in real_traces.COMPLETE else scorep(trace)
    return metrics, analyze(anchor, "--clocks", "recorded" if trace == name else "aligned")


def costs_by_function(metrics, report):
    """Scalasca's, and ours for the states that it has."""
    theirs, ours = Counter(), Counter()
    for key, metric in metrics.items():
        for path, time in metric.get("by_call_path", {}).items():
            theirs[path.split(";")[-1]] += time * key.startswith("delay_")
    for cost in report["delay_costs"]:
        ours[cost["function"]] += cost["total_ns"] * (cost["state"] in SCALASCA_S_STATES)
    return theirs, ours


# The two tests after this one have the other six traces.
@pytest.mark.parametrize(
    "name",
    [
        *("clock-violation", "clock-violation-corrected", "scorep-fence", "scorep-halo", "scorep-io", "settled-delay"),
        *("scorep-omp-serial", "stencil4d-64-closed", "worked-example", "wrong-order"),
        *("mpi-tags-casita", "partdiff-16x1", "sstmacro-nonblocking"),
    ],
)
def test_delay_costs_are_within_2_percent_of_scalasca_s(name):
    metrics, report = both_results(name)
    functions, differences, total = {row["function"] for row in report["functions"]}, Counter(), 0
    for metric in (metric for key, metric in metrics.items() if key.startswith("delay_")):
        total += metric["total_ns"]
        differences.update({int(rank): time for rank, time in metric.get("by_rank", {}).items()})
        for path, time in metric.get("by_call_path", {}).items():
            function = path.split(";")[-1]  # Scalasca names the time outside any call after the program.
            differences[function if function in functions else "(outside any call)"] += time
    for cost in report["delay_costs"]:
        if cost["state"] in SCALASCA_S_STATES:
            differences.subtract({cost["rank"]: cost["total_ns"], cost["function"]: cost["total_ns"]})
    if name == "stencil4d-64-closed":
        # No call encloses this run. Scalasca has no call path for the time between its outermost calls, such as the
        # millisecond after MPI_Init, and its costs are higher by as much in MPI_Send and MPI_Irecv.
        differences["MPI_Send"] += differences.pop("(outside any call)")
    assert max(map(abs, differences.values())) <= 0.02 * total, differences
    if not name.startswith("clock-violation"):
        for ours, theirs in DETAILS.items():
            assert report["details"][f"{ours}_ns"] == pytest.approx(metrics[theirs]["total_ns"], abs=100), ours


@pytest.mark.parametrize(
    ("name", "state", "metric", "call", "cause"),
    [
        ("scorep-probe", "late_sender", "mpi_latesender", "MPI_Probe", "refine"),
        ("scorep-nonblocking", "wait_nxn", "mpi_wait_nxn", "MPI_Wait", "refine"),
        ("scorep-collectives", "wait_nxn", "mpi_wait_nxn", "MPI_Alltoallv", "compute"),
        ("sendrecv-rsend", "wait_nxn", "mpi_wait_nxn", "MPI_Alltoallv", "f"),
        ("scorep-collectives", "early_scan", None, "MPI_Scan", "refine"),
        ("scorep-omp-locks", "lock_contention", None, "!$omp critical @threads.c:39", "update"),
    ],
)
def test_scalasca_misses_planted_causes(name, state, metric, call, cause):
    """Ours is right. Scalasca sees no wait in these calls or, without a metric here, does not follow it to its cause.
    So it leaves out the planted delay, and blames the call that waited for the later waits of others."""
    metrics, report = both_results(name)
    (finding,) = (row for row in report["findings"] if (row["state"], row["function"]) == (state, call))
    assert finding["cause"]["function"] == cause
    theirs, ours = costs_by_function(metrics, report)
    if metric:
        unseen = report["waits"][state]["total_ns"] - metrics[metric]["total_ns"]
        assert unseen == pytest.approx(finding["total_ns"], abs=5000)
    else:
        assert theirs[call] > 50 * ours[call]
    assert ours[cause] > theirs[cause] + 0.02 * ours.total()


def test_scalasca_gives_a_sender_s_completion_the_wrong_sign():
    """Ours is right: it explains all the waiting. The naive analysis gives either result, by this one rule."""

    class WithTheSlip(ExpectedDelays):
        def in_step_from(self, wait, call, first_leave):
            if wait.state == "late_receiver" and call is wait.call:
                return call.leave - min(call.leave - wait.late.leave, 0)
            return first_leave

    metrics, report = both_results("ping-pong-otf2")
    theirs, ours = costs_by_function(metrics, report)
    assert ours.total() == pytest.approx(sum(report["waits"][s]["total_ns"] for s in SCALASCA_S_STATES), abs=10)
    assert theirs.total() < 0.98 * ours.total()
    for naive, result in ((ExpectedDelays, ours), (WithTheSlip, theirs)):
        costs = Counter()
        for (_, state, _, path), time in naive(judge.read(real_traces.anchor("ping-pong-otf2"))).delay_costs().items():
            costs[path[-1] if path else "(outside any call)"] += time * (state in SCALASCA_S_STATES)
        assert {key: costs[key] for key in +result} == pytest.approx(+result, abs=20)


@pytest.mark.parametrize(
    ("name", "function", "ranks"),
    [
        *(("halo", "refine", {2}), ("collectives", "refine", {0}), ("probe", "refine", {0}), ("io", "refine", {2})),
        *(("nonblocking", "refine", {3}), ("fence", "refine", {1}), ("omp-tasks", "refine", {1})),
        *(("omp-serial", "serial_setup", {0, 1}), ("omp-locks", "update", {0, 1})),
    ],
)
def test_the_first_finding_names_the_planted_cause(name, function, ranks):
    first = analyze(scorep(f"scorep-{name}"))["findings"][0]
    assert (first["cause"]["function"], first["inferred"]) == (function, name in ("probe", "nonblocking"))
    assert first["cause"]["rank"] in ranks


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("finalize-blame", "MPI_Finalize under main; rank 0 is late, in write_output"),
        ("serial-send-blame", "61% initialize on rank 0"),
        ("fence-wait", "MPI_Win_fence under main; rank 0 is late, in work"),
        ("eztrace/halo-waitall.tmill", "most of all MPI_Waitall. Of all, rank 2 works longest"),
        ("eztrace/halo-sendrecv.tmill", "most of all MPI_Sendrecv. Of all, rank 2 works longest"),
        ("eztrace/lammps-melt.tmill", "The largest loss is unexplained: 89%"),
        ("eztrace/mpi4py.tmill", "No verdict: 80 sends or receives are missing"),
        ("eztrace/comms-fence.tmill", "what it does not record counts as useful"),
        ("eztrace/comms-fence.tmill", "less than 1% of the time, but EZTrace may have missed"),
        ("eztrace/hybrid-default.tmill", "OpenMP   100.0%"),
        ("eztrace/hybrid-openmp.tmill", "1. 47% of the run is spent waiting in OpenMP Parallel under Working; P#0T#1"),
        ("eztrace/hybrid-clang-ompt.tmill", "1. 44% of the run"),
        ("eztrace/comms-split.tmill", "were shifted to agree\n"),
    ],
)
def test_diagnoses(name, words):
    assert words in run("analyze", needs.shared("cases", name)).text


def test_excluding_mpi_leaves_the_efficiency_alone():
    report = analyze(needs.shared("cases", "exclude-mpi"), "--exclude-mpi")
    assert report["efficiency"]["parallel"] == pytest.approx(0.1)


def test_lost_main_threads_come_first():
    report = analyze(real_traces.anchor(real_traces.INCOMPLETE), "--salvage")
    assert "lacks 8 main threads" in report["verdict"] and report["efficiency"]["parallel"] is None
    text = run("analyze", real_traces.anchor(real_traces.INCOMPLETE), "--salvage").text
    assert "damage in 8 places" in text and not any(words in text for words in ("Parallel", "idle threads", "Critical"))
    assert any("--salvage" in note for note in report["matching"]["notes"])
