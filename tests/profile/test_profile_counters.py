"""Counters of every mode and type."""

from collections import Counter

import pytest

from support import judge, real_traces
from support.builder import Builder
from support.enums import Type
from support.expected import Names
from support.profile_samples import (
    ABSOLUTE,
    ABSTRACT,
    ACCUMULATED,
    ASYNCHRONOUS,
    LAST,
    NEXT,
    POINT,
    RELATIVE,
    START,
    counter,
)
from support.profiles import profile
from support.program import run

SCALES = {Type.UINT64: 1, Type.INT64: -1, Type.DOUBLE: 0.25}
each_type = pytest.mark.parametrize("value_type", SCALES, ids=lambda value_type: value_type.name)


def sampled(values, mode=ACCUMULATED, value_type=Type.UINT64, locations=1, **options):
    """main calls f twice, with a sample before each of the six enters and leaves."""
    trace = Builder()
    metric = counter(trace, "c", mode, value_type, **options)
    for _ in range(locations):
        timeline = trace.location()
        for time, (value, word) in enumerate(zip(values, "+main +f -f +f -f -main".split(), strict=True)):
            timeline.sample(time, metric, value * SCALES[value_type]).play(word, start=time)
    return trace


def test_asking_for_all_metrics_is_no_filter():
    anchor = real_traces.anchor("ping-pong-otf2-papi")
    assert "covers part" not in run("profile", anchor, "--metrics", "*").text
    assert 'covers part of the trace: the metrics "PAPI_T*"' in run("profile", anchor, "--metrics", "PAPI_T*").text


def test_papi_totals(tmp_path):
    totals = {"PAPI_BR_MSP": 283848, "PAPI_L2_TCM": 669490, "PAPI_TOT_CYC": 156147353}
    found = profile(real_traces.anchor("ping-pong-otf2-papi"), tmp_path)
    assert found.json["HardwareCounters"] == [word for item in totals.items() for word in item]
    assert {row["name"]: row["total"] for row in found.summary["counters"]} == totals


@pytest.mark.parametrize(
    ("name", "members"),
    [("ping-pong-otf2-papi", "PAPI_BR_MSP PAPI_L2_TCM PAPI_TOT_CYC"), ("skylake-power-papi", "cycles instructions")],
)
def test_papi_counters_for_each_call_path(tmp_path, name, members):
    """An accumulated counter's growth since the last enter or leave belongs to the path that was open."""
    anchor = real_traces.anchor(name)
    trace = judge.read(anchor)
    names, wanted = Names(trace), {}
    for stream in trace.streams.values():
        path, before, now = [], {}, {}
        for _, (kind, fields, _) in stream.events:
            if kind == "metric":
                now |= {names.member(fields["metric"], i): bits for i, (_, bits) in enumerate(fields["values"])}
            elif kind in ("enter", "leave"):
                for member in members.split() if path else ():
                    wanted.setdefault(member, Counter())["/".join(path)] += now[member] - before[member]
                path, before = [*path, names.region(fields["region"])] if kind == "enter" else path[:-1], dict(now)
    cube = profile(anchor, tmp_path).cube
    assert wanted
    for member, values in wanted.items():
        assert {path.removeprefix("(all)/"): value for path, value in cube.by_path(member).items()} == +values


@pytest.mark.parametrize("value_type", [Type.UINT64, Type.DOUBLE])
@pytest.mark.parametrize("timing", [START, POINT, LAST, NEXT])
def test_an_accumulated_counter_is_differenced(tmp_path, timing, value_type):
    found = profile(sampled([1000, 1010, 1110, 1130, 1330, 1334], ACCUMULATED + timing, value_type, 2), tmp_path)
    scale = 2 * SCALES[value_type]
    assert found.cube.by_path("c") == {"main": 34 * scale, "main/f": 300 * scale}
    (row,) = found.summary["counters"]
    assert (row["kind"], row["unit"], row["total"]) == ("total", "#", 334 * scale)
    assert "accumulated" in row["mode"]
    assert found.json["HardwareCounters"] == (["c", 668] if value_type == Type.UINT64 else [])


@each_type
@pytest.mark.parametrize("timing", [POINT, LAST, NEXT])
def test_a_relative_counter_is_added_up(tmp_path, timing, value_type):
    """A sample holds the change since the one before it, or with the timing NEXT, until the one after it."""
    changes = [10, 100, 20, 200, 4]
    values = [*changes, 0] if timing == NEXT else [0, *changes]
    found, scale = profile(sampled(values, RELATIVE + timing, value_type), tmp_path), SCALES[value_type]
    assert found.summary["counters"][0]["total"] == 334 * scale
    assert found.cube.by_path("c") == {"main": 34 * scale, "main/f": 300 * scale}
    assert found.json["HardwareCounters"] == (["c", 334] if value_type == Type.UINT64 else [])


@each_type
@pytest.mark.parametrize("timing", [POINT, LAST, NEXT])
def test_an_absolute_counter_is_never_summed(tmp_path, timing, value_type):
    found, scale = (
        profile(sampled([50, 20, 80, 40, 60, 50], ABSOLUTE + timing, value_type, 3), tmp_path),
        SCALES[value_type],
    )
    least, greatest = sorted([20 * scale, 80 * scale])
    (row,) = found.summary["counters"]
    assert "total" not in row
    assert (row["mean"], row["min"], row["max"]) == (pytest.approx(50 * scale), least, greatest)
    assert found.json["HardwareCounters"] == []
    assert "c" not in found.cube.metrics
    in_f = {POINT: [20, 80], LAST: [60, 80], NEXT: [20, 40]}[timing]
    least, greatest = sorted(value * scale for value in in_f)
    for name, data_type, value in [("c (min)", "MINDOUBLE", least), ("c (max)", "MAXDOUBLE", greatest)]:
        assert found.cube.metrics[name].data_type == data_type
        assert found.cube.values(name)[("main", "f"), "process", "thread"] == 3 * value


def test_large_counts_stay_exact(tmp_path):
    found = profile(sampled([5, 6, 2**63 + 7, 2**63 + 8, 2**63 + 9, 2**63 + 10]), tmp_path)
    assert found.json["HardwareCounters"] == ["c", 2**63 + 5]
    assert found.cube.by_path("c") == {"main": 3, "main/f": 2**63 + 2}


@each_type
def test_an_accumulated_counter_that_falls_is_a_gauge(tmp_path, value_type):
    anchor = sampled([1000, 1010, 3, 23, 223, 227], value_type=value_type).write(tmp_path / "trace")
    run("convert", anchor, "-o", tmp_path / "stored.tmill")
    for trace in (anchor, tmp_path / "stored.tmill"):
        found = profile(trace, tmp_path / trace.stem)
        (row,) = found.summary["counters"]
        assert [row["min"], row["max"]] == sorted(value * SCALES[value_type] for value in (3, 1010))
        assert row["overruled"] and "c" not in found.cube.metrics


def test_values_that_are_not_finite_are_skipped(tmp_path):
    found = profile(sampled([0, 1, float("inf"), 2, float("nan"), 3], value_type=Type.DOUBLE), tmp_path)
    assert found.summary["counters"][0]["total"] == 0.75


@pytest.mark.parametrize("options", [{"occurrence": ASYNCHRONOUS}, {"recorder": ABSTRACT}])
def test_other_metrics_need_to_be_chosen(tmp_path, options):
    found = profile(sampled(range(6), **options), tmp_path)
    assert found.json["HardwareCounters"] == found.summary["counters"] == []
    assert "c" not in found.cube.metrics


def test_members_of_one_class_are_sorted_by_name_and_can_be_selected(fresh):
    trace = Builder()
    metric = trace.metric("b", "a", "B")
    trace.location().sample(0, metric, 0, 0, 0).enter(0, "f").sample(9, metric, 1, 2, 3).leave(9, "f")
    assert profile(trace, fresh()).json["HardwareCounters"] == ["B", 3, "a", 2, "b", 1]
    selected = profile(trace, fresh(), "--metrics", "a")
    assert selected.json["HardwareCounters"] == ["a", 2]
    assert selected.cube.metrics.keys() & {"a", "b", "B"} == {"a"}


def test_the_counts_of_an_excluded_call_go_to_its_caller(tmp_path):
    found = profile(sampled([1000, 1010, 1110, 1130, 1330, 1334]), tmp_path, "--exclude", "f")
    assert found.cube.by_path("c") == {"main": 334}


def test_a_call_without_samples_does_not_make_a_count_wrap_round(tmp_path):
    trace = Builder()
    metric, timeline = counter(trace, "c"), trace.location()
    timeline.sample(0, metric, 1000).enter(0, "main").call(1, 2, "bare").sample(3, metric, 1007).enter(3, "open")
    timeline.sample(4, metric, 1010).enter(4, "last")
    found = profile(trace, tmp_path)
    assert found.json["HardwareCounters"] == ["c", 10]
    assert found.cube.by_path("c") == {"main": 7, "main/open": 3}
