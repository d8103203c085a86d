"""Small runs whose waits are worked out by hand."""

import pytest

from support.enums import ROOT_SELF, ROOT_THIS_GROUP, Collective, Paradigm
from support.parallel_runs import Run, analyze, call, collective, message, receive, request, send, waits_of
from support.program import run


@pytest.fixture
def report(fresh):
    return lambda trace, *arguments: analyze(trace.save(fresh()), *arguments)


def gaps(report):
    return {key: count for key, count in report["matching"].items() if count and key != "notes"}


def test_late_sender_and_who_it_was(report):
    trace = Run(2)
    receive(trace.rank[0], 10, 90, 1)
    send(trace.rank[1].enter(0, "solve"), 70, 80, 0).leave(90, "solve")
    found = report(trace)
    assert waits_of(found) == {("late_sender", 0, "MPI_Recv"): 60}
    (late,) = found["waits"]["late_sender"]["places"][0]["late"]
    assert (late["rank"], late["call_path"], late["total_ns"]) == (1, ["solve", "MPI_Send"], 60)


def test_late_receiver_only_while_the_send_lasts(report):
    trace = Run(2)
    send(send(trace.rank[0], 10, 60, 1), 70, 80, 1)
    receive(receive(trace.rank[1], 45, 60, 0), 80, 90, 0)
    assert waits_of(report(trace)) == {("late_receiver", 0, "MPI_Send"): 35}


@pytest.mark.parametrize(("name", "expected"), [("MPI_Waitall", 50), ("MPI_Testall", 0)])
def test_a_multi_wait_takes_the_latest_sender_and_no_receiver(report, name, expected):
    trace = Run(3)
    for id in (1, 2):
        call(trace.rank[0], id, id, "MPI_Irecv", request("mpi_irecv_request", id))
        send(trace.rank[id], 30 * id, 30 * id + 1, 0)
    call(trace.rank[0], 3, 4, "MPI_Isend", message("mpi_isend", 1, request_id=3))
    receive(trace.rank[1], 90, 95, 0)
    done = [request("mpi_isend_complete", 3), *(message("mpi_irecv", id, request_id=id) for id in (2, 1))]
    call(trace.rank[0], 10, 100, name, last=done)
    assert waits_of(report(trace)) == ({("late_sender", 0, name): expected} if expected else {})


def test_receives_match_in_the_order_of_posting(report):
    trace = Run(2)
    for id in (1, 2):
        call(trace.rank[0], id, id, "MPI_Irecv", request("mpi_irecv_request", id))
    call(trace.rank[0], 10, 75, "MPI_Wait", last=[message("mpi_irecv", 1, request_id=2)])
    call(trace.rank[0], 80, 85, "MPI_Wait", last=[message("mpi_irecv", 1, request_id=1)])
    send(send(trace.rank[1], 20, 21, 0), 70, 71, 0)
    assert waits_of(report(trace)) == {("late_sender", 0, "MPI_Wait"): 60}


def test_a_receive_whose_posting_is_not_recorded(report):
    trace = Run(2)
    for start, sent in ((0, 40), (100, 101)):
        call(
            trace.rank[0].call(start, start, "MPI_Irecv"),
            start + 10,
            start + 50,
            "MPI_Wait",
            last=[message("mpi_recv", 1)],
        )
        send(trace.rank[1], sent, start + 45, 0)
    found = report(trace)
    assert waits_of(found) == {("late_sender", 0, "MPI_Wait"): 30}
    assert gaps(found) == {"matched_messages": 2, "receives_without_posts": 2}


def test_threads_that_use_the_same_request_id(report):
    trace = Run(2, threads=2)
    for tag, thread in enumerate(trace.threads[0]):
        call(thread, tag, tag, "MPI_Irecv", request("mpi_irecv_request", 1))
        call(thread, 10, 50 + 30 * tag, "MPI_Wait", last=[message("mpi_irecv", 1, tag, request_id=1)])
        send(trace.rank[1], 40 + 30 * tag, 41 + 30 * tag, 0, tag=tag)
    found = report(trace)
    assert waits_of(found) == {("late_sender", 0, "MPI_Wait"): 30, ("late_sender", 2, "MPI_Wait"): 60}
    assert gaps(found) == {"matched_messages": 2}


# The ranks enter at 10, 40, 20 and 70.
@pytest.mark.parametrize(
    ("op", "fields", "state", "expected"),
    [
        (Collective.BARRIER, {}, "wait_barrier", [60, 30, 50, 0]),
        (Collective.ALLREDUCE, {}, "wait_nxn", [60, 30, 50, 0]),
        (Collective.ALLTOALLV, {"sent": [8, 8, 8, 0], "received": [8, 8, 0, 8]}, "wait_nxn", [30, 0, 0, 0]),
        (Collective.BCAST, {"root": [1] * 4}, "late_broadcast", [30, 0, 20, 0]),
        (Collective.SCATTERV, {"root": [3] * 4, "received": [0, 8, 8, 8]}, "late_broadcast", [0, 30, 50, 0]),
        (Collective.REDUCE, {"root": [2] * 4}, "early_reduce", [0, 0, 50, 0]),
        (Collective.GATHERV, {"root": [0] * 4, "sent": [8, 8, 8, 0]}, "early_reduce", [30, 0, 0, 0]),
        (Collective.SCAN, {}, "early_scan", [0, 0, 20, 0]),
    ],
)
def test_collectives(report, op, fields, state, expected):
    trace = Run(4)
    for rank, start in enumerate([10, 40, 20, 70]):
        collective(trace.rank[rank], start, 100, op, **{key: values[rank] for key, values in fields.items()})
    name = f"MPI_{op.name.capitalize()}"
    assert waits_of(report(trace)) == {(state, rank, name): time for rank, time in enumerate(expected) if time}


def test_a_broadcast_across_an_inter_communicator(report):
    trace = Run(3)
    comm = trace.define("inter_comm", group_a=trace.mpi_group([2, 0]), group_b=trace.mpi_group([1]))
    collective(trace.rank[0], 50, 60, Collective.BCAST, ROOT_SELF, received=0, comm=comm)
    collective(trace.rank[1], 10, 60, Collective.BCAST, 1, sent=0, comm=comm)
    collective(trace.rank[2], 80, 90, Collective.BCAST, ROOT_THIS_GROUP, sent=0, received=0, comm=comm)
    assert waits_of(report(trace)) == {("late_broadcast", 1, "MPI_Bcast"): 40}


def test_finalize(report):
    trace = Run(3)
    for timeline, start, end in zip(trace.rank, [10, 30, 80], [90, 50, 90], strict=True):
        timeline.call(start, end, "MPI_Finalize")
    found = report(trace)
    assert waits_of(found) == {("wait_finalize", 0, "MPI_Finalize"): 70, ("wait_finalize", 1, "MPI_Finalize"): 20}
    assert not gaps(found)


def test_openmp_barriers_have_one_path_on_all_threads(report):
    trace = Run(1, threads=2)
    trace.rank[0].enter(0, "main").add(5, "thread_fork")
    for thread, first, second in zip(trace.threads[0], [20, 45], [90, 60], strict=True):
        thread.add(10, "thread_team_begin", thread_team=1).enter(10, "!$omp parallel")
        thread.call(first, 50, "!$omp barrier").call(second, 100, "!$omp implicit barrier")
        thread.leave(100, "!$omp parallel").add(100, "thread_team_end", thread_team=1)
    trace.rank[0].leave(110, "main")
    assert waits_of(report(trace)) == {
        ("omp_barrier", 0, "main/!$omp parallel/!$omp barrier"): 25,
        ("omp_implicit_barrier", 1, "main/!$omp parallel/!$omp implicit barrier"): 30,
    }


def test_a_task_that_runs_in_a_barrier_is_no_wait(report):
    trace = Run(1, threads=2)
    trace.threads[0][0].enter(0, "!$omp barrier").call(10, 40, "task").leave(100, "!$omp barrier")
    trace.threads[0][1].call(90, 100, "!$omp barrier")
    assert waits_of(report(trace)) == {("omp_barrier", 0, "!$omp barrier"): 60}


def test_lock_contention(report):
    trace = Run(1, threads=3)
    times = [(0, 1, 50), (10, 52, 60), (70, 75, 80)]  # the third finds it free
    for order, (thread, (asks, gets, frees)) in enumerate(zip(trace.threads[0], times, strict=True)):
        lock = {"model": Paradigm.OPENMP, "lock_id": 3, "acquisition_order": order}
        call(thread, asks, gets, "pthread_mutex_lock", last=[("thread_acquire_lock", lock)]).call(gets, frees, "update")
        call(thread, frees, frees + 1, "pthread_mutex_unlock", ("thread_release_lock", lock))
    found = report(trace)
    assert waits_of(found) == {("lock_contention", 1, "pthread_mutex_lock"): 40}
    assert found["findings"][0]["text"].endswith("main holds the lock, in update")


def test_the_critical_path_follows_a_join(report):
    trace = Run(1, threads=2)
    call(trace.rank[0].call(0, 10, "start"), 10, 100, "pthread_join", last=[("thread_wait", {"sequence_count": 4})])
    trace.threads[0][1].call(10, 90, "work").add(90, "thread_end", sequence_count=4)
    rows = report(trace)["critical_path"]["call_paths"]
    assert {row["function"]: row["total_ns"] for row in rows} == {"start": 10, "work": 80, "pthread_join": 10}


def test_what_does_not_match_is_counted_and_stalls_nothing(report):
    trace = Run(3)
    send(receive(trace.rank[0], 0, 10, 1, tag=5), 10, 20, 1, tag=6)
    send(receive(trace.rank[0], 30, 50, 1), 50, 51, 1, comm=9)
    send(trace.rank[1], 80, 81, 0)
    collective(trace.rank[0], 90, 100, Collective.BARRIER)
    collective(trace.rank[1], 95, 100, Collective.BARRIER)
    found = report(trace)
    assert waits_of(found) == {("late_sender", 0, "MPI_Recv"): 20, ("wait_barrier", 0, "MPI_Barrier"): 5}
    assert gaps(found) == {
        "matched_messages": 1,
        "ranks_without_events": 1,
        "unmatched_sends": 2,
        "unmatched_receives": 1,
        "unknown_partners": 1,
        "clock_violations": 1,
        "worst_clock_violation_ns": 30,
        "incomplete_collectives": 1,
    }


def test_waits_in_a_circle_end(report):
    trace = Run(2)
    for rank in (0, 1):
        send(receive(trace.rank[rank], 0, 50, 1 - rank), 50, 60, 1 - rank)
    assert report(trace)["critical_path"]["total_ns"] == 60


def skewed(meets):
    """Rank 1's clock is 500 behind, so that rank 0 seems late, though it is rank 1 that is, by 200 each time."""
    trace = Run(2)
    for start in (1000, 2000, 3000):
        trace.rank[0].call(start, start + 100, "assemble")
        trace.rank[1].call(start - 500, start - 200, "assemble")
        if meets:
            collective(trace.rank[0], start + 100, start + 310, Collective.ALLREDUCE)
            collective(trace.rank[1], start - 200, start - 190, Collective.ALLREDUCE)
        else:
            receive(send(trace.rank[0], start + 100, start + 100, 1), start + 100, start + 310, 1)
            send(receive(trace.rank[1], start - 200, start - 200, 0), start - 200, start - 190, 0)
    return trace


def test_clocks_are_aligned_on_request(report, fresh):
    assert report(skewed(meets=True))["findings"][0]["cause"]["rank"] == 0
    assert "by up to 290 ns" in run("analyze", skewed(meets=True).save(fresh())).text
    found = report(skewed(meets=True), "--clocks", "aligned")
    assert waits_of(found) == {("wait_nxn", 0, "MPI_Allreduce"): 600}
    assert found["findings"][0]["text"].endswith("rank 1 is late, in assemble")
    assert [thread["clock_shift_ns"] for thread in found["threads"]] == [0, 500]
    assert (found["start_ns"], found["duration_ns"], found["matching"]["clock_violations"]) == (1000, 2310, 3)


def test_without_collectives_clocks_move_until_no_message_runs_backwards(report):
    found = report(skewed(meets=False), "--clocks", "aligned")
    assert [thread["clock_shift_ns"] for thread in found["threads"]] == [0, 300]


def test_eztrace_s_clocks_are_aligned_unless_declined(report):
    trace = skewed(meets=True)
    trace.region("EZTrace finalize")
    assert report(trace)["matching"]["largest_clock_shift_ns"] == 500
    assert report(trace, "--clocks", "recorded")["matching"]["largest_clock_shift_ns"] == 0


def test_waiting_for_eztrace_to_start_is_left_out(report):
    """Rank 0 starts to record 5000 after rank 1, and comes to the barrier 10 later."""
    trace = Run(2)
    collective(trace.rank[0].call(0, 10, "assemble"), 10, 20, Collective.BARRIER).call(20, 120, "assemble")
    collective(trace.rank[1], 0, 5020, Collective.BARRIER).call(5020, 5420, "assemble")
    collective(trace.rank[0], 120, 430, Collective.ALLREDUCE)
    collective(trace.rank[1], 5420, 5430, Collective.ALLREDUCE)
    assert report(trace, "--clocks", "aligned")["waits"]["wait_barrier"]["total_ns"] == 5010
    trace.region("EZTrace finalize")
    found = report(trace)
    assert waits_of(found) == {("wait_nxn", 0, "MPI_Allreduce"): 300, ("wait_barrier", 1, "MPI_Barrier"): 10}
    assert found["findings"][0]["text"].endswith("rank 1 is late, in assemble")
    assert (
        "waits while the tracer was starting: 1, until 0.000005 s; that time is left out" in found["matching"]["notes"]
    )
    assert (found["efficiency"]["start_ns"], found["critical_path"]["total_ns"]) == (5000, 5430)


def test_a_buffered_send_waits_for_no_receiver(report):
    trace = Run(2)
    call(trace.rank[0].call(0, 1, "MPI_Bsend_init"), 10, 100, "MPI_Bsend", message("mpi_send", 1))
    receive(trace.rank[1], 60, 110, 0)
    found = report(trace)
    assert (waits_of(found), gaps(found)) == ({}, {"matched_messages": 1})
