"""The traces that the page's tests look at."""

import itertools

from .builder import Builder
from .enums import GroupType, Type

MS = 10**6
WHOLE = (0, 100 * MS)
MARKUP = "</script><img src=x onerror=\"document.title='ran'\">"
NEEDLE = (50_004_100, 50_004_850)


def run():
    """Rows 0 and 1 are ranks, and rank 0 waits twice for rank 1. Rows 2 and 3 are the threads of a third rank."""
    trace = Builder()
    first, second, third = trace.ranks([0, 1, 2])
    message = {"communicator": trace.communicator("world", range(3)), "msg_length": 2048}
    power = trace.metric("power", unit="W", metric_mode=4)
    trace.region("solve", source_file="solver.c", begin_line_number=42)

    first.enter(0, "main").sample(0, power, 100)
    first.enter(2 * MS, "solve", [trace.attribute("cells", Type.UINT64, 4096)]).call(4 * MS, 8 * MS, "dot")
    first.leave(10 * MS, "solve")
    second.enter(0, "main").call(1 * MS, 19 * MS, "solve")
    for posted, sent in [(10 * MS, 20 * MS), (40 * MS, 70 * MS)]:
        second.enter(sent, "MPI_Send").add(sent, "mpi_send", receiver=0, **message).leave(sent + MS, "MPI_Send")
        first.enter(posted, "MPI_Recv").add(sent + 2 * MS, "mpi_recv", sender=1, **message)
        first.leave(sent + 2 * MS, "MPI_Recv").sample(sent + 2 * MS, power, 100 + sent // MS)
        second.call(sent + 2 * MS, sent + 28 * MS - sent // 10, "solve")
    first.enter(80 * MS, MARKUP, [trace.attribute(MARKUP, Type.STRING, trace.string(MARKUP))]).leave(95 * MS, MARKUP)

    third.enter(0, "main")
    for start in range(0, 100 * MS, 20_000):
        if start == 50 * MS:
            third.call(*NEEDLE, "needle")
        third.call(start + 6000, start + 19_000, "tick")
    trace.location(MARKUP, "rank 2", id=3).call(30 * MS, 60 * MS, "help")
    for rank in (first, second, third):
        rank.leave(100 * MS, "main")
    return trace


def sensors():
    """One row whose 400 short messages are too many to draw, and three rows with only a counter each."""
    trace = Builder()
    (rank,) = trace.ranks([0])
    world = trace.communicator("world", [0])
    rank.enter(0, "tick")
    for time in range(0, 100 * MS, MS // 4):
        rank.add(time, "mpi_send", receiver=0, communicator=world)
        rank.add(time + 1000, "mpi_recv", sender=0, communicator=world)
    rank.leave(100 * MS, "tick")
    for name in ("fan", "heat", "volts"):
        metric = trace.metric(name, metric_mode=4)
        trace.location(name, "node", location_type=3).sample(0, metric, 1).sample(90 * MS, metric, 2)
    return trace


def mostly_idle():
    """Row 0 is busy for a quarter of the run's first half, and then all the time. Row 1 has one exact call."""
    trace = Builder()
    stream, other = trace.ranks([0, 1])
    for start in range(0, 50 * MS, 20_000):
        stream.call(start, start + 5000, "kernel")
    stream.call(50 * MS, 100 * MS, "kernel")
    other.call(50 * MS, 100 * MS, "kernel")
    return trace


def many_rows(count):
    """A ring of ranks, of which only the last calls `last`."""
    trace = Builder()
    ranks = trace.ranks(range(count))
    message = {"communicator": trace.communicator("world", range(count)), "msg_length": 8}
    for index, rank in enumerate(ranks):
        rank.call(0, 90 * MS, "last" if index == count - 1 else "work").enter(90 * MS, "MPI_Sendrecv")
        rank.add(91 * MS, "mpi_send", receiver=(index + 1) % count, **message)
        rank.add(99 * MS, "mpi_recv", sender=(index - 1) % count, **message).leave(100 * MS, "MPI_Sendrecv")
    return trace


def far_apart(count=130, late=0):
    """A ring, in which rank 40 also sends 8 MiB to rank 77. The last rank waits for `late` in a barrier, the longest.

    The processes' names do not hold the word "rank". Ranks 1 and 2 send two messages that cross at 10.5 ms.
    """
    trace = Builder()
    ranks = [trace.location("main", f"P#{rank}", id=rank) for rank in range(count)]
    trace.mpi_group(range(count), GroupType.COMM_LOCATIONS)
    world = trace.communicator("world", range(count))

    def send(sender, sent, receiver, received, size=8):
        message = {"communicator": world, "msg_length": size}
        events.append((sent, sender, "mpi_send", message | {"receiver": receiver}))
        events.append((received, receiver, "mpi_recv", message | {"sender": sender}))

    events = []
    for rank in range(count):
        send(rank, MS, (rank + 1) % count, 2 * MS)
    send(40, 3 * MS, 77, 4 * MS, 8 << 20)
    send(1, 10 * MS, 2, 11 * MS, 100)
    send(2, 10 * MS, 1, 11 * MS, 200)
    send(3, 12 * MS, 120, 19 * MS, 300)
    for rank in ranks:
        rank.enter(0, "work")
    for time, rank, kind, fields in sorted(events, key=lambda event: event[0]):
        ranks[rank].add(time, kind, **fields)
    for number, rank in enumerate(ranks):
        arrival = {late: 80 * MS, count - 1: 20 * MS}.get(number, 70 * MS)
        end = 100 * MS if number == 1 else 90 * MS
        rank.leave(arrival, "work").enter(arrival, "MPI_Barrier").add(arrival, "mpi_collective_begin")
        rank.add(81 * MS, "mpi_collective_end", communicator=world, collective_op=0, root=0xFFFFFFFF)
        rank.leave(81 * MS, "MPI_Barrier").call(81 * MS, end, "output")
    return trace


LONG_NAME = "solver::kernels::detail::ParallelFor<Policy<{}>, Functor<Execution, Memory, Layout, {}>>::operator()"


def many_functions():
    """Row 0 calls 6,000 functions, of which "often" has the most calls and the least time. It also calls "copy" under
    two callers, and four functions whose long names are nearly alike. Row 1 has a total, and row 41 a gauge."""
    trace = Builder()
    first, second, *others = trace.ranks(range(42))
    for number in range(6000):
        first.call(number * 1000, number * 1000 + 500, f"f{number}")
    for number in range(20):
        first.call(7 * MS + number * 10, 7 * MS + number * 10 + 1, "often")
    first.enter(10 * MS, "read").call(11 * MS, 15 * MS, "copy").leave(20 * MS, "read")
    first.enter(20 * MS, "write").call(21 * MS, 39 * MS, "copy").leave(40 * MS, "write")
    for number, words in enumerate(itertools.product(["Cuda", "Serial"], ["Left", "Right"])):
        first.call((40 + 15 * number) * MS, (55 + 15 * number) * MS, LONG_NAME.format(*words))
    energy, heat = trace.metric("energy", unit="J", metric_mode=0), trace.metric("heat", unit="K", metric_mode=17)
    second.enter(0, "idle").sample(0, energy, 1_000_000).sample(50 * MS, energy, 1_000_005)
    second.sample(100 * MS, energy, 1_000_025).leave(100 * MS, "idle")
    for rank in others:
        rank.call(0, MS, "idle")
    others[-1].sample(MS, heat, 300).sample(91 * MS, heat, 309).sample(95 * MS, heat, 290)
    return trace
