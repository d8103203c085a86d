"""The calls table equals an independent pairing."""

import random

import pytest

from support import byte_writer, expected, judge, real_traces, samples
from support.builder import Builder
from support.compare import assert_same


@pytest.mark.parametrize("name", [*real_traces.COMPLETE, real_traces.INCOMPLETE])
def test_real_archives(convert, name):
    anchor = real_traces.anchor(name)
    tables = convert(anchor, *(["--salvage"] if name == real_traces.INCOMPLETE else []))
    assert_same(tables.rows("calls"), expected.calls(judge.read(anchor, judge.CALL_KINDS)))


@pytest.mark.parametrize("seed", range(12))
def test_random_untidy_streams(tmp_path, convert, seed):
    rng = random.Random(seed)
    trace = Builder(resolution=rng.choice([10**9, 2_095_197_216, 1000]), offset=rng.choice([0, 5000]))
    regions = [trace.region(f"f{i}") for i in range(rng.choice([2, 5, 300]))] + [70_000]
    for id in rng.sample(range(1000), 12):
        events = samples.random_calls(rng, regions, rng.choice([0, 5, 40, 1500]), rng.choice([0, 0.02, 0.3]))
        events = [(time - rng.choice([0] * 30 + [1, 900]), record) for time, record in events]
        trace.location(f"thread {id}", f"process {id % 3}", id).extend(events)
    assert_same(convert(byte_writer.write(trace, tmp_path / "trace")).rows("calls"), expected.calls(trace))


def test_a_tidy_stream(convert):
    trace = Builder(offset=100)
    trace.location("main", "rank 0", id=5).play("+a +b -b +c +b -b -c -a", start=100)
    tables = convert(trace)
    assert tables.rows("calls") == [
        (5, "rank 0", "main", 2, "b", 10, 20, 10, 10),
        (5, "rank 0", "main", 3, "b", 40, 50, 10, 10),
        (5, "rank 0", "main", 2, "c", 30, 60, 30, 20),
        (5, "rank 0", "main", 1, "a", 0, 70, 70, 30),
    ]
    assert (tables.result.stdout, tables.result.stderr) == (b"", "")


@pytest.mark.parametrize(
    ("script", "calls"),
    [
        ("+a +b +c -a", [("c", 3, 20, 30), ("b", 2, 10, 30), ("a", 1, 0, 30)]),
        ("+a +a +b -a -a", [("b", 3, 20, 30), ("a", 2, 10, 30), ("a", 1, 0, 40)]),
        ("+m +a +b -a -b -m", [("b", 3, 20, 30), ("a", 2, 10, 30), ("m", 1, 0, 50)]),
        ("+m +a +b -a -b -b", [("b", 3, 20, 30), ("a", 2, 10, 30), ("m", 1, 0, 50)]),
        ("-a +b -b -b", [("b", 1, 10, 20)]),
        ("+a +b -x -a", [("b", 2, 10, 20), ("a", 1, 0, 30)]),
        ("+a +b +c -c", [("c", 3, 20, 30), ("a", 1, 0, None), ("b", 2, 10, None)]),
    ],
    ids=["outer", "recursive", "late leave", "one late leave each", "nothing open", "misnamed", "never left"],
)
def test_each_rule_applies_and_is_reported(convert, script, calls):
    trace = Builder()
    trace.location().play(script)
    tables = convert(trace)
    assert tables.rows("calls", "name depth start_time end_time") == calls
    assert tables.result.warnings


def test_calling_contexts_are_calls_and_samples_are_not(convert):
    trace = Builder()
    outer = trace.define("calling_context", id=7, region=trace.region("outer"))
    inner = trace.define("calling_context", id=3, region=trace.region("inner"), parent=outer)
    timeline = trace.location()
    timeline.add(10, "calling_context_enter", calling_context=outer, unwind_distance=2)
    timeline.add(20, "calling_context_enter", calling_context=inner, unwind_distance=2)
    timeline.add(25, "calling_context_sample", calling_context=outer).call(26, 28, "plain")
    timeline.add(30, "calling_context_leave", calling_context=inner)
    timeline.add(50, "calling_context_leave", calling_context=outer)
    assert convert(trace).rows("calls", "name depth start_time end_time exclusive") == [
        ("plain", 3, 26, 28, 2),
        ("inner", 2, 20, 30, 8),
        ("outer", 1, 10, 50, 30),
    ]


def test_very_deep_recursion(tmp_path, convert):
    trace = Builder()
    timeline = trace.location().call(0, 0, "f")
    (_, enter), (_, leave) = timeline.events
    timeline.extend((time, enter if time <= 70_000 else leave) for time in range(1, 139_000))
    assert_same(convert(byte_writer.write(trace, tmp_path / "trace")).rows("calls"), expected.calls(trace))
