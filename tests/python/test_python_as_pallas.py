"""tracemill.pallas in place of pallas_trace. The same expressions run in both, on traces that Pallas wrote."""

import importlib
import importlib.util
import json
import random
from collections import Counter

import pytest

from support import needs, package, pallas_samples, samples
from support.builder import Builder

tracemill = package.load()
pallas = importlib.import_module("tracemill.pallas")
pytestmark = pytest.mark.filterwarnings("ignore::tracemill.TraceWarning")

# A process of its own, since Pallas aborts on what it dislikes. Its objects may not outlive their readers.
EVALUATE = """
import importlib, itertools, json, os, sys, numpy
pallas = importlib.import_module(sys.argv[1])
trace = pallas.open_trace(sys.argv[2])
archives = trace.archives
# Pallas lists more threads than there are for the first rank of mpi-ring-zstd.
threads = [thread for archive in archives for thread in archive.threads[: len(archive.locations)]]
calls = [s for t in threads for s in t.sequences[1:] if s.type == pallas.SEQUENCE_BLOCK]
edges = numpy.linspace(trace.starting_timestamp, trace.ending_timestamp, 6).astype(numpy.uint64)
kept = []

def walk(thread, *enter):
    kept.append(reader := thread.reader())
    while not reader.isEndOfTrace():
        token, index = reader.pollCurToken()
        if type(token) is pallas.Event:
            yield token.id, index, token.timestamps[index]
        reader.moveToNextToken(*enter)

def by_name(name):
    totals = {}
    for s in calls:
        totals.setdefault(s.guessName(), []).extend(getattr(s, name))
    return {name: sorted(values) for name, values in sorted(totals.items())}

def quanta(thread):
    result, totals = trace.calc_quanta_base(numpy.array([thread.id], numpy.uint32), edges, "exact"), {}
    for start, id, time in zip(result.start_ns.tolist(), result.token_id.tolist(), result.excl_ns.tolist()):
        key = start, thread.sequences[id].guessName()
        totals[key] = totals.get(key, 0) + time
    return sorted(totals.items())

print(json.dumps([repr(eval(expression)) for expression in sys.argv[3:]]), flush=True)
os._exit(0)
"""
# Pallas's reader stops early on the first thread of pthread-uncompressed, after a loop at its top level.
EVERYWHERE = [
    "pallas.get_ABI(), trace.dir_name, trace.trace_name, trace.fullpath, trace.metadata",
    "sorted((str(r), int(r), getattr(pallas, name) == r) for name, r in pallas.Record.__members__.items())",
    "trace.starting_timestamp, trace.ending_timestamp, trace.locations, trace.location_groups, trace.regions",
    "[(a.id, a.dir_name, a.metadata, a.locations, a.threads[0]) for a in archives]",
    "[(t.id, t.starting_timestamp, t.finish_timestamp) for t in threads]",
    "[(e, e.id, e.id.id, str(e.id.type), str(e.record), e.nb_occurrences) for t in threads for e in t.events]",
    "[e.guessName() for t in threads for e in t.events if e.record != pallas.MPI_IRECV]",
    "[{k: v for k, v in e.data.items() if k != 'acquisitionOrder'} for t in threads for e in t.events]",
    "[(e.timestamps.size, e.timestamps[0], e.timestamps.as_numpy_array().tolist()) for t in threads for e in t.events]",
    "[t.get_events_from_record([pallas.Record.MPI_IRECV, pallas.Record.MPI_RECV]) for t in threads]",
    "[t.get_events_from_record(pallas.ENTER) for t in threads]",
    "[(e.id, n) for t in threads[1:] for e, n in t if type(e) is pallas.Event]",
    "list(itertools.islice(walk(threads[-1], True, True), 500))",
    "threads[-1].reader().pollCurToken()[1], type(threads[-1].sequences[0].content[0]) is pallas.Sequence",
    "by_name('timestamps'), by_name('durations')",
    "by_name('exclusive_durations')",
    "[quanta(t) for t in threads[1:]]",
    "pallas.get_communication_matrix(trace).tolist()",
    "list(pallas.get_sequences_statistics(threads[0]).columns)",
    "sorted(set(trace.tokens().token_type.tolist())), trace.tokens().display_name[:1]",
]
# Where a program's loops are regular, the sequences and their ids are the same too.
REGULAR = [
    "[(s, s.id, s.guessName(), str(s.type), s.n_iterations, len(s.tokens)) for s in threads[-1].sequences]",
    "[(list(s.timestamps), list(s.durations), list(s.exclusive_durations)) for s in threads[-1].sequences]",
    "[(s.min_duration, s.mean_duration, s.max_duration) for s in threads[-1].sequences]",
    "[(s.min_exclusive_duration, s.mean_exclusive_duration, s.max_exclusive_duration) for s in threads[-1].sequences]",
    "[[a.contains(b) for b in threads[-1].events] for a in threads[-1].sequences[:4]]",
    "[(x.sequence, x.nb_iterations) for s in threads[-1].sequences for x in s.content if type(x) is pallas.Loop]",
    "pallas.get_sequences_statistics(threads[-1]).values.tolist()",
    "threads[-1].getSnapshotViewByName(0, 10**12)",
]


@pytest.mark.parametrize("name", pallas_samples.NAMES[:3])
def test_the_same_expressions_give_the_same_values(name):
    if not importlib.util.find_spec("pallas_trace"):
        needs.missing("the Python package pallas-trace")
    (path,) = pallas_samples.folder(name).glob("*.pallas")
    expressions = EVERYWHERE + REGULAR * ("abi19" not in name)
    ours, theirs = (
        json.loads(package.script(EVALUATE, module, path, *expressions).splitlines()[-1])
        for module in ("tracemill.pallas", "pallas_trace")
    )
    assert [expression for expression, a, b in zip(expressions, ours, theirs, strict=True) if a != b] == []


def test_any_trace_has_its_events_and_calls_in_the_grammar(fresh):
    builder, rng = Builder(), random.Random(3)
    builder.location().extend(samples.random_calls(rng, [builder.region(name) for name in "ab"], 800))
    trace = pallas.open_trace(builder.write(fresh()))
    (thread,) = trace.archives[0].threads
    reader, walked = thread.reader(), []
    while not reader.isEndOfTrace():
        token, index = reader.pollCurToken()
        if isinstance(token, pallas.Event):
            walked.append((token, index))
        reader.moveToNextToken()
    assert thread.loops and walked == list(thread) == [occurrence for _, occurrence in trace]
    assert [event.timestamps[index] for event, index in walked] == [record.timestamp for record in trace.native]
    calls = [one for one in thread.sequences[1:] if one.type == pallas.SequenceType.SEQUENCE_BLOCK]
    found = [
        (s.guessName(), *row)
        for s in calls
        for row in zip(s.timestamps, s.durations, s.exclusive_durations, strict=True)
    ]
    rows = trace.native.calls().to_dicts()
    assert Counter(found) == Counter((c["name"], c["start_time"], c["duration"], c["exclusive"]) for c in rows)
    start, end = trace.ending_timestamp // 3, trace.ending_timestamp // 2
    assert thread.getSnapshotViewByName(start, end) == thread.native.getSnapshotViewByName(start, end)


def test_quanta_and_untidy_calls(fresh):
    builder = Builder()
    builder.location().play("+main +a -a +b +c -b -c +a -a")
    builder.location()
    trace = pallas.open_trace(builder.write(fresh()))
    thread, empty = (thread for archive in trace.archives for thread in archive.threads)
    assert (list(empty), empty.sequences[0].n_iterations, empty.getSnapshotView(0, 9)) == ([], 0, {})
    assert thread.getSnapshotViewByName(0, 100) == {"a": 20, "b": 20, "main": 40}
    quanta = trace.calc_quanta_base([thread.id], [0, 15, 80], top_k=1)
    assert (len(quanta), quanta.excl_ns.tolist(), quanta.token_type.tolist()) == (4, [10, 5, 30, 35], [2, 255] * 2)
    assert trace.tokens().display_name[quanta.token_id[0]] == "main"
    with pytest.raises(ValueError, match="mode"):
        trace.calc_quanta_base([thread.id], [0, 1], "quick")


def test_the_list_of_messages_has_each_transfers_phases():
    trace = pallas.open_trace(pallas_samples.folder("mpi-ring-zstd"))
    messages = pallas.get_mpi_message_list(trace)
    assert (len(messages), trace.trace_name) == (3300, "eztrace_log.pallas")
    first = messages[messages.sender == 2].iloc[0]
    # Pallas gives the same for this message.
    assert first["receiver":"end_swait_ts"].tolist() == [0, 5, 1024, 56544690, 56544690, 56671067]
    assert (messages.start_rwait_ts <= messages.end_rwait_ts).all() and messages.end_rwait_ts.max() < 10**8


def test_attributes_go_by_occurrence():
    """Pallas 0.21 gives none for this trace, so its package is no judge here."""
    thread = pallas.open_trace(pallas_samples.folder("pthread-uncompressed")).archives[0].threads[-1]
    found = [event.getAttributes(index) for event, index in thread]
    assert found == [record.attributes for record in thread.native] and "mutex" in found[2]
