"""Ticks become exact nanoseconds, or seconds."""

import random

import pytest

from support import byte_writer, expected
from support.builder import Builder
from support.compare import assert_same
from support.program import info

RESOLUTIONS = [
    1,
    3,
    1000,
    512_000_000,
    999_999_937,
    10**9,
    2 * 10**9,
    2_095_197_216,
    10**12,
    2**60 - 1,
    2**63 + 9,
    2**64 - 1,
]


def one_call(start, end, **clock):
    trace = Builder(**clock)
    trace.location().call(start, end, "work")
    return trace


@pytest.mark.parametrize("resolution", RESOLUTIONS)
def test_nanoseconds_are_exact_for_any_clock(tmp_path, convert, resolution):
    rng, offset = random.Random(resolution), 7_397_466_976_977_800
    reach = min(resolution * 4 * 10**9, 2**63 - 1 - offset)
    after = [rng.randrange(min(2 ** rng.randrange(1, 64), reach)) for _ in range(1000)]
    before = [-min(ticks, offset) for ticks in after[:200]]
    around_ties = [(2 * rng.randrange(10**8) + 1) * resolution // (2 * 10**9) + i % 3 - 1 for i in range(300)]
    times = iter(sorted(offset + ticks for ticks in after + before + around_ties))
    trace = Builder(resolution, offset)
    timeline, metric = trace.location(), trace.metric("m")
    for start, end in zip(times, times, strict=True):
        timeline.enter(start, "work").sample(start, metric, 1).leave(end, "work")
    tables = convert(byte_writer.write(trace, tmp_path / "trace"))
    assert_same(tables.rows("calls"), expected.calls(trace))
    assert_same(tables.rows("metrics"), expected.metrics(trace))


def test_ties_round_away_from_zero(convert):
    trace = Builder(resolution=2 * 10**9, offset=100)
    trace.location().call(95, 97, "a").call(99, 101, "b").call(103, 105, "c")
    assert convert(trace).rows("calls", "start_time end_time duration") == [(-3, -2, 1), (-1, 1, 2), (2, 3, 1)]


def test_time_units(convert):
    trace = one_call(0, 12_345_678_901_234_567, offset=5)
    nanoseconds = (-5, 12_345_678_901_234_562, 12_345_678_901_234_567)
    columns = "start_time end_time duration"
    assert convert(trace).rows("calls", columns) == [nanoseconds]
    (seconds,) = convert(trace, "--time-unit", "s").rows("calls", columns)
    assert seconds == pytest.approx([value / 10**9 for value in nanoseconds], rel=1e-15, abs=0)
    assert convert(trace, to="csv").csv("calls")[1][0][5:8] == (
        "-0.000000005",
        "12345678.901234562",
        "12345678.901234567",
    )
    assert convert(trace, "--time-unit", "ns", to="csv").csv("calls")[1][0][5:8] == tuple(map(str, nanoseconds))


@pytest.mark.parametrize("resolution", [None, 0])
def test_without_a_clock_ticks_are_nanoseconds(convert, resolution):
    tables = convert(one_call(70, 90, resolution=resolution))
    assert tables.rows("calls", "start_time end_time") == [(70, 90)]
    assert tables.result.warnings


def test_clock_resolution_overrides_the_trace(tmp_path, convert):
    anchor = one_call(110, 130, offset=100).write(tmp_path / "trace")
    assert convert(anchor, "--clock-resolution", 1000).rows("calls", "start_time end_time") == [(10**7, 3 * 10**7)]
    summary = info(anchor, "--clock-resolution", 1000)
    assert (summary["ticks_per_second"], summary["duration_ns"]) == (1000, 2 * 10**7)


def test_times_are_exact_up_to_the_limit_and_clamped_past_it(convert):
    limit = 2**62 - 1
    within, past = convert(one_call(0, limit - 1)), convert(one_call(0, 2**63 - 1))
    assert within.rows("calls", "end_time duration") == [(limit - 1, limit - 1)]
    assert not within.result.warnings
    assert past.rows("calls", "end_time duration") == [(limit, limit)]
    assert "146 years" in past.result.warnings[0]


def test_times_beyond_int64_do_not_wrap_round(convert):
    trace = Builder(resolution=1, offset=2**62)
    trace.location().enter(0, "outer").call(2**62, 2**63, "inner").leave(2**64 - 2, "outer")
    rows = convert(trace).rows("calls", "start_time end_time duration exclusive")
    assert len(rows) == 2
    assert all(start <= end and duration >= exclusive >= 0 for start, end, duration, exclusive in rows)
