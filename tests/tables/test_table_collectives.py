"""The collectives table."""

from support.builder import Builder
from support.enums import ROOT_NONE, ROOT_SELF, ROOT_THIS_GROUP, Collective


def two_ranks():
    trace = Builder()
    return trace, trace.ranks([10, 20]), trace.communicator("reversed", [1, 0])


def test_each_kind_in_the_order_they_end(convert):
    trace, (rank, _), comm = two_ranks()
    window = trace.define("rma_win", name="window", comm=comm)
    rank.add(1, "non_blocking_collective_request", request_id=5).add(2, "non_blocking_collective_request", request_id=6)
    rank.add(3, "mpi_collective_begin")
    sizes = {"communicator": comm, "size_sent": 8, "size_received": 16}
    rank.add(7, "mpi_collective_end", collective_op=Collective.BCAST, root=0, **sizes)
    rank.add(8, "non_blocking_collective_complete", collective_op=Collective.REDUCE, root=1, request_id=6, **sizes)
    rank.add(10, "rma_collective_begin")
    rank.add(15, "rma_collective_end", win=window, root=ROOT_NONE, bytes_sent=1, bytes_received=2)
    rank.add(20, "non_blocking_collective_complete", collective_op=Collective.SCAN, root=-1, request_id=5, **sizes)
    assert convert(trace).rows("collectives") == [
        (10, 3, 7, 4, "blocking", "bcast", "reversed", 20, 8, 16),
        (10, 2, 8, 6, "non_blocking", "reduce", "reversed", 10, 8, 16),
        (10, 10, 15, 5, "rma", "barrier", "reversed", None, 1, 2),
        (10, 1, 20, 19, "non_blocking", "scan", "reversed", None, 8, 16),
    ]


def test_every_operation_has_its_name(convert):
    trace, (rank, _), comm = two_ranks()
    for operation in Collective:
        rank.add(1, "mpi_collective_begin").add(1, "mpi_collective_end", collective_op=operation, communicator=comm)
    assert convert(trace).column("collectives", "operation") == [operation.name.lower() for operation in Collective]


def test_missing_begins_and_ends(convert):
    trace, (rank, _), comm = two_ranks()
    rank.add(1, "non_blocking_collective_request", request_id=9)
    rank.add(2, "mpi_collective_end", communicator=comm, root=ROOT_NONE)
    rank.add(3, "mpi_collective_begin").add(4, "non_blocking_collective_request", request_id=2)
    assert convert(trace).rows("collectives") == [
        (10, 2, 2, 0, "blocking", "barrier", "reversed", None, 0, 0),
        (10, 1, None, None, "non_blocking", None, None, None, None, None),
        (10, 3, None, None, "blocking", None, None, None, None, None),
        (10, 4, None, None, "non_blocking", None, None, None, None, None),
    ]


def test_roots_in_an_inter_communicator(convert):
    trace = Builder()
    ranks = trace.ranks([10, 20, 30])
    bridge = trace.define("inter_comm", name="bridge", group_a=trace.mpi_group([0, 1]), group_b=trace.mpi_group([2]))
    for rank, root in zip(ranks, [ROOT_THIS_GROUP, ROOT_SELF, 1], strict=True):
        rank.add(1, "mpi_collective_begin")
        rank.add(2, "mpi_collective_end", collective_op=Collective.BCAST, communicator=bridge, root=root)
    assert convert(trace).rows("collectives", "location root") == [(10, None), (20, 20), (30, 20)]
