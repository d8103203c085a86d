"""The analysis of make-trace's runs, of a real MPI program, and of the public traces."""

import json
import subprocess

import pytest

from support import judge, mpi, needs, real_traces, tools
from support.expected_waits import Expected
from support.otf2_library import built
from support.parallel_runs import analyze, waits_of
from support.program import run

ALONE, UNLINKED = "only one thread", "that links two threads"
# The matched messages, and part of the first finding or of the reason that there is none.
PUBLIC = {
    "cloverleaf-openacc": (302, "in start under initialise, there most of all in build_field"),
    "jacobi-cuda-cpu050": (2000, "GPU 0 is idle 89% of the run, mostly while rank 1 is in !$omp for"),
    "jacobi-xeonphi-tasks": (0, "mostly while Master thread is in !$omp offloading overhead"),
    "lo2s-firestarter": (0, UNLINKED),
    "mpi-custom-communicator": (1, "MPI_Finalize under main; rank 3 is late"),
    "mpi-tags-casita": (18, "rank 1 is late, in _Z5sleepd"),
    "mpi-thread-multiple": (6, "OMP thread 2 of rank 3 is late, in dummy_wrapper_sleep"),
    "ompt-nested": (0, "is late, in !$omp loop"),
    "otf2-integrity-v1": (0, UNLINKED),
    "partdiff-16x1": (30023, "MPI_Allreduce under calculate; rank 13 is late, in !$omp for"),
    "ping-pong-otf2": (16, "waiting in MPI_Send"),
    "ping-pong-otf2-papi": (16, "waiting in MPI_Send"),
    "roco2-power9-metrics": (0, "lost to idle threads"),
    "simple-mi300-example-run": (0, "GPU 0 is busy with heavy_kernel"),
    "skylake-power-papi": (0, ALONE),
    "sstmacro-nonblocking": (1440, "waiting in MPI_Waitall"),
    "stencil4d-64": (1024, "waiting in MPI_Barrier"),
    "thousand-functions": (0, ALONE),
    "vis4-one-region": (0, ALONE),
}


def assert_sound(report):
    assert bool(report["findings"]) != bool(report["why_no_findings"])
    paths = report["critical_path"]["call_paths"]
    assert sum(row["total_ns"] for row in paths) == report["critical_path"]["total_ns"] == report["duration_ns"]
    assert all(0 <= thread["idle_ns"] <= report["duration_ns"] for thread in report["threads"])
    assert 0 <= report["efficiency"]["parallel"] <= 1
    times = {row["function"]: row["exclusive_ns"] for row in report["functions"]}
    assert all(
        row["total_ns"] <= times[row["function"]] for row in report["findings"] if row["function"].startswith("MPI")
    )


def made(folder, *shape):
    program = built("bench/make-trace.c", "-lotf2")
    return json.loads(subprocess.run([program, folder, *map(str, shape)], capture_output=True, check=True).stdout)


@pytest.mark.parametrize(("ranks", "steps", "seed"), [(1, 3, 1), (2, 9, 2), (3, 9, 3), (16, 6, 4), (61, 2, 5)])
def test_make_trace_s_totals(tmp_path, ranks, steps, seed):
    expected, report = made(tmp_path, ranks, steps, seed), analyze(tmp_path)
    for state in ("late_sender", "wait_nxn"):
        assert report["waits"][state]["total_ns"] == expected[f"{state}_ns"]
    assert report["matching"]["matched_messages"] == expected["messages"]
    assert report["duration_ns"] == expected["duration_ns"]
    assert_sound(report)


@pytest.mark.parametrize("name", ["run.tmill", "run.otf"])
def test_other_formats_give_the_same_answer(tmp_path, name):
    made(tmp_path / "trace", 5, 4)
    run("convert", tmp_path / "trace", "-o", tmp_path / name)
    reports = analyze(tmp_path / "trace"), analyze(tmp_path / name)
    for report in reports:  # OTF 1 numbers its locations from 1
        report["findings"] = [finding["text"] for finding in report["findings"]]
        report["waits"] = {
            state: [(place["rank"], place["call_path"], place["total_ns"]) for place in waits["places"]]
            for state, waits in report["waits"].items()
        }
    for key in ("findings", "waits", "matching", "efficiency", "critical_path", "message_sizes", "traffic_over_time"):
        assert reports[0][key] == reports[1][key]


@pytest.mark.parametrize(("pattern", "slow", "call"), [("smooth", 1, "MPI_Allreduce"), ("chain", 2, "MPI_Recv")])
def test_a_planted_imbalance_recorded_with_eztrace(tmp_path, pattern, slow, call):
    app = built("tests/programs/imbalanced.c", "-lotf2", compiler=tools.required("mpicc"))
    mpi.launch((4, tools.required("eztrace"), "-t", "openmpi", app, pattern, slow), cwd=tmp_path)
    text, report = run("analyze", tmp_path / "app_trace").text, analyze(tmp_path / "app_trace")
    first = report["findings"][0]["text"]
    assert first.endswith(f"waiting in {call} under Working; rank {slow} is late, in assemble"), text
    assert first in text
    assert_sound(report)
    if "mpi_irecv" not in json.loads(run("info", tmp_path / "app_trace", "--json").stdout)["event_kinds"]:
        assert "non-blocking receives without a completion: 4; late senders in wait calls could not be seen" in text


@pytest.mark.parametrize("name", real_traces.COMPLETE)
def test_public_traces(name):
    report, (messages, words) = analyze(real_traces.anchor(name)), PUBLIC[name]
    assert_sound(report)
    assert report["matching"]["matched_messages"] == messages
    assert words in (report["why_no_findings"] or report["findings"][0]["text"])


@pytest.mark.parametrize(
    "name", ["mpi-tags-casita", "mpi-custom-communicator", "ping-pong-otf2", "sstmacro-nonblocking"]
)
def test_public_traces_agree_with_the_naive_analysis(name):
    anchor = real_traces.anchor(name)
    found = {key: time for key, time in waits_of(analyze(anchor)).items() if key[0] != "wait_create"}
    assert found == Expected(judge.read(anchor)).totals()


def test_a_cause_counts_each_thread_once():
    """These threads both fork and join, and delay others by that."""
    text = run("analyze", real_traces.anchor("jacobi-cuda-gpu005")).text
    assert "forking and joining !$omp parallel @jacobi_cuda.c:245 on 8 threads, most on rank 0" in text


def test_a_real_clock_violation():
    """Rank 0 leaves the barrier at 3.032566420 s, and rank 3 enters it at 3.032630989 s."""
    matching = analyze(real_traces.anchor("mpi-thread-multiple"))["matching"]
    assert (matching["clock_violations"], matching["worst_clock_violation_ns"]) == (1, 64569)


def test_an_incomplete_trace_is_analysed_only_on_request():
    anchor = real_traces.anchor(real_traces.INCOMPLETE)
    assert "--salvage" in run("analyze", anchor, status=1).errors[0]
    report = analyze(anchor, "--salvage")
    assert report["critical_path"]["total_ns"] == report["duration_ns"]


def shared(path):
    return needs.shared("traces", path)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("pallas/mpi-ring-zstd", "the ranks' clocks were shifted"),
        ("pallas/records-abi19-masking-zstd", "communicator or rank is not defined: 240; they cannot be matched"),
        ("pallas/pthread-uncompressed", "most of all pthread_mutex_lock; their waits could not be seen"),
        ("pallas/calls-zstd-histogram", UNLINKED),
        ("otf1/wrf-16", "rank 0 is late, in EXT_NCD_SUPPORT_ROUTINES::TRANSPOSE"),
        ("otf1/fd4-32", "ranks without events: 992"),
        ("otf1/philosophers", UNLINKED),
        ("tasks/output_file.csv", UNLINKED),
    ],
)
def test_public_traces_in_other_formats(path, words):
    assert words in run("analyze", shared(path)).text
    assert_sound(analyze(shared(path)))
