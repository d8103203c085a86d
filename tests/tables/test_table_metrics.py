"""The metrics table."""

import math

import pytest

from support import byte_writer, expected, expected_threads, judge, real_traces
from support.builder import Builder
from support.compare import assert_same
from support.enums import Type
from support.output import read_parquet, rows_of


def test_every_member_of_every_sample_is_a_row(convert):
    trace = Builder()
    counters = trace.metric("cycles", "drift", "power")
    timeline = trace.location(process="rank 0", id=3)
    instance = trace.define("metric_instance", metric_class=counters, recorder=3)
    timeline.sample(10, counters, 5, -7, 1.5).sample(10, counters, 5, -7, 1.5).sample(20, instance, 0, -1, 0.0)
    first = [
        (3, "rank 0", counters, "cycles", 10, 5, None),
        (3, "rank 0", counters, "drift", 10, -7, None),
        (3, "rank 0", counters, "power", 10, None, 1.5),
    ]
    assert convert(trace).rows("metrics") == [
        *first,
        *first,
        (3, "rank 0", instance, "cycles", 20, 0, None),
        (3, "rank 0", instance, "drift", 20, -1, None),
        (3, "rank 0", instance, "power", 20, None, 0.0),
    ]


def test_the_type_comes_from_the_event(convert):
    trace = Builder()
    metric = trace.metric("m", value_type=Type.DOUBLE)
    trace.location().sample(1, metric, 3).sample(2, metric, -math.inf).add(3, "metric", values=[(Type.INT64, 9)])
    assert convert(trace).rows("metrics", "value_int value_real") == [(3, None), (None, -math.inf), (9, None)]


def test_unsigned_values_beyond_int64_become_real_with_one_warning(convert):
    trace = Builder()
    metric = trace.metric("m")
    trace.location().sample(1, metric, 2**63 - 1).sample(2, metric, 2**63).sample(3, metric, 2**64 - 1)
    tables = convert(trace)
    assert tables.rows("metrics", "value_int value_real") == [(2**63 - 1, None), (None, 2.0**63), (None, 2.0**64)]
    assert len(tables.result.warnings) == 1


def test_no_sample_is_dropped_when_the_class_has_another_size(convert):
    trace = Builder()
    metric = trace.metric("a", "b")
    trace.location().sample(1, metric, 1).sample(2, metric).sample(3, metric, 2, 3, 4)
    tables = convert(trace)
    assert tables.column("metrics", "value_int") == [1, 2, 3, 4]
    assert tables.column("metrics", "metric_name")[:3] == ["a", "a", "b"]


@pytest.mark.parametrize(
    "name", ["ping-pong-otf2-papi", "simple-mi300-example-run", "mpi-tags-casita", "skylake-power-papi"]
)
def test_real_archives(convert, name):
    anchor = real_traces.anchor(name)
    tables = convert(anchor)
    assert_same(tables.rows("metrics"), expected.metrics(judge.read(anchor, ["metric"])))
    key = "metric_id metric_name"
    assert set(tables.rows("metrics", key)) <= set(tables.rows("metric_definitions", key))


def test_runs_of_samples_that_change_type_or_length(fresh, convert):
    """Both layouts copy runs of like samples in bulk, so each way in which a run can end comes after a long one."""
    trace = Builder()
    timeline, metric, twins = trace.location(), trace.metric("a", "b"), trace.metric("twin", "twin")
    runs = [(metric, [1]), (metric, [1.5]), (metric, [-9999]), (metric, [2, 0.5]), (metric, [0.5, 2]), (twins, [1, 7])]
    for number, (of, firsts) in enumerate(runs):
        for step in range(300):
            timeline.sample(1000 * number + step, of, *(first + step for first in firsts))
    anchor = byte_writer.write(trace, fresh())
    wanted = expected.metrics(trace)
    assert_same(convert(anchor).rows("metrics"), wanted)

    (path,) = convert(anchor, "--layout", "threads").folder.iterdir()
    by_name = sorted(wanted, key=lambda row: row[3])
    assert_same(
        rows_of(read_parquet(path)),
        [(group, name, time, integer or 0, real or 0.0) for _, group, _, name, time, integer, real in by_name],
    )


def test_a_run_of_samples_with_repeats_and_a_huge_value(fresh, convert):
    trace = Builder()
    timeline, metric = trace.location(), trace.metric("a", "b")
    for step in range(600):
        timeline.sample(step, metric, 2**63 if step == 300 else step // 3, 0.5 * min(step, 127))
    anchor = byte_writer.write(trace, fresh())
    assert_same(convert(anchor).rows("metrics"), expected.metrics(trace))

    (path,) = convert(anchor, "--layout", "threads").folder.iterdir()
    (wanted,) = expected_threads.metrics(trace).values()
    assert_same([(*row[:3], row[3] or row[4]) for row in rows_of(read_parquet(path))], wanted)
