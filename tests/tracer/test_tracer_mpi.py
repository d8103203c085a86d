"""The tracer on MPI programs, in each language and with each MPI."""

import os
import shutil
import subprocess
from collections import Counter

import pytest

from support import needs, tools
from support.paths import BUILD, snapshot
from support.program import PROGRAM, finish, info, run
from support.tracing import MPIS, Recording, analysis, launch, program, recorded

NONE = 2**32 - 1


def record(implementation, folder, ranks, *command, flags=()):
    result = finish(launch(implementation, folder, (ranks, *recorded(*command, flags=flags))))
    assert "tracemill" not in result.stderr
    return result.text


def sound_analysis(trace, messages):
    found = analysis(trace)
    flaws = ["unmatched_sends", "unmatched_receives", "unknown_partners", "clock_violations", "incomplete_collectives"]
    flaws += ["uncompleted_sends", "uncompleted_receives", "largest_clock_shift_ns"]
    assert [flaw for flaw in flaws if found["matching"][flaw]] == []
    assert found["matching"]["matched_messages"] == messages
    return found


@pytest.mark.parametrize(("implementation", "flags"), [("openmpi", []), ("mpich", ["--no-stacks"])])
def test_every_kind_of_communication(tmp_path, implementation, flags):
    assert record(implementation, tmp_path, 4, program("everything.c", implementation, "-w"), flags=flags) == "ok\n"
    trace = tmp_path / "run.tmill"
    assert not run("check", trace).stderr
    kinds = info(trace)["event_kinds"]
    sends, isends = 4 + 2 + 1, 4 + 200 + 3 + 3 + 2 + 40
    each_rank = {
        "mpi_send": sends,
        "mpi_isend": isends,
        "mpi_isend_complete": isends,
        "mpi_request_cancelled": 1,
        "mpi_probe": 3,
        "mpi_mrecv": 1,
        "mpi_imrecv": 1,
        "non_blocking_collective_complete": 2,
        "comm_create": 5,
        "comm_destroy": 5,
        "rma_put": 1,
        "rma_get": 1,
        "rma_atomic": 1,
        "rma_op_complete_blocking": 3,
        "rma_group_sync": 4,
        "rma_release_lock": 1,
        "io_operation_begin": 3,
        "io_operation_complete": 3,
    }
    assert {kind: kinds[kind] / 4 for kind in each_rank} == each_rank
    assert ("enter" in kinds, "calling_context_enter" in kinds) == (bool(flags), not flags)
    sound_analysis(trace, 4 * (sends + isends))

    recording = Recording(trace)
    assert len(recording.events) == 4 * 3
    assert recording.names("comm") == Counter(
        ["MPI_COMM_WORLD", "named late, by one rank", "MPI_Comm_idup 2", "column", "column", "MPI_Cart_create 3"]
    )
    assert len(recording.defined("inter_comm")) == 1
    for rank, scatter in enumerate([(0, 16, 4), (0, 0, 4)]):
        ends = [record.fields for record in recording.of_kind("mpi_collective_end", rank)]
        sizes = {end["collective_op"]: (end["root"], end["size_sent"], end["size_received"]) for end in ends}
        assert (sizes[5], sizes[9], sizes[14]) == (scatter, (NONE, 16, 16), (NONE, 16 - 4 * rank, 4 + 4 * rank))
    if not flags:
        polls = sum(
            count for path, count in recording.paths("calling_context_enter", 0).items() if "MPI_Iprobe" in path
        )
        assert 1 <= polls < 500  # of 5,000; the thread may lose its CPU between two

    run("convert", trace, "-o", tmp_path / "otf2/traces.otf2")
    run("--silent", tmp_path / "otf2/traces.otf2", program=tools.required("otf2-print"))


@pytest.mark.parametrize(
    ("implementation", "mode"),
    [("openmpi", "waitall"), ("mpich", "iallreduce"), ("openmpi", "neighbor"), ("openmpi", "fence")],
)
def test_the_first_finding_names_the_late_rank_and_its_function(tmp_path, implementation, mode):
    record(implementation, tmp_path, 2, program("late.cpp", implementation, "-DOMPI_SKIP_MPICXX"), mode)
    cause = sound_analysis(tmp_path / "run.tmill", 8 * (mode == "waitall"))["findings"][0]["cause"]
    assert (cause["location"], cause["function"]) == (1, "solver::compute_flux")
    recording = Recording(tmp_path / "run.tmill")
    assert recording.paths("calling_context_sample", 1).most_common(1)[0][0] == ("app", "main", "solver::compute_flux")
    (region,) = (
        r for r in recording.defined("region").values() if recording.strings[r["name"]] == "solver::compute_flux"
    )
    assert recording.strings[region["source_file"]].endswith("late.cpp") and region["begin_line_number"] in (12, 13)


def test_a_rank_that_is_late_without_computing_is_said_to_be(tmp_path):
    record("openmpi", tmp_path, 2, program("late.cpp", "openmpi", "-DOMPI_SKIP_MPICXX"), "sleep")
    first = sound_analysis(tmp_path / "run.tmill", 0)["findings"][0]
    assert first["text"].endswith("rank 1 is late, in main (no samples): it slept, was blocked or had no CPU")
    assert (first["cause"]["function"], first["cause"]["call_path"]) == ("main", ["app", "main", "(no samples)"])


@pytest.mark.parametrize("implementation", MPIS)
@pytest.mark.parametrize("binding", ["F77", "F90", "F08"])
def test_fortran(tmp_path, implementation, binding):
    app = program("ring.F90", implementation, f"-D{binding}", "-w")
    assert record(implementation, tmp_path, 2, app) == "sum 2\n"
    assert sound_analysis(tmp_path / "run.tmill", 10)["findings"][0]["cause"]["location"] == 1
    calls = Recording(tmp_path / "run.tmill").paths("calling_context_enter", 0)
    assert {path[1:]: count for path, count in calls.items() if path[1:]} == {
        ("main", "MAIN__", f"MPI_{name}"): count
        for name, count in {"Init": 1, "Irecv": 5, "Send": 5, "Wait": 5, "Allreduce": 1, "Finalize": 1}.items()
    }


def test_mpi4py_behind_a_script(tmp_path):
    if subprocess.run(["/usr/bin/python3", "-c", "import mpi4py"], capture_output=True).returncode:
        needs.missing("python3-mpi4py")
    script = os.path.join(os.path.dirname(__file__), "programs/ring.py")
    assert record("openmpi", tmp_path, 2, "sh", "-c", f"ls > /dev/null; /usr/bin/python3 '{script}'; true") == "sum 2\n"
    assert sound_analysis(tmp_path / "run.tmill", 10)["findings"][0]["cause"]["location"] == 1


def test_a_rank_on_another_clock(tmp_path):
    shifted = ["unshare", "--time", "--monotonic", "1000"]
    if subprocess.run([*shifted, "true"], capture_output=True).returncode:
        pytest.skip("this user may not make a time namespace")
    command = recorded(program("ring.F90", "openmpi", "-DF90", "-w"))
    finish(launch("openmpi", tmp_path, (1, *command), (1, *shifted, *command)))
    found = sound_analysis(tmp_path / "run.tmill", 10)
    assert found["findings"][0]["cause"]["location"] == 1
    assert found["duration_ns"] < 100e9


def test_one_rank_alone_may_be_recorded(tmp_path):
    app = program("ring.F90", "openmpi", "-DF90", "-w")
    assert finish(launch("openmpi", tmp_path, (1, app), (1, *recorded(app)))).text == "sum 2\n"
    assert info(tmp_path / "run.tmill", "--salvage")["event_kinds"]["mpi_send"] == 5


def test_an_earlier_recording_is_replaced_only_by_force_and_then_whole(tmp_path):
    app = program("ring.F90", "openmpi", "-DF90", "-w")
    (tmp_path / "run.tmill").mkdir()
    for name in "0", "1", "2", "host-1-0":
        (tmp_path / f"run.tmill/{name}.tmill-part").write_text("earlier")
    before = snapshot(tmp_path)
    assert "--force" in finish(launch("openmpi", tmp_path, (2, *recorded(app))), status=1).stderr
    assert snapshot(tmp_path) == before
    record("openmpi", tmp_path, 2, app, flags=["--force"])
    assert info(tmp_path / "run.tmill")["event_kinds"]["mpi_send"] == 10


def test_an_mpi_that_the_build_did_not_see_is_added_with_one_command(tmp_path):
    command = shutil.copy(PROGRAM, tmp_path)
    shutil.copytree(BUILD / "tracer", tmp_path / "tracer", ignore=shutil.ignore_patterns("*mpich*"))
    job = (2, command, "record", "--force", "-o", "run.tmill", "--", program("ring.F90", "mpich", "-DF90", "-w"))
    data = {"XDG_DATA_HOME": str(tmp_path / "data")}
    result = finish(launch("mpich", tmp_path, job, **data))
    assert result.text == "sum 2\n" and "tracemill record --add-mpi mpicc" in result.stderr
    run("record", "--add-mpi", "mpicc.mpich", program=command, env=os.environ | data)
    assert "tracemill" not in finish(launch("mpich", tmp_path, job, **data)).stderr
    sound_analysis(tmp_path / "run.tmill", 10)
