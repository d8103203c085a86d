"""A copy of part of a trace pairs as the original does, for a reader that matches in order."""

import random
import subprocess
from collections import defaultdict

import pytest

from support import byte_writer, judge, needs, real_traces, vtf
from support.builder import Builder
from support.enums import GroupType, Paradigm, Type
from support.program import run

BEGINS = {"mpi_irecv_request", "non_blocking_collective_request", "mpi_collective_begin", "thread_team_begin"}
RECEIVES = {"mpi_recv", "mpi_irecv"}
COLLECTIVES = {"mpi_collective_end", "non_blocking_collective_complete"}
KINDS = BEGINS | RECEIVES | COLLECTIVES | {"mpi_send", "mpi_isend", "mpi_request_cancelled"}


class Matcher:
    """Pairs the n-th operation of each party to a channel. An operation is (location, time begun, time named)."""

    def __init__(self, trace):
        self.groups, self.comms = trace.defined("group"), trace.defined("comm")
        self.process = {id: fields["location_group"] for id, fields in trace.defined("location").items()}
        self.world = next(
            group["members"]
            for group in self.groups.values()
            if (group["group_type"], group["paradigm"]) == (GroupType.COMM_LOCATIONS, Paradigm.MPI)
        )
        self.channels = defaultdict(lambda: defaultdict(list))
        self.requests = {}
        events = [
            (time, id, number, record)
            for id, stream in trace.streams.items()
            for number, (time, record) in enumerate(stream.events)
            if record.kind in KINDS
        ]
        for order, (time, id, _, record) in enumerate(sorted(events, key=lambda event: event[:3])):
            self.take(order, time, id, record)

    def members(self, comm, own):
        group = self.groups[self.comms[comm]["group"]]
        alone = group["group_type"] == GroupType.COMM_SELF
        return (own,) if alone else tuple(self.process[self.world[member]] for member in group["members"])

    def take(self, order, time, id, record):
        kind, fields, _ = record
        own, comm = self.process[id], fields.get("communicator")
        request = (own, fields["request_id"]) if "request_id" in fields else (id, None)
        if kind == "thread_team_begin":
            self.channels["team", own, fields["thread_team"]][id].append((order, id, time, time))
        elif kind in BEGINS:
            self.requests[request] = order, time
        elif kind in COLLECTIVES or kind in RECEIVES:
            order, begun = (order, time) if kind == "mpi_recv" else self.requests.pop(request, (order, time))
            if kind in RECEIVES:
                channel, party = (comm, self.members(comm, own)[fields["sender"]], own, fields["msg_tag"]), "receiver"
            else:
                channel, party = ("collective", comm, self.members(comm, own)), own
            self.channels[channel][party].append((order, id, begun, time))
        elif kind != "mpi_request_cancelled":
            channel = comm, own, self.members(comm, own)[fields["receiver"]], fields["msg_tag"]
            self.channels[channel]["sender"].append((order, id, time, time))

    def instances(self):
        found = defaultdict(set)
        for channel, parties in self.channels.items():
            for party, operations in parties.items():
                for ordinal, (_, *operation) in enumerate(sorted(operations)):
                    found[channel, ordinal].add((channel, party, *operation))
        return list(found.values())


def pipeline(seed):
    """Each rank sends to the next, on two threads. Receives complete out of order. Each message has its own length."""
    chance, trace = random.Random(seed), Builder()
    mains = trace.ranks([0, 1, 2])
    world = trace.communicator("world", [0, 1, 2])
    for rank, main in enumerate(mains):
        helper, time = trace.location("helper", f"rank {rank}", 10 + rank), rank
        main.enter(0, "main")
        for step in range(0, 60, 2):
            sends = [
                (thread, "mpi_send", {"receiver": (rank + 1) % 3, "communicator": world, "msg_length": step + i})
                for i, thread in enumerate(chance.choices([main, helper], k=2))
            ]
            posts = [(main, "mpi_irecv_request", {"request_id": i}) for i in (0, 1)]
            envelope = {"sender": (rank - 1) % 3, "communicator": world}
            ends = [
                (main, "mpi_irecv", envelope | {"msg_length": step + i, "request_id": i})
                for i in (chance.sample([0, 1], 2) if seed else (0, 1))
            ]
            barrier = [(main, "mpi_collective_begin", {}), (main, "mpi_collective_end", {"communicator": world})]
            for thread, kind, fields in posts + sends + ends + barrier:
                time += chance.randrange(1, 40)
                thread.add(time, kind, **fields)
        main.leave(time, "main")
    return trace


def check_random_cuts(anchor, fresh, cuts):
    original = judge.read(anchor)
    (clock,) = (record.fields for record in original.definitions if record.kind == "clock_properties")
    instances = Matcher(original).instances()
    place = {operation: instance for instance in instances for operation in instance}
    times = sorted({time for operation in place for time in operation[3:]})
    chance, whole = random.Random(1), 0
    for number in range(cuts):
        first, last = sorted(chance.sample(times, 2))
        ns = [(time - clock["global_offset"]) * 10**9 // clock["timer_resolution"] for time in (first, last)]
        ids = sorted(original.streams)
        chosen = chance.sample(ids, len(ids) - 1) if number % 3 == 2 else ids
        options = [f"--from={ns[0]}ns", f"--until={ns[1]}ns", *(f"--location={id}" for id in chosen)]
        copy = fresh() / "traces.otf2"
        if number % 2:
            stored = fresh().with_suffix(".tmill")
            run("convert", anchor, "-o", stored, *options)
            run("convert", stored, "-o", copy)
        else:
            run("convert", anchor, "-o", copy, *options)
        found = Matcher(judge.read(copy)).instances()
        assert all(instance <= place.get(min(instance, key=str), set()) for instance in found), options
        margin = clock["timer_resolution"] // 10**9 + 1
        kept = set().union(*found)
        for instance in instances:
            if all(id in chosen and first + margin < begun and end < last - margin for *_, id, begun, end in instance):
                assert instance <= kept, options
                whole += 1
    assert whole


def test_random_cuts_of_a_pipeline(tmp_path, fresh):
    check_random_cuts(byte_writer.write(pipeline(1), tmp_path / "trace"), fresh, 24)


@pytest.mark.parametrize("name", ["mpi-tags-casita", "mpi-thread-multiple", "stencil4d-64", "sstmacro-nonblocking"])
def test_random_cuts_of_real_traces(name, fresh):
    check_random_cuts(real_traces.anchor(name), fresh, 4)


def random_cuts(anchor, fresh, cuts, times):
    """Copies that start and end at some of these times, each with its window in ticks."""
    (clock,) = (record.fields for record in judge.read(anchor).definitions if record.kind == "clock_properties")
    chance, margin = random.Random(1), clock["timer_resolution"] // 10**9 + 1
    for _ in range(cuts):
        first, last = sorted(chance.sample(times, 2))
        ns = [(time - clock["global_offset"]) * 10**9 // clock["timer_resolution"] for time in (first, last)]
        copy = fresh() / "traces.otf2"
        run("convert", anchor, "-o", copy, f"--from={ns[0]}ns", f"--until={ns[1]}ns")
        yield judge.read(copy), first + margin, last - margin


def holdings(trace):
    """(location, lock, acquired, released) for each release, paired with its thread's latest acquisition."""
    found = set()
    for id, stream in trace.streams.items():
        held = defaultdict(list)
        for time, (kind, fields, _) in stream.events:
            if kind.endswith("_lock"):
                lock = tuple(fields.get(name) for name in ("model", "win", "remote", "lock_id"))
                if "release" in kind:
                    found.add((id, lock, held[lock].pop() if held[lock] else None, time))
                else:
                    held[lock].append(time)
    return found


def check_locks(anchor, fresh, cuts):
    original, whole = holdings(judge.read(anchor)), 0
    times = sorted({time for *_, acquired, released in original for time in (acquired, (acquired + released) // 2)})
    for copy, first, last in random_cuts(anchor, fresh, cuts, times):
        inside = {holding for holding in original if first < holding[2] and holding[3] < last}
        assert inside <= holdings(copy) <= original
        whole += len(inside)
    assert whole


def test_random_cuts_of_real_locks(fresh):
    packed, folder = needs.shared("traces/scorep", "scorep-omp-locks.tar.xz"), fresh()
    folder.mkdir(exist_ok=True)
    subprocess.run(["tar", "-xf", packed, "-C", folder], check=True)
    check_locks(next(folder.rglob("*.otf2")), fresh, 6)


def test_random_cuts_of_the_locks_of_threads_and_windows(tmp_path, fresh):
    trace = Builder()
    ranks = trace.ranks([0, 1])
    win = trace.define("rma_win", name="window", comm=trace.communicator("world", [0, 1]))
    for order in range(20):
        rank, time = ranks[order % 2], 100 * order
        rank.add(time, "rma_request_lock", win=win, lock_type=1)
        rank.add(time + 10, "thread_acquire_lock", acquisition_order=order)
        rank.add(time + 70, "thread_release_lock", acquisition_order=order).add(time + 90, "rma_release_lock", win=win)
    check_locks(byte_writer.write(trace, tmp_path / "trace"), fresh, 8)


@pytest.mark.parametrize("stored", [False, True])
def test_locks_in_a_trace_without_a_communicator(tmp_path, stored):
    trace = Builder()
    thread = trace.location()
    for order, time in enumerate([0, 100]):
        thread.add(time + 10, "thread_acquire_lock", acquisition_order=order)
        thread.add(time + 70, "thread_release_lock", acquisition_order=order)
    source, copy = byte_writer.write(trace, tmp_path / "trace"), tmp_path / "copy" / "traces.otf2"
    if stored:
        run("convert", source, "-o", source := tmp_path / "whole.tmill")
    (warning,) = run("convert", source, "-o", copy, "--from=50ns").warnings
    assert "and locks that are only partly selected, left out: 1 " in warning
    assert [(acquired, released) for *_, acquired, released in holdings(judge.read(copy))] == [(110, 170)]


def epochs(trace):
    """The n-th post, start, complete and wait of each origin and target, as (location, time)."""
    groups, found, counts = trace.defined("group"), defaultdict(set), defaultdict(int)
    for id, stream in trace.streams.items():
        for time, (kind, fields, _) in stream.events:
            if kind == "enter":
                step = fields["region"]
            elif kind == "rma_group_sync":
                for peer in groups[fields["group"]]["members"]:
                    ends = (id, peer) if step in (1, 2) else (peer, id)
                    counts[ends, step] += 1
                    found[ends, counts[ends, step]].add((id, time))
    return list(found.values())


def test_random_cuts_of_one_sided_epochs(tmp_path, fresh):
    chance, trace = random.Random(1), Builder()
    ranks = trace.ranks([0, 1, 2, 3])
    win = trace.define("rma_win", name="window", comm=trace.communicator("world", [0, 1, 2, 3]))
    regions = [trace.region(f"MPI_Win_{step}") for step in ("post", "start", "complete", "wait")]
    for start in range(0, 8000, 400):
        targets = [chance.sample(range(4), chance.choice([1, 2])) for _ in ranks]
        for id, rank in enumerate(ranks):
            origins = [origin for origin in range(4) if id in targets[origin]]
            for step, peers in enumerate([origins, targets[id], targets[id], origins]):
                time = start + 100 * step + chance.randrange(90)
                rank.enter(time, regions[step]).add(time + 2, "rma_group_sync", win=win, group=trace.mpi_group(peers))
                rank.leave(time + 4, regions[step])
    anchor = byte_writer.write(trace, tmp_path / "trace")
    original, whole = epochs(trace), 0
    for copy, first, last in random_cuts(anchor, fresh, 12, range(8000)):
        found = epochs(copy)
        assert all(any(epoch <= other for other in original) for epoch in found)
        inside = [epoch for epoch in original if all(first + 400 < time < last for _, time in epoch)]
        assert all(epoch in found for epoch in inside)
        whole += len(inside)
    assert whole


@pytest.mark.parametrize("start", [333, 1500, 2900])
def test_formats_with_plain_messages(tmp_path, convert, start):
    anchor = byte_writer.write(pipeline(0), tmp_path / "trace")
    for name in ("cut.otf", "cut.vtf"):
        result = run("convert", anchor, "-o", tmp_path / name, "--from", f"{start}ns")
        assert any("only partly selected" in warning for warning in result.warnings)
    rows = convert(tmp_path / "cut.otf").rows("messages", "direction bytes")
    sent, received = (sorted(size for direction, size in rows if direction == side) for side in ("send", "recv"))
    assert sent == received
    assert sent
    records = vtf.File(tmp_path / "cut.vtf")
    assert len(records.of("send")) == len(records.of("receive")) == len(sent)


def test_a_probe_goes_with_its_receive_and_a_cancelled_send_takes_no_place(tmp_path):
    trace = Builder()
    sender, receiver = trace.ranks([0, 1])
    world = trace.communicator("world", [0, 1])
    sender.add(10, "mpi_send", receiver=1, communicator=world).add(30, "mpi_send", receiver=1, communicator=world)
    sender.add(40, "mpi_isend", receiver=1, communicator=world, request_id=7)
    sender.add(200, "mpi_request_cancelled", request_id=7)
    for time in (50, 70):
        receiver.add(time, "mpi_probe", communicator=world, message_id=-1).add(time + 5, "mpi_recv", communicator=world)
    copy = tmp_path / "copy.tmill"
    run("convert", byte_writer.write(trace, tmp_path / "trace"), "-o", copy, "--from=20ns", "--until=100ns")
    events = [(round(float(line.split()[0]) * 1e9), line.split()[2]) for line in run("print", copy).text.splitlines()]
    assert events == [(30, "mpi_send"), (70, "mpi_probe"), (75, "mpi_recv")]


@pytest.mark.parametrize(("start", "expected"), [(25, [40, 80]), (41, [80]), (50, [80])])
def test_all_threads_of_a_copy_have_the_same_barriers(tmp_path, convert, start, expected):
    trace = Builder()
    barrier = trace.region("!$omp barrier", paradigm=Paradigm.OPENMP, region_role=15)
    trace.define("comm", name="team", group=trace.mpi_group([]))
    for lag in (0, 2):
        thread = trace.location().add(lag, "thread_team_begin")
        thread.call(20 + 5 * lag, 40 + lag, barrier).call(70, 80 + lag, barrier).add(90, "thread_team_end")
    copy = tmp_path / "copy.tmill"
    run("convert", byte_writer.write(trace, tmp_path / "trace"), "-o", copy, f"--from={start}ns")
    assert convert(copy).column("calls", "end_time") == [end + lag for lag in (0, 2) for end in expected]


@pytest.mark.parametrize("stored", [False, True])
def test_a_call_that_is_cut_keeps_its_attributes(tmp_path, convert, stored):
    trace = Builder()
    timeline = trace.location().enter(0, "main").enter(1, "solve", [trace.attribute("step", Type.UINT64, 1)])
    timeline.leave(2, "solve").enter(3, "solve", [trace.attribute("step", Type.UINT64, 2)])
    for time in range(10, 150_010, 2):
        timeline.call(time, time + 1, "kernel")
    timeline.leave(200_000, "solve").leave(200_000, "main")
    source = byte_writer.write(trace, tmp_path / "trace")
    if stored:
        run("convert", source, "-o", source := tmp_path / "whole.tmill")
    tables = convert(source, "--with-ids", "--from=150000ns")
    assert tables.rows("attributes", "time name value_int") == [(150_000, "step", 2)]


@pytest.mark.parametrize("stored", [False, True])
def test_a_call_that_is_cut_keeps_the_attributes_of_its_leave(tmp_path, convert, stored):
    """The leaves lie many batches, and in .tmill several blocks, after the window."""
    trace = Builder()
    results = [[trace.attribute("result", Type.UINT64, number)] for number in range(4)]
    timeline = trace.location().enter(0, "main").enter(1, "helper").enter(2, "solve").enter(3, "solve")
    for time in range(10, 150_010, 2):
        timeline.call(time, time + 1, "kernel")
    timeline.leave(200_000, "solve", results[0]).enter(200_001, "solve").leave(200_002, "solve", results[1])
    timeline.leave(200_003, "solve", results[2]).leave(200_004, "helper", results[3])
    stream = trace.location("stream", location_type=2).enter(0, "first").enter(1, "second")
    stream.leave(150, "first", results[0]).leave(160, "second", results[1])
    source = byte_writer.write(trace, tmp_path / "trace")
    if stored:
        run("convert", source, "-o", source := tmp_path / "whole.tmill")
    filters = ("--until=100ns", "--exclude=helper")
    copies = [tmp_path / "copy.tmill", tmp_path / "copy" / "traces.otf2"]
    for copy in copies:
        run("convert", source, "-o", copy, *filters)
    for tables in (convert(source, "--with-ids", *filters), *(convert(copy, "--with-ids") for copy in copies)):
        calls = {id: call for id, *call in tables.rows("calls", "call_id name depth")}
        found = [(time, *calls[id], value) for time, id, value in tables.rows("attributes", "time call_id value_int")]
        assert found == [(100, "solve", 3, 0), (100, "solve", 2, 2), (100, "second", 2, 1), (100, "first", 1, 0)]
    assert run("print", source, *filters).text.count("result") == 4
