"""Delay costs beside Scalasca's, and the verdicts on traces whose cause is known."""

import json
import subprocess
from collections import Counter

import pytest

from support import needs, real_traces
from support.parallel_runs import analyze
from support.program import run

SCALASCA_S_STATES = {"late_sender", "late_receiver", "wait_barrier", "wait_nxn", "late_broadcast", "early_reduce"}
SCALASCA_S_STATES |= {"omp_barrier", "omp_implicit_barrier", "idle_threads"}


def scorep(name):
    packed = needs.shared("traces/scorep", f"{name}.tar.xz")
    unpack = ["tar", "-xf", packed, "-C"]
    return real_traces.cached_folder(name, lambda draft: subprocess.run([*unpack, draft], check=True)) / name


# The other traces differ, because Scalasca does not see the waits in scorep-probe and scorep-nonblocking, skips the
# scan and the MPI_Alltoallv of scorep-collectives, and charges the lock waits of scorep-omp-locks to the call that
# waits. There the planted cause is the judge. It skips the MPI_Alltoallv of sendrecv-rsend too.
# In ping-pong-otf2 it gives a sender's completion time the wrong sign.
@pytest.mark.parametrize(
    "name",
    [
        *("clock-violation", "clock-violation-corrected", "scorep-fence", "scorep-halo", "scorep-io", "settled-delay"),
        *("scorep-omp-serial", "stencil4d-64-closed", "worked-example", "wrong-order"),
        *("mpi-tags-casita", "partdiff-16x1", "sstmacro-nonblocking"),
    ],
)
def test_delay_costs_are_within_2_percent_of_scalasca_s(name):
    metrics = json.loads(needs.shared("expected", f"scalasca/{name}.json").read_text())["metrics"]
    trace = name.removesuffix("-corrected")
    anchor = real_traces.anchor(trace) if trace in real_traces.COMPLETE else scorep(trace)
    report = analyze(anchor, "--clocks", "recorded" if trace == name else "aligned")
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
    assert "lacks 8 main threads" in report["verdict"]
    assert any("--salvage" in note for note in report["matching"]["notes"])
