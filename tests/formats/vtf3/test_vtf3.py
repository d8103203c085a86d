"""convert --to vtf3, in both of its forms."""

import random

import pytest

from support import expected, judge, real_traces, samples, vtf
from support.builder import Builder
from support.byte_writer import write as write_bytes
from support.enums import Collective, GroupType, IoMode, Paradigm, Type
from support.program import run
from support.records import UNDEFINED


@pytest.fixture(params=vtf.FORMS)
def form(request):
    return request.param


@pytest.fixture
def write(fresh, form):
    """Converts a trace and reads it back; the file also gets the `warnings`."""

    def write(trace, *arguments):
        out, anchor = fresh().with_suffix(".vtf"), trace.write(fresh()) if isinstance(trace, Builder) else trace
        result = run("convert", anchor, "-o", out, *vtf.FORMS[form], *arguments)
        found = vtf.File(out)
        found.warnings = result.warnings
        return found

    return write


def calls_of(trace, cpus, origin=0):
    calls = [
        (cpus[id], name, call.start - origin, None if call.end is None else call.end - origin)
        for id, found in expected.calls_by_location(trace)
        for call, name in found
    ]
    return sorted(calls, key=lambda call: (*call[:3], call[3] is None, call[3]))


def two_ranks():
    trace = Builder()
    return trace, *trace.ranks([0, 1]), trace.communicator("world", [0, 1])


def example():
    """The trace behind the lines and bytes that the format's own writer gave."""
    trace = Builder(resolution=10**6)
    first, second = trace.location("P", "P"), trace.location("", "")
    trace.mpi_group([0, 1], GroupType.COMM_LOCATIONS)
    trace.define("comm", 7, group=trace.mpi_group([0, 1]))
    main = trace.define("region", 1, name="main")
    trace.define("group", name="App", members=[main], group_type=GroupType.REGIONS)
    handle = trace.define("io_handle", file=trace.define("io_regular_file", name="f"))
    first.enter(10, main).add(11, "mpi_send", receiver=1, communicator=7, msg_tag=5, msg_length=64)
    second.add(12, "mpi_recv", sender=0, communicator=7, msg_tag=5, msg_length=64)
    first.add(13, "mpi_collective_begin").add(14, "io_operation_begin", handle=handle, bytes_request=99)
    first.add(16, "mpi_collective_end", communicator=7, size_sent=8, size_received=8).leave(20, main)
    return trace


def test_the_lines_of_the_example(tmp_path):
    run("convert", example().write(tmp_path / "trace"), "-o", tmp_path / "out", "--to", "vtf3")
    assert (tmp_path / "out").read_text().splitlines() == [
        "           VERSION 1",
        '           CREATOR "otf2vtf3"',
        "           CLKPERIOD 1e-06",
        "           NCPUS 2",
        '           CPUSYM 1 "P"',
        '           SYMBOL "App" 1 "main"',
        "           COMDEF 7 2 0:0:1 1:1:1",
        '           GLOBALOPTOKEN 1 "MPI_Barrier"',
        '           IOFILE 0 -32767 "f"',
        '        10 EXCHANGE ON CPUID 1 DOWNTO "App" 1 CLUSTER 0',
        "        11 SENDMSG  7 5 FROM 1 TO 2 LEN 64",
        "        12 RECVMSG  7 5 BY 2 FROM 1 LEN 64",
        "        13 GLOBALOP 1 ON 1 7 1 8 8          3",
        "        14 FILEIOBEGIN READ ON CPUID 1 0 99",
        '        20 EXCHANGE ON CPUID 1 FROM "App" 1 UPTO "NOACT" CLUSTER 0',
    ]


def test_the_binary_test_vector(tmp_path):
    run("convert", example().write(tmp_path / "trace"), "-o", tmp_path / "out.vpt", "--binary")
    data = (tmp_path / "out.vpt").read_bytes()
    assert data.startswith(bytes.fromhex("55aaa55a42505649 04000000 0200 01000000"))
    assert (
        bytes.fromhex("21000000 4600 0000000000002440 00000000 00000000 ffffffff 01000000 01000000 816967ff 01") in data
    )
    assert bytes.fromhex("2a000000 dc00") in data


def test_an_application(write):
    trace = samples.application(steps=1, resolution=2_394_000_123)
    found = write(trace)
    assert found.period == 1 / 2_394_000_123
    assert found.of("cpu") == [(0, "rank 0: main"), (1, "rank 1: main")]
    assert [state[0] for state, _, _ in found.of("symbol")] == ["Application", "Application", "MPI"]
    assert found.calls() == calls_of(trace, {0: 0, 1: 1})
    assert (found.of("operation"), found.of("io_file")) == ([(2, "MPI_Bcast")], [(0, "result.dat")])
    assert [event for event in found.events if event[0] not in ("call", "return") and event[2] == 1] == [
        ("send", 2111, 1, 0, 0, 0, 64, None),
        ("receive", 2121, 1, 0, 0, 0, 64, None),
        ("collective", 2301, 1, 2, 0, 1, 0, 0, 50),
        ("io_begin", 2501, 1, "write", 0, 8),
        ("io_end", 2551, 1, "write", 0, 8),
    ]
    assert found.warnings[1].endswith("6 (first: location 0; by kind: 2 metric, 2 rma_put, 2 rma_op_complete_blocking)")


def test_cpus_go_by_process_and_communicators_list_them(write):
    trace = Builder()
    for id, process in [(50, "b"), (40, "a"), (30, "b"), (20, "a"), (10, "c")]:
        trace.location(f"t{id}", process, id)
    trace.mpi_group([40, 50, 10], GroupType.COMM_LOCATIONS)
    pair, globals = trace.communicator("pair", [2, 0]), trace.communicator("global", [2, 1], group_flags=1)
    inter = trace.define("inter_comm", group_a=trace.mpi_group([0]), group_b=trace.mpi_group([1, 2]))
    alone = trace.communicator("self", [], group_type=GroupType.COMM_SELF)
    for time, (communicator, rank) in enumerate([(pair, 0), (globals, 1), (inter, 1), (alone, 0), (pair, 9)]):
        trace.streams[40].add(time, "mpi_isend", receiver=rank, communicator=communicator, msg_length=2**40)
    found = write(trace)
    assert [name for _, name in found.of("cpu")] == ["b: t50", "b: t30", "a: t40", "a: t20", "c: t10"]
    assert found.of("communicator") == [
        (pair, 2, [4, 4, 1, 2, 2, 1]),
        (globals, 2, [4, 4, 1, 0, 0, 1]),
        (inter, 3, [2, 2, 1, 0, 0, 1, 4, 4, 1]),
    ]
    assert [event[1:4] for event in found.of("send")] == [(2, 4, pair), (2, 0, globals), (2, 4, inter), (2, 2, None)]
    assert {event[5] for event in found.of("send")} == {2**31 - 1}
    assert found.warnings[0].endswith("by kind: 1 mpi_isend)")


def test_sources(write):
    trace, first, _, world = two_ranks()
    trace.region("f", source_file="f.c", begin_line_number=3, paradigm=Paradigm.MPI)
    place = trace.define("source_code_location", file="main.c", line_number=9)
    here = [trace.attribute("from", Type.SOURCE_CODE_LOCATION, place)]
    first.enter(1, "f", here).add(2, "mpi_send", here, communicator=world).add(3, "mpi_recv", here, communicator=world)
    found = write(first.leave(4, "f").builder)
    assert found.of("symbol") == [(("MPI", 0), "f", ("f.c", 3))]
    assert [event[-1] for event in found.events] == [("main.c", 9)] * 3 + [None]


def test_operations_stand_at_their_begin_however_late_they_end(write, fresh):
    trace, first, second, world = two_ranks()
    unfiled = trace.define("io_handle", name="stdout")
    first.add(1, "non_blocking_collective_request", request_id=4).add(
        2, "non_blocking_collective_request", request_id=5
    )
    first.add(3, "io_operation_begin", handle=unfiled, mode=IoMode.WRITE, bytes_request=9, matching_id=1)
    first.add(4, "io_operation_begin", handle=unfiled, mode=IoMode.FLUSH, matching_id=2)
    first.add(5, "io_operation_begin", handle=unfiled, bytes_request=7, matching_id=3)
    second.extend(samples.random_calls(random.Random(1), [trace.region("f")], 17_000, start=10))
    fields = {"collective_op": Collective.ALLREDUCE, "communicator": world, "root": UNDEFINED, "size_sent": 6}
    first.add(2**40, "non_blocking_collective_complete", request_id=4, **fields)
    first.add(2**40, "mpi_collective_end", **fields).add(2**40, "io_operation_cancelled", handle=unfiled, matching_id=3)
    first.add(2**41, "io_operation_complete", handle=unfiled, bytes_result=2**33, matching_id=1)
    found = write(write_bytes(trace, fresh()))
    assert [event for event in found.events if event[2] == 0] == [
        ("collective", 1, 0, 44, world, -1, 6, 0, 2**40 - 1),
        ("io_begin", 3, 0, "write", 0, 2**31 - 1),
        ("io_begin", 5, 0, "read", 0, 0),
        ("collective", 2**40, 0, 12, world, -1, 6, 0, 0),
        ("io_end", 2**40, 0, "read", 0, 0),
        ("io_end", 2**41, 0, "write", 0, 2**31 - 1),
    ]
    assert found.of("operation") == [(44, "MPI_Iallreduce"), (12, "MPI_Allreduce")]
    assert found.of("io_file") == [(0, "stdout")]
    assert len(found.events) == len(second.events) + 6
    assert found.warnings[0].endswith("by kind: 1 io_operation_begin, 1 non_blocking_collective_request)")


def test_matched_receives_take_their_probes_envelope(write, fresh):
    trace, first, _, world = two_ranks()
    for id in (1, 2):
        first.add(id, "mpi_probe", sender=1, communicator=world, msg_tag=10 + id, message_id=id)
    first.add(3, "mpi_imrecv_request", message_id=1, request_id=8).add(4, "mpi_mrecv", message_id=2, msg_length=20)
    first.add(5, "mpi_imrecv", request_id=8, msg_length=10).add(6, "mpi_mrecv", message_id=3)
    found = write(write_bytes(trace, fresh()))
    assert found.of("receive") == [(4, 0, 1, world, 12, 20, None), (5, 0, 1, world, 11, 10, None)]
    assert found.warnings[0].endswith("by kind: 1 mpi_mrecv)")


def test_untidy_calls_follow_the_rules(write):
    rng, trace = random.Random(3), Builder()
    regions = [*map(trace.region, "abcd"), 77]
    for _ in range(40):
        trace.location().extend(samples.random_calls(rng, regions, 40, untidiness=0.2))
    found = write(trace)
    assert found.calls() == calls_of(trace, range(40))
    assert found.of("symbol")[-1][1] == "UnknownRegion 77"


def test_ticks_stay_as_they_are_while_a_double_holds_them(write):
    for last, origin in [(2**53, 0), (2**53 + 1, 2**53 - 2)]:
        trace = Builder(offset=5)
        trace.location().call(last - 3, last, "f")
        found = write(trace)
        assert found.calls() == calls_of(trace, [0], origin)
        assert [f"{origin} ticks earlier" in line for line in found.warnings] == [True] * bool(origin)


def test_filters(write):
    found = write(samples.application(), "--processes", "rank 1", "--from", "3050ns", "--until", "3150ns")
    assert found.calls() == [(1, "MPI_Sendrecv", 3101, 3150), (1, "main", 3050, 3150), (1, "solve", 3050, 3150)]
    assert found.of("send") == [(3111, 1, 0, 0, 1, 64, None)]


def test_names_stay_inside_their_records(write, form):
    trace = samples.awkward_names()
    trace.description = b'first "line"\nsecond'
    trace.streams[0].call(5, 6, "x" * 70_000)
    names = [*map(samples.readable, samples.AWKWARD_NAMES), "x" * (70_000 if form == "ascii" else 65_535)]
    if form == "ascii":
        names = [name.translate(str.maketrans('"\n\r\t', "'   ")) for name in names]
    found = write(trace)
    assert [samples.readable(name) for _, name, _ in found.of("symbol")] == names
    assert [samples.readable(name) for _, name in found.of("cpu")] == names[:-1]
    assert found.of("comment") == [(0, 'first "line"'), (0, "second")]


def test_every_record_is_sound(write):
    found = write(samples.every_record(draw=lambda rng, width: rng.choice([0, 1, 2, 2**width - 1])))
    assert {event[0] for event in found.events} >= {"call", "return", "collective", "io_begin"}


@pytest.mark.parametrize("name", ["ping-pong-otf2-papi", "mpi-tags-casita", "mpi-custom-communicator"])
def test_real_traces(write, name):
    anchor = real_traces.anchor(name)
    trace, found = judge.read(anchor), write(anchor)
    names, cpus = expected.Names(trace), {name: cpu for cpu, name in found.of("cpu")}
    cpus = {id: cpus[f"{names.group(id)}: {names.thread(id)}"] for id in names.locations}
    assert found.calls() == calls_of(trace, cpus)
    sent = sorted((cpu, peer, *rest) for _, cpu, peer, *rest, _ in found.of("send"))
    assert sent == sorted((peer, cpu, *rest) for _, cpu, peer, *rest, _ in found.of("receive"))
    kinds = [record.kind for stream in trace.streams.values() for _, record in stream.events]
    assert len(sent) == kinds.count("mpi_send") + kinds.count("mpi_isend")
    assert len(found.of("collective")) == kinds.count("mpi_collective_end")
