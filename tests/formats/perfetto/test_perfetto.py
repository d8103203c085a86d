"""convert --to perfetto, in both of its forms."""

import math
import random
from collections import Counter, defaultdict

import pytest

from support import byte_writer, expected, judge, long_traces, real_traces, samples, timelines, trace_processor
from support.builder import Builder
from support.enums import Paradigm, Type
from support.model import double_bits
from support.program import run
from support.records import UNDEFINED


@pytest.fixture(params=timelines.FORMS)
def form(request):
    return request.param


@pytest.fixture
def draw(fresh, form):
    """Converts a trace and reads it back; the timeline also gets the `warnings`."""

    def draw(trace, *arguments):
        out = fresh().with_suffix(f".{form}")
        result = run("convert", trace.write(fresh()) if isinstance(trace, Builder) else trace, "-o", out, *arguments)
        timeline = timelines.read(out)
        timeline.warnings, timeline.path = result.warnings, out
        return timeline

    return draw


def tids_of(trace):
    return {id: index + 1 for index, id in enumerate(sorted(trace.defined("location")))}


def calls_of(trace, shift=0):
    tids, clock = tids_of(trace), expected.Clock(trace)
    last = {id: clock.nanoseconds(max(time for time, _ in s.events)) for id, s in trace.streams.items() if s.events}
    return sorted(
        (tids[id], name, start + shift, (last[id] if end is None else end) + shift)
        for id, _, _, _, name, start, end, _, _ in expected.calls(trace)
    )


def test_an_application(draw):
    trace = samples.application(steps=2)
    found = draw(trace)
    assert found.processes == {1: "rank 0", 2: "rank 1"}
    assert found.threads == {1: (1, "main"), 2: (2, "main")}
    assert found.calls() == calls_of(trace)
    assert found.nesting()[:3] == [(1, "main"), (2, "solve"), (3, "MPI_Sendrecv")]
    assert [call.args for call in found.slices if call.name == "solve"] == [{"load": 0.0}, {"load": 1 / 3}] * 2
    assert found.counters == {
        (1, "cycles", "#"): [(2010, 0), (3010, 100)],
        (1, "power", "#"): [(2010, 0.0), (3010, 0.1)],
        (2, "cycles", "#"): [(2011, 0), (3011, 100)],
        (2, "power", "#"): [(2011, -1.0), (3011, -0.9)],
    }
    assert found.flows == [
        ((1, 2110), (2, 2121)),
        ((1, 3110), (2, 3121)),
        ((2, 2111), (1, 2120)),
        ((2, 3111), (1, 3120)),
    ]
    instants = {(event.name, event.start): event.args for event in found.instants}
    assert len(instants) == 32
    assert instants["mpi_send", 3110] == {"receiver": 1, "communicator": "world", "msg_tag": 1, "msg_length": 64}
    assert instants["mpi_collective_end", 2350]["collective_op"] == "bcast"
    assert instants["io_operation_begin", 2500] == {
        "handle": "fd",
        "mode": "write",
        "bytes_request": 9,
        "matching_id": 0,
    }
    assert [line.partition(" (")[0] for line in found.warnings] == ["calls never left: 1"]


def test_the_trace_processor_finds_the_calls(draw):
    trace = samples.application(steps=2)
    calls = "select tid, s.name, ts, ts + dur from slice s, thread_track t, thread using (utid) where t.id = track_id"
    with trace_processor.load(draw(trace).path) as processor:
        assert processor.problems() == {}
        assert sorted(processor.query(f"{calls} and dur")) == [call for call in calls_of(trace) if call[3] > call[2]]


def test_threads_and_gpu_streams_belong_to_their_process(draw, form):
    trace = Builder()
    host = trace.process("rank 0")
    device = trace.process("GPU 0", location_group_type=2, creating_location_group=host)
    trace.location("main", "rank 1", id=2**40).call(1, 2, "f")
    trace.location("main", host, id=3).call(1, 2, "f")
    trace.location("idle", host, id=4)
    for id in (8, 9):
        trace.location("stream", device, id=id, location_type=2).call(3, id, "kernel").sample(9, trace.metric("W"), id)
    found = draw(trace)
    assert found.processes == {1: "rank 0", 5: "rank 1"}
    stream = (1, "GPU 0: stream")
    assert found.threads == {1: (1, "main"), 2: (1, "idle"), 3: stream, 4: stream, 5: (5, "main")}
    assert found.streams == ({3, 4} if form == "pftrace" else set())
    assert found.calls() == calls_of(trace)
    assert found.counters == {(3, "W", ""): [(9, 8)], (4, "W", ""): [(9, 9)]}


def test_a_region_gives_its_paradigm_and_source(draw, form):
    trace = Builder()
    trace.region("MPI_Init", paradigm=Paradigm.MPI, source_file="init.c", begin_line_number=300)
    trace.location().call(1, 2, "MPI_Init").call(3, 4, "plain")
    source = ("init.c", 300) if form == "pftrace" else None
    assert [(call.category, call.source) for call in draw(trace).slices] == [("mpi", source), (None, None)]


def test_times_are_exact_nanoseconds(draw):
    trace = Builder(resolution=2_394_000_123, offset=2**60)
    trace.location().extend(samples.random_calls(random.Random(2), [trace.region("f")], 200, start=2**60 + 2**59))
    assert draw(trace).calls() == calls_of(trace)


@pytest.mark.parametrize("seed", range(3))
def test_untidy_calls_follow_the_rules(draw, seed):
    rng, trace = random.Random(seed), Builder()
    regions = [trace.region(name) for name in "abcde"]
    for _ in range(2):
        trace.location().extend(samples.random_calls(rng, regions, 500, untidiness=0.1 * seed))
    found = draw(trace)
    assert found.calls() == calls_of(trace)
    if not seed:
        lasting = [
            (id + 1, depth, name, start) for id, _, _, depth, name, start, _, span, _ in expected.calls(trace) if span
        ]
        assert sorted((c.tid, c.depth, c.name, c.start) for c in found.slices if c.end > c.start) == sorted(lasting)


def test_calls_with_equal_times_keep_their_nesting(draw):
    trace = Builder()
    trace.location().play("+a +b +c +d", 5, 0).leave(7, "d").leave(9, "c").call(9, 9, "none").play("-b -a +e", 9, 0)
    trace.streams[0].leave(12, "e")
    found = draw(trace)
    assert found.calls() == calls_of(trace)
    assert [call for call in found.nesting() if call[1] != "none"] == [(1, "a"), (2, "b"), (3, "c"), (4, "d"), (1, "e")]


def test_times_before_the_offset_move_everything(draw):
    trace = Builder(offset=1000)
    trace.location().call(1500, 1600, "late").leave(1700, "stray")
    trace.location().call(750, 1100, "early").call(1200, 1300, 99)
    found = draw(trace)
    assert found.calls() == calls_of(trace, shift=250)
    stray, undefined, moved = found.warnings
    assert "ignored: 1 " in stray and "names: 1 " in undefined and "250 ns later" in moved
    assert draw(trace, "--from", "0").calls()[0] == (1, "late", 500, 600)


def test_attributes_of_each_type_are_arguments(draw, form):
    trace = Builder()
    given = {
        "small": (Type.INT8, 0xFF, -1),
        "huge": (Type.UINT64, 2**64 - 1, 2**64 - 1),
        "real": (Type.DOUBLE, double_bits(1e300), 1e300),
        "endless": (Type.DOUBLE, double_bits(-math.inf), -math.inf if form == "pftrace" else "-inf"),
        "text": (Type.STRING, trace.string("x" * 20_000), "x" * 20_000),
        "place": (Type.SOURCE_CODE_LOCATION, trace.define("source_code_location", file="f.c", line_number=7), "f.c:7"),
        "region": (Type.REGION, trace.region("f"), "f"),
    }
    attributes = [trace.attribute(name, type, bits) for name, (type, bits, _) in given.items()]
    nothing = trace.attribute("nothing", Type.COMM, UNDEFINED)
    thread = trace.location().enter(1, "f", [*attributes, nothing]).enter(2, "cut", attributes[:1]).call(3, 4, "bare")
    thread.leave(5, "f", [trace.attribute("small", Type.INT8, 7)])
    thread.add(6, "program_begin", attributes[:1], program_name="a.out", arguments=[trace.string("-v")] * 3)
    found = draw(trace.location().enter(7, "open", attributes[1:2]).builder)
    assert {call.name: call.args for call in found.slices} == {
        "f": {name: value for name, (_, _, value) in given.items()} | {"small 2": 7},
        "cut": {"small": -1},
        "bare": {},
        "open": {"huge": 2**64 - 1},
    }
    words = dict.fromkeys(["argument", "argument 2", "argument 3"], "-v")
    assert [event.args for event in found.instants] == [{"program_name": "a.out", "small": -1} | words]


def test_counters_are_scaled_named_and_kept_apart(draw, form):
    trace = Builder()
    thread = trace.location()
    power, twin = trace.metric("power", unit="W", base=1, exponent=-1), trace.metric("power", "size", exponent=10)
    node = trace.define("system_tree_node", name="node7", class_name="node")
    remote = trace.define("metric_instance", metric_class=power, recorder=thread.id, metric_scope=2, scope=node)
    odd = trace.metric("odd")
    thread.sample(1, power, 3).sample(2, twin, 1, 2).sample(3, remote, 20)
    for value in (-(2**63), 2**64 - 1, math.inf):
        thread.sample(4, odd, value)
    found = draw(trace)
    assert found.counters == {
        (1, "power", "W"): [(1, 0.3)],
        (1, f"power <{twin}.0>", ""): [(2, 1024)],
        (1, "size", ""): [(2, 2048)],
        (1, "power of node7", "W"): [(3, 2)],
        (1, "odd", ""): [(4, -(2**63)), (4, 2.0**64), (4, math.inf)][: 3 if form == "pftrace" else 2],
    }
    assert ["by kind: 1 metric" in line for line in found.warnings] == [True] * (form == "json")
    assert list(draw(trace, "--metrics", "size").counters) == [(1, "size", "")]


def test_flows_survive_skewed_clocks_and_leave_out_lone_ends(draw):
    trace = Builder()
    first, second = trace.ranks([0, 1])
    world = trace.communicator("world", [0, 1])
    for time, tag in [(10, 1), (20, 2), (30, 3), (40, 4)]:
        first.add(time, "mpi_send", receiver=1, communicator=world, msg_tag=tag)
    for time, tag in [(15, 2), (30, 3), (35, 1), (50, 5)]:
        second.add(time, "mpi_recv", sender=0, communicator=world, msg_tag=tag)
    found = draw(trace)
    assert found.flows == [((1, 10), (2, 35)), ((1, 30), (2, 30)), ((2, 15), (1, 20))]
    assert len(found.instants) == 8


def test_flows_at_equal_times_join_their_own_send_and_receive(draw):
    trace = Builder()
    ranks, world = trace.ranks([0, 1]), trace.communicator("world", [0, 1])
    for tag, (sender, time) in enumerate([(1, 10), (1, 10), (0, 10), (0, 20), (1, 20), (1, 30)]):
        ranks[sender].enter(time, "send").add(time, "mpi_send", receiver=1 - sender, communicator=world, msg_tag=tag)
        ranks[sender].leave(time, "send")
        ranks[1 - sender].add(time, "mpi_recv", sender=sender, communicator=world, msg_tag=tag)
    tags = ", ".join(
        f"{end}.name, (select int_value from args where arg_set_id = {end}.arg_set_id and key glob '*msg_tag')"
        for end in "ab"
    )
    with trace_processor.load(draw(trace).path) as processor:
        flows = processor.query(f"select {tags} from flow, slice a, slice b where a.id = slice_out and b.id = slice_in")
        assert (sorted(flows), processor.problems()) == ([("mpi_send", tag, "mpi_recv", tag) for tag in range(6)], {})


def test_calls_deeper_than_perfetto_holds_are_counted_and_spoil_no_other(draw):
    thread = Builder().location()
    for depth in range(600):
        thread.enter(depth, "f")
    for depth in reversed(range(600)):
        thread.leave(2000 - depth, "f")
    found = draw(thread.builder)
    assert ["89 enter" in warning for warning in found.warnings] == [True]
    with trace_processor.load(found.path) as processor:
        assert processor.query("select depth, dur from slice order by ts") == [(i, 2000 - 2 * i) for i in range(511)]


def test_filters(draw):
    trace = samples.application(steps=3)
    found = draw(trace, "--from", "3111ns", "--until", "4115ns", "--exclude", "solve")
    assert [call for call in found.calls() if call[0] == 2] == [
        (2, "MPI_Sendrecv", 3111, 3201),
        (2, "MPI_Sendrecv", 4101, 4115),
        (2, "main", 3111, 4115),
    ]
    assert found.flows == [((2, 3111), (1, 3120))]
    found = draw(trace, "--processes", "rank 1")
    assert (found.processes, found.threads, found.flows) == ({2: "rank 1"}, {2: (2, "main")}, [])


def test_markers(draw):
    trace = Builder()
    trace.location(id=7).call(1, 90, "f")
    trace.mark("marker_definition", self=0, group="checks", category="leak", severity=3)
    trace.mark("marker", time=20, duration=5, scope_type=1, scope=7, text="here")
    trace.mark("marker", time=30, text="anywhere")
    kind = {"group": "checks", "severity": "high"}
    assert [(event.tid, event.name, event.start, event.args) for event in draw(trace).instants] == [
        (1, "leak", 20, kind | {"text": "here", "duration": 5}),
        (None, "leak", 30, kind | {"text": "anywhere"}),
    ]
    assert [event.start for event in draw(trace, "--processes", "nobody").instants] == [30]
    assert [event.start for event in draw(trace, "--until", "25ns").instants] == [20]


def test_a_record_that_only_otf_1_has_shows_its_line(draw, tmp_path):
    (tmp_path / "t.otf").write_text("1:1\n")
    (tmp_path / "t.1.events").write_bytes(b'5\n*1\n#"caf\xe9"\n')
    (event,) = draw(tmp_path / "t.otf").instants
    assert (event.name, event.start, event.args) == ("otf1_record", 5000, {"text": '#"caf\ufffd"'})


def test_names_stay_text(draw):
    found, names = draw(samples.awkward_names()), [samples.readable(name) for name in samples.AWKWARD_NAMES]
    for shown in (
        found.processes.values(),
        [name for _, name in found.threads.values()],
        [call.name for call in found.slices],
        [name for _, name, _ in found.counters],
        [unit for _, _, unit in found.counters],
    ):
        assert [samples.readable(name) for name in shown] == names


def test_every_record_is_sound(draw, form):
    trace = samples.every_record()
    found = draw(trace)
    kinds = Counter(record.kind for stream in trace.streams.values() for _, record in stream.events)
    shown = Counter(event.name for event in found.instants)
    assert {kind for kind in kinds if shown[kind] != kinds[kind]} == {"metric", *judge.CALL_KINDS}
    if form == "pftrace":
        timelines.assert_only_known_fields(timelines.Trace.FromString(found.path.read_bytes()))


def test_an_empty_selection_is_an_empty_timeline(draw):
    found = draw(samples.application(), "--processes", "nobody")
    assert (found.threads, found.slices) == ({}, [])


@pytest.fixture(scope="module")
def sliced(tmp_path_factory):
    """One location that fills several tasks, mostly with calls to `filler`."""
    trace = Builder()
    thread = trace.location().enter(0, "outer", [trace.attribute("label", Type.STRING, trace.string("kept"))])
    filler = [record for _, record in trace.location().call(0, 0, "filler").events]
    counter = trace.metric("steps")
    thread.enter(0, "inner")
    for step in range(50):
        thread.call(step * 5000, step * 5000 + 1, f"f{step % 7}").sample(step * 5000 + 1, counter, step)
        thread.extend((step * 5000 + i, filler[i % 2]) for i in range(2, 4002))
    anchor = byte_writer.write(thread.play("-inner -outer", 10**6, 0).builder, tmp_path_factory.mktemp("sliced"))
    assert (anchor.parent / "traces" / "0.evt").stat().st_size > 2 << 20
    return anchor


def test_a_location_of_several_tasks(draw, sliced):
    found = draw(sliced, "-j", 3, "--exclude", "filler")
    assert [(call.name, call.start, call.end, call.args) for call in found.slices] == [
        ("outer", 0, 10**6, {"label": "kept"}),
        ("inner", 0, 10**6, {}),
        *((f"f{step % 7}", step * 5000, step * 5000 + 1, {}) for step in range(50)),
    ]
    assert found.counters == {(1, "steps", ""): [(step * 5000 + 1, step) for step in range(50)]}


def test_the_bytes_do_not_depend_on_the_threads(tmp_path, form):
    anchor, _ = long_traces.repeated(tmp_path / "trace", locations=200, events=5000)
    for threads in (1, 3):
        run("convert", anchor, "-o", tmp_path / f"{threads}.{form}", "-j", threads, open_files=32)
    assert (tmp_path / f"1.{form}").read_bytes() == (tmp_path / f"3.{form}").read_bytes()


@pytest.mark.parametrize("name", ["ping-pong-otf2-papi", "mpi-tags-casita", "ompt-nested", "mpi-thread-multiple"])
def test_real_traces(draw, name):
    anchor = real_traces.anchor(name)
    trace, found = judge.read(anchor), draw(anchor)
    tids, clock = tids_of(trace), expected.Clock(trace)
    assert found.calls() == calls_of(trace)
    assert sorted((tid, time, value) for (tid, _, _), all in found.counters.items() for time, value in all) == sorted(
        (tids[id], time, real if whole is None else whole) for id, _, _, _, time, whole, real in expected.metrics(trace)
    )
    ends = defaultdict(list)
    for id, stream in trace.streams.items():
        for time, (kind, fields, _) in stream.events:
            if "msg_tag" in fields:
                ends[tids[id], clock.nanoseconds(time)] = (
                    kind.endswith("send"),
                    fields["msg_tag"],
                    fields["msg_length"],
                )
    assert sorted(end for flow in found.flows for end in flow) == sorted(ends)
    assert all(ends[a][0] != ends[b][0] and ends[a][1:] == ends[b][1:] for a, b in found.flows)
