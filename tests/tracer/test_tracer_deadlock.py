"""What `analyze` says of a run that did not finish."""

import time

import pytest

from support.program import finish, run
from support.tracing import analysis, launch, program, recorded


def stopped(folder, mode, implementation="openmpi", flags=()):
    """The screen and the JSON of a run that hangs, once it has written what it waits for."""
    job = launch(implementation, folder, (3, *recorded(program("stuck.c", implementation, "-O0"), mode, flags=flags)))
    try:
        for _ in range(3):
            assert job.stdout.readline()
        time.sleep(1.3)
    finally:
        job.terminate()
        finish(job, status=None)
    screen = run("analyze", "--salvage", folder / "run.tmill").text.splitlines()
    return [line for line in screen if not line.startswith("Note:")], analysis(folder / "run.tmill", "--salvage")


def cycle_of(result):
    return sorted(
        (step["rank"], step["function"], step["waits_for"]["kind"], step["waits_for"]["rank"], step["waits_for"]["tag"])
        for step in result["deadlock"]["cycle"]
    )


def test_two_ranks_receive_from_each_other_and_the_third_cannot_finalize(tmp_path):
    lines, result = stopped(tmp_path, "pair")
    assert cycle_of(result) == [(1, "MPI_Recv", "sender", 2, 7), (2, "MPI_Recv", "sender", 1, 7)]
    assert result["deadlock"]["ranks"] == [0, 1, 2]
    assert lines[0] == "Deadlock: 2 ranks wait for each other in a cycle, and 1 more cannot go on."
    assert "   rank 1 waits in MPI_Recv under receive (stuck.c:9) for a message from rank 2 with tag 7" in lines[1:3]
    assert lines[4].startswith("   rank 0: in MPI_Finalize under main")


@pytest.mark.parametrize(("implementation", "flags"), [("mpich", []), ("openmpi", ["--no-stacks"])])
def test_a_ring_of_sends(tmp_path, implementation, flags):
    _, result = stopped(tmp_path, "ring", implementation, flags)
    assert cycle_of(result) == [(rank, "MPI_Ssend", "receiver", (rank + 1) % 3, 5) for rank in range(3)]


def test_a_wildcard_receive_against_a_barrier(tmp_path):
    _, result = stopped(tmp_path, "barrier")
    assert cycle_of(result) == [(0, "MPI_Barrier", "collective", 1, None), (1, "MPI_Recv", "sender", 0, None)]


def test_waiting_for_a_rank_that_still_works_is_no_deadlock(tmp_path):
    lines, result = stopped(tmp_path, "slow")
    assert result["deadlock"] is None
    assert [(place["function"], (place["waits_for"] or {}).get("rank")) for place in result["unfinished"]] == [
        ("MPI_Waitall", 2),
        ("MPI_Waitall", 0),
        ("compute", None),
    ]
    assert lines[:2] == ["The run did not finish. It was last seen here:", "   rank 2: in compute under main"]


def test_a_finished_run_has_neither(tmp_path):
    run(*recorded("true")[1:], cwd=tmp_path)
    result = analysis(tmp_path / "run.tmill")
    assert (result["deadlock"], result["unfinished"]) == (None, [])
