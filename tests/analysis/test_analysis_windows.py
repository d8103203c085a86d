"""One-sided synchronisation, neighbourhood collectives and the tracer's pauses, on runs worked out by hand."""

import pytest

from support.enums import ROOT_NONE, Collective
from support.parallel_runs import Run, analyze, call, collective, waits_of

EXCLUSIVE, SHARED = 0, 1


@pytest.fixture
def report(fresh):
    return lambda trace: analyze(trace.save(fresh()))


def with_window(ranks):
    trace = Run(ranks)
    return trace, trace.define("rma_win", name="window", comm=0)


def cause_of(report):
    cause = report["findings"][0]["cause"]
    return cause["rank"], cause["function"], cause["total_ns"]


@pytest.mark.parametrize("blocks_in", ["MPI_Win_start", "MPI_Win_complete"])
def test_post_start_complete_and_wait(report, blocks_in):
    """Rank 0 is the target. It posts at 100, for which rank 1 waits, and rank 2 completes at 400."""
    trace, window = with_window(3)
    origins, target = trace.mpi_group([1, 2]), trace.mpi_group([0])

    def sync(rank, start, end, name):
        record = "rma_group_sync", {"win": window, "group": target if rank else origins}
        return call(trace.rank[rank], start, end, name, last=[record])

    trace.rank[0].call(0, 100, "prepare")
    sync(0, 100, 101, "MPI_Win_post")
    sync(0, 110, 410, "MPI_Win_wait")
    sync(1, 0, 105 if blocks_in == "MPI_Win_start" else 1, "MPI_Win_start")
    sync(1, 105 if blocks_in == "MPI_Win_start" else 1, 108, "MPI_Win_complete")
    trace.rank[2].call(0, 390, "assemble")
    sync(2, 390, 391, "MPI_Win_start")
    sync(2, 400, 405, "MPI_Win_complete")
    found = report(trace)
    late_post = 100 if blocks_in == "MPI_Win_start" else 99
    assert waits_of(found) == {("early_wait", 0, "MPI_Win_wait"): 290, ("late_post", 1, blocks_in): late_post}
    assert cause_of(found)[:2] == (2, "assemble")
    assert found["lost"]["unexplained_ns"] == 0


@pytest.mark.parametrize("blocks_in", ["MPI_Win_lock", "MPI_Win_unlock"])
@pytest.mark.parametrize(
    ("held", "wanted", "remote", "waits"),
    [(EXCLUSIVE, EXCLUSIVE, 2, True), (SHARED, EXCLUSIVE, 2, True), (SHARED, SHARED, 2, False), (0, 0, 0, False)],
)
def test_window_locks(report, blocks_in, held, wanted, remote, waits):
    """Rank 0 holds rank 2's window until 210. Rank 1 asks for a lock at 50, and goes on at 220."""
    trace, window = with_window(3)

    def lock(timeline, times, kind, target):
        fields = {"win": window, "remote": target, "lock_id": 0}
        call(timeline, *times[:2], "MPI_Win_lock", ("rma_request_lock", fields | {"lock_type": kind}))
        if times[2] > times[1]:
            timeline.call(times[1], times[2], "update")
        call(timeline, *times[2:], "MPI_Win_unlock", last=[("rma_release_lock", fields)])

    lock(trace.rank[0], (0, 5, 205, 210), held, 2)
    lock(trace.rank[1], (50, 220, 220, 225) if blocks_in == "MPI_Win_lock" else (45, 50, 50, 220), wanted, remote)
    found = report(trace)
    assert waits_of(found) == ({("window_lock_contention", 1, blocks_in): 160} if waits else {})
    if waits:
        assert found["findings"][0]["text"].endswith("rank 0 holds the lock, in update")


def test_a_fence_and_who_was_late(report):
    trace, window = with_window(3)
    end = "rma_collective_end", {"collective_op": Collective.BARRIER, "win": window, "root": ROOT_NONE}
    for timeline, worked in zip(trace.rank, (10, 300, 10), strict=True):
        call(
            timeline.call(0, worked, "assemble"), worked, 310, "MPI_Win_fence", ("rma_collective_begin", {}), last=[end]
        )
    found = report(trace)
    assert waits_of(found) == {("wait_fence", rank, "MPI_Win_fence"): 290 for rank in (0, 2)}
    assert (cause_of(found), found["findings"][0]["inferred"]) == ((1, "assemble", 580), False)


@pytest.mark.parametrize("has_records", [True, False])
def test_only_neighbours_wait_in_a_neighbourhood_collective(report, has_records):
    """In a ring of four, rank 2 is late. Rank 0 is not its neighbour, and has left by then."""
    trace = Run(4)
    fields = {"collective_op": Collective.ALLGATHER, "communicator": 0, "root": ROOT_NONE, "size_sent": 8}
    records = [[("mpi_collective_begin", {})], [("mpi_collective_end", fields)]] if has_records else [[], []]
    for timeline, (worked, left) in zip(trace.rank, [(20, 30), (10, 510), (500, 510), (10, 510)], strict=True):
        call(timeline.call(0, worked, "assemble"), worked, left, "MPI_Neighbor_allgather", *records[0], last=records[1])
    found = report(trace)
    assert waits_of(found) == {("wait_neighbors", rank, "MPI_Neighbor_allgather"): 490 for rank in (1, 3)}
    assert (cause_of(found), found["findings"][0]["inferred"]) == ((2, "assemble", 980), True)
    assert found["matching"]["clock_violations"] == 0


@pytest.mark.parametrize("pause", ["flush", "off"])
def test_the_tracer_is_blamed_for_its_own_time(report, pause):
    trace = Run(2)
    collective(trace.rank[0].call(0, 100, "assemble"), 100, 610, Collective.BARRIER)
    paused = trace.rank[1].enter(0, "assemble")
    if pause == "flush":
        paused.add(50, "buffer_flush", stop_time=550)
    else:
        paused.add(50, "measurement_on_off", measurement_mode=2).add(550, "measurement_on_off", measurement_mode=1)
    collective(paused.leave(600, "assemble"), 600, 610, Collective.BARRIER)
    found = report(trace)
    assert cause_of(found) == (1, "(the tracer)", 500)
    assert (found["lost"]["tracer_ns"], found["lost"]["waits_ns"], found["efficiency"]["useful_ns"]) == (500, 500, 200)
    assert found["critical_path"]["call_paths"][0]["function"] == "(the tracer)"
