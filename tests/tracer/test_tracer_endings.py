"""The run that went wrong keeps its trace."""

import os
import signal
import time

import pytest

from support.program import finish, run
from support.tracing import Recording, launch, program, recorded


def start_wrong(implementation, folder, ending):
    return launch(implementation, folder, (2, *recorded(program("wrong.c", implementation), ending)))


def check_rank(recording, rank, last_call):
    assert recording.paths("calling_context_leave", rank)["app", "main", "MPI_Allreduce"] == 1000
    last = recording.of_kind("calling_context_enter", rank)[-1]
    assert recording.path(last.fields["calling_context"]) == ("app", "main", last_call)
    if last_call == "MPI_Recv":
        awaits = recording.events[rank][-1]
        names = {id: recording.strings[fields["name"]] for id, fields in recording.defined("attribute").items()}
        assert (awaits.kind, recording.strings[awaits.fields["string"]]) == ("parameter_string", "sender")
        assert {names[id]: value for id, _, value in awaits.attributes} == {
            "communicator": 0,
            "peer": 1 - rank,
            "tag": 7,
        }


@pytest.mark.parametrize(
    ("implementation", "ending"),
    [("openmpi", "MPI_Abort"), ("openmpi", "abort"), ("openmpi", "fault"), ("mpich", "MPI_Abort"), ("mpich", "fault")],
)
def test_one_rank_fails(tmp_path, implementation, ending):
    result = finish(start_wrong(implementation, tmp_path, ending), status=None)
    assert result.status
    if implementation == "openmpi":
        assert result.status == {"MPI_Abort": 3, "abort": 134, "fault": 139}[ending]
        assert ("Process received signal" in result.stderr) == (ending != "MPI_Abort")  # its own handler still runs
    recording = Recording(tmp_path / "run.tmill", "--salvage")
    check_rank(recording, 0, "MPI_Recv")
    check_rank(recording, 1, "MPI_Abort" if ending == "MPI_Abort" else "MPI_Barrier")


def test_a_deadlock_is_readable_while_it_hangs_and_after_each_signal(tmp_path):
    job = start_wrong("openmpi", tmp_path, "hang")
    ranks = [int(job.stdout.readline()) for _ in range(2)]
    try:
        time.sleep(1.5)
        hanging = Recording(tmp_path / "run.tmill", "--salvage")
        assert "--salvage" in run("info", tmp_path / "run.tmill", status=1).stderr
    finally:
        os.kill(ranks[0], signal.SIGKILL)
        finish(job, status=None)
    for recording in hanging, Recording(tmp_path / "run.tmill", "--salvage"):
        for rank in 0, 1:
            check_rank(recording, rank, "MPI_Recv")
