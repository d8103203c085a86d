"""What the Python package offers under the names of pallas_trace."""

import json
import random
from collections import Counter, defaultdict

import numpy
import pytest

from support import byte_writer, otf1, package, pallas_samples, real_traces, samples, task_lists
from support.builder import Builder
from support.program import run

tracemill = package.load()
pytestmark = pytest.mark.filterwarnings("ignore::tracemill.TraceWarning")


@pytest.fixture
def looping(fresh):
    builder = Builder()
    builder.location().play("+main" + " +step +work -work -step +sync -sync" * 3 + " -main")
    (thread,) = tracemill.open_trace(builder.write(fresh())).threads
    return thread


def test_sequences_and_loops_have_their_content_and_times(looping):
    (main,) = looping.content
    (loop,) = looping.loops
    step, sync = loop.sequence.content
    assert [token.guessName() for token in main.content] == ["enter main", loop.guessName(), "leave main"]
    assert (loop.nb_iterations, loop.sequence.type, step.type, step.guessName()) == (3, "loop", "block", "step")
    assert step.timestamps.tolist() == [10, 70, 130] and step.n_iterations == 3
    assert step.durations.as_numpy_array().tolist() == [30] * 3 and step.exclusive_durations.tolist() == [20] * 3
    assert (loop.durations.tolist(), main.exclusive_durations.tolist()) == ([170], [190 - 90 - 30])
    assert type(step.durations.sum()) is numpy.int64 and type(step.durations + 1) is numpy.ndarray
    assert main.contains(sync) and main.contains(step.tokens[1]) and not step.contains(sync)
    assert (looping.starting_timestamp, looping.finish_timestamp) == (0, 190)
    statistics = tracemill.get_sequences_statistics(looping).set_index("name")
    assert statistics.loc["step"].tolist() == [step.id, 30, 30, 30, 3]


def test_a_reader_enters_or_steps_over(looping):
    reader, seen = looping.reader(), []
    while not reader.isEndOfTrace():
        if not reader.pollCurToken().content:
            seen.append((reader.timestamp, reader.pollCurToken().record))
        reader.moveToNextToken()
    assert seen == [(record.timestamp, record.record) for record in looping]
    assert reader.pollCurToken() is None and not reader.moveToNextToken()
    reader = looping.reader()
    assert reader.enterIfStartOfBlock() and not reader.exitIfEndOfBlock()
    assert reader.moveToNextToken() and reader.callstack == [*looping.content, *looping.loops]
    assert reader.moveToNextToken(enter_loop=False) and (reader.timestamp, reader.isEndOfCurrentBlock()) == (190, True)
    assert reader.exitIfEndOfBlock() and (reader.timestamp, reader.callstack) == (0, looping.content)


def test_snapshots_are_the_exclusive_times_in_a_window(fresh):
    builder, rng = Builder(), random.Random(3)
    builder.location().extend(samples.random_calls(rng, [builder.region(name) for name in "abc"], 600))
    trace = tracemill.open_trace(builder.write(fresh()))
    (thread,) = trace.threads
    for _ in range(30):
        start, end = sorted(rng.randrange(trace.ending_timestamp + 100) for _ in range(2))
        expected, by_sequence = Counter(), Counter()
        for call in trace.calls(start=start, end=end).to_dicts():
            expected[call["name"]] += call["exclusive"]
        for sequence, time in thread.getSnapshotView(start, end).items():
            by_sequence[sequence.name] += time
        assert by_sequence == Counter(thread.getSnapshotViewByName(start, end)) == expected


INPUTS = {
    "otf2": lambda folder: samples.application(steps=5).write(folder),
    "tmill": lambda folder: tracemill.open_trace(tracemill.example_trace()).convert(folder / "run.tmill"),
    "otf": lambda folder: tracemill.open_trace(tracemill.example_trace()).convert(folder / "run.otf"),
    "tasks": lambda folder: task_lists.write(folder / "tasks.csv"),
    "pallas": lambda folder: pallas_samples.folder("mpi-ring-zstd"),
    "real otf": lambda folder: otf1.sample("philosophers"),
    "real otf2": lambda folder: real_traces.anchor("mpi-tags-casita"),
}


def unrolled(tokens):
    return [event for token in tokens for event in (unrolled(token.content) if token.content else [token])]


@pytest.mark.parametrize("kind", INPUTS)
def test_the_structure_of_any_format_is_that_of_info_and_unrolls_to_the_events(kind, place):
    path = INPUTS[kind](place)
    trace, counts, expected = tracemill.open_trace(path), Counter(), Counter()
    for sequence in json.loads(run("info", path, "--structure", "--json").stdout)["sequences"]:
        expected[sequence["name"], sequence["events"]] += sequence["count"]
    for thread in trace.threads:
        records, times = list(thread), defaultdict(list)
        for event, record in zip(unrolled(thread.content), records, strict=True):
            assert (event.record, record.location) == (record.record, thread.id)
            times[event].append(record.timestamp)
        assert {event: event.timestamps.tolist() for event in thread.events} == times
        for sequence in thread.sequences:
            counts[sequence.name or "loop body", sequence.event_count] += sequence.nb_occurrences
    assert counts == expected != {}
    merged = [record.timestamp for record in trace]
    assert merged == sorted(merged) and len(merged) == trace.info()["events"]
    assert (merged[0], merged[-1]) == (trace.starting_timestamp, trace.ending_timestamp)


def test_a_sequence_is_one_across_blocks(fresh):
    builder = Builder()
    calls = list(builder.location().play("+f -f").events)
    builder.streams[0].extend((20 * i + time, record) for i in range(1, 150_000) for time, record in calls)
    path = byte_writer.write(builder, fresh())
    assert json.loads(run("info", path, "--structure", "--json").stdout)["blocks"] > 1
    (sequence,) = tracemill.open_trace(path).threads[0].sequences
    assert (sequence.timestamps == numpy.arange(150_000) * 20).all()


def test_events_have_their_values(anchor):
    thread = tracemill.open_trace(anchor).threads[0]
    send, sample = thread.get_events_from_record(["MPI_SEND", "metric"])[::-1]
    assert send.data == {"receiver": 1, "communicator": "world", "msg_length": 64}
    assert [record.data["msg_tag"] for record in send.records] == [0, 1, 2] and send.nb_occurrences == 3
    assert (sample.records[2].data["cycles"], sample.records[2].data["power"]) == (200, 0.2)
    (solve,) = (event for event in thread.get_events_from_record("enter") if event.name == "solve")
    assert solve.getAttributes(1) == {"load": 1 / 3}


def test_archives_go_by_rank_and_definitions_by_id(fresh):
    builder = Builder(creator=b"tracer")
    builder.location("sensor", "monitor", id=0)
    builder.ranks([9, 5])
    trace = tracemill.open_trace(builder.write(fresh()))
    found = [(archive.id, archive.rank, list(archive.locations)) for archive in trace.archives]
    assert found == [(0, 0, [9]), (1, 1, [5]), (2, None, [0])]
    assert (trace.archives[2].name, trace.threads[2].name, trace.threads[2].sequences) == ("monitor", "sensor", [])
    assert trace.strings[builder.string("sensor")] == "sensor" and trace.metadata["creator"] == "tracer"
    assert trace.location_groups[builder.process("monitor")]["name"] == "monitor"


def test_communication_is_counted_once_by_sender_size_and_time(fresh):
    builder = Builder()
    ranks, world = builder.ranks([20, 10, 30]), builder.communicator("world", [0, 1, 2])
    for time, sender, receiver, size in [(100, 0, 1, 8), (200, 0, 1, 8), (300, 1, 2, 1000), (400, 2, 0, 2**53 + 1)]:
        message = {"communicator": world, "msg_tag": 1, "msg_length": size}
        ranks[sender].enter(time, "MPI_Send").add(time, "mpi_send", receiver=receiver, **message)
        ranks[receiver].enter(time - 30, "MPI_Recv").add(time + 5, "mpi_recv", sender=sender, **message)
        ranks[sender].leave(time + 1, "MPI_Send"), ranks[receiver].leave(time + 6, "MPI_Recv")
    trace = tracemill.open_trace(builder.write(fresh()))
    assert tracemill.get_communication_matrix(trace).tolist() == [[0, 16, 0], [0, 0, 1000], [2**53 + 1, 0, 0]]
    counts = tracemill.get_communication_matrix(trace, 150.0, "350ns", count_messages=True)
    assert counts.tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    assert tracemill.get_message_size_histogram(trace) == {8: 2, 1000: 1, 2**53 + 1: 1}
    assert tracemill.get_message_size_histogram(trace.archives[0], count_data_amount=True) == {8: 16}
    assert tracemill.get_communication_over_time(trace, [0, 200, 350, 400]).tolist() == [8, 1008, 2**53 + 1]
    assert tracemill.get_communication_over_time(trace.archives[1], [0, 250, 500], count_messages=True).tolist() == [
        0,
        1,
    ]
    messages = tracemill.get_mpi_message_list(trace).sort_values("send_time")
    assert messages["sender"].tolist() == [20, 20, 10, 30] and messages["late_sender"].tolist() == [30] * 4
