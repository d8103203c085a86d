"""The messages table."""

from collections import Counter

import pytest

from support import real_traces
from support.builder import Builder
from support.enums import GLOBAL_MEMBERS, GroupType, Paradigm
from support.program import info

LOCATIONS = [40, 2**33, 10, 20]


def four_ranks():
    trace = Builder()
    return trace, trace.ranks(LOCATIONS), trace.communicator("world", range(4))


def test_sends_and_completed_receives(convert):
    trace, ranks, world = four_ranks()
    common = {"communicator": world, "msg_tag": 7}
    ranks[0].add(1, "mpi_send", receiver=1, msg_length=2**63 + 1, **common)
    ranks[0].add(2, "mpi_isend", receiver=2, msg_length=0, request_id=1, **common)
    ranks[0].add(3, "mpi_request_test", request_id=1).add(4, "mpi_isend_complete", request_id=1)
    ranks[1].add(5, "mpi_recv", sender=0, msg_length=2**63 + 1, **common)
    ranks[2].add(1, "mpi_irecv_request", request_id=1).add(2, "mpi_irecv_request", request_id=2)
    ranks[2].add(6, "mpi_irecv", sender=0, request_id=1, **common).add(7, "mpi_request_cancelled", request_id=2)
    assert convert(trace).rows("messages") == [
        (10, 6, "recv", 40, "world", 7, 0),
        (40, 1, "send", 2**33, "world", 7, 2**63 + 1),
        (40, 2, "send", 10, "world", 7, 0),
        (2**33, 5, "recv", 40, "world", 7, 2**63 + 1),
    ]


def test_sub_self_and_global_member_communicators(convert):
    trace, ranks, _ = four_ranks()
    odd = trace.communicator("odd", [3, 1])
    alone = trace.communicator("self", [], group_type=GroupType.COMM_SELF)
    untranslated = trace.communicator("global", [3, 1], group_flags=GLOBAL_MEMBERS)
    for communicator, rank in [(odd, 0), (odd, 1), (alone, 0), (untranslated, 3), (untranslated, 1)]:
        ranks[1].add(1, "mpi_send", receiver=rank, communicator=communicator)
    ranks[3].add(1, "mpi_recv", sender=0, communicator=alone)
    assert convert(trace).rows("messages", "location communicator peer") == [
        (20, "self", 20),
        (2**33, "odd", 20),
        (2**33, "odd", 2**33),
        (2**33, "self", 2**33),
        (2**33, "global", 20),
        (2**33, "global", 2**33),
    ]


def test_ranks_of_an_inter_communicator_are_in_the_other_group(convert):
    trace, ranks, world = four_ranks()
    groups = {"group_a": trace.mpi_group([0, 2]), "group_b": trace.mpi_group([3, 1])}
    bridge = trace.define("inter_comm", name="bridge", common_communicator=world, **groups)
    ranks[2].add(1, "mpi_send", receiver=0, communicator=bridge)
    ranks[3].add(2, "mpi_recv", sender=1, communicator=bridge)
    trace.location("worker", "rank 3", id=21).add(3, "mpi_send", receiver=0, communicator=bridge)
    assert convert(trace).rows("messages", "location communicator peer") == [
        (10, "bridge", 20),
        (20, "bridge", 10),
        (21, "bridge", 40),
    ]


def test_ranks_resolve_through_the_locations_of_their_own_paradigm(convert):
    trace = Builder()
    trace.define("group", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.OPENMP, members=[6, 5])
    sender, _ = trace.ranks([5, 6])
    trace.define("group", group_type=GroupType.COMM_LOCATIONS, paradigm=Paradigm.CUDA, members=[6, 5])
    sender.add(1, "mpi_send", receiver=1, communicator=trace.communicator("world", [0, 1]))
    assert convert(trace).column("messages", "peer") == [6]


def test_the_peer_is_null_where_the_trace_does_not_say(convert):
    trace, ranks, world = four_ranks()
    broken, groupless = trace.communicator("broken", [99]), trace.define("comm", name="groupless", group=77)
    for communicator, rank in [(world, 4), (world, -1), (broken, 0), (groupless, 0), (55, 0)]:
        ranks[0].add(1, "mpi_send", receiver=rank, communicator=communicator)
    tables = convert(trace)
    assert tables.column("messages", "peer") == [None] * 5
    assert "55" in tables.column("messages", "communicator")[-1]


def test_communicators_without_a_name_of_their_own_get_their_id(convert):
    trace, ranks, world = four_ranks()
    for communicator in [world, *(trace.communicator(name, [0]) for name in ("", "row", "row"))]:
        ranks[0].add(1, "mpi_send", communicator=communicator)
    assert convert(trace).column("messages", "communicator") == ["world", "<1>", "row <2>", "row <3>"]


def test_matched_probes_give_their_receives_a_sender(convert):
    trace, ranks, world = four_ranks()
    receiver = ranks[0]
    receiver.add(1, "mpi_probe", sender=3, communicator=world, msg_tag=1, message_id=-1)
    receiver.add(2, "mpi_probe", sender=1, communicator=world, msg_tag=2, message_id=8)
    receiver.add(3, "mpi_probe", sender=2, communicator=world, msg_tag=3, message_id=9)
    receiver.add(4, "mpi_imrecv_request", message_id=8, request_id=9)
    receiver.add(5, "mpi_mrecv", message_id=9, msg_length=300)
    receiver.add(6, "mpi_imrecv", request_id=9, msg_length=200)
    receiver.add(7, "mpi_mrecv", message_id=1234, msg_length=50)
    assert convert(trace).rows("messages") == [
        (40, 5, "recv", 10, "world", 3, 300),
        (40, 6, "recv", 2**33, "world", 2, 200),
        (40, 7, "recv", None, None, None, 50),
    ]


@pytest.mark.parametrize("name", ["ping-pong-otf2", "sstmacro-nonblocking", "mpi-custom-communicator", "partdiff-16x1"])
def test_each_real_send_has_its_receive(convert, name):
    anchor = real_traces.anchor(name)
    rows = convert(anchor).rows("messages", "direction location peer communicator tag bytes")
    sends = Counter((location, peer, *rest) for way, location, peer, *rest in rows if way == "send")
    receives = Counter((peer, location, *rest) for way, location, peer, *rest in rows if way == "recv")
    kinds = info(anchor)["event_kinds"]
    assert sends.total() == kinds.get("mpi_send", 0) + kinds.get("mpi_isend", 0)
    assert sends == receives
