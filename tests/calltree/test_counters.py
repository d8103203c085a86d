"""Counters by function: small traces worked out by hand, and real ones beside a computation with numpy."""

import json
import re
from collections import defaultdict

import numpy
import pytest
from pyarrow.parquet import read_table
from pytest import approx

from support import judge, real_traces
from support.builder import Builder
from support.enums import Type
from support.profile_samples import (
    ABSOLUTE,
    ABSTRACT,
    ACCUMULATED,
    ASYNCHRONOUS,
    CPU,
    LAST,
    NEXT,
    POINT,
    RELATIVE,
    STRICT,
    SYNCHRONOUS,
    counter,
)
from support.profiles import profile
from support.program import run
from support.viewer import Server

GPU_STREAM, METRICS = 2, 3
OF_LOCATION, OF_PROCESS, OF_NODE = range(3)


class Machine(Builder):
    """One node, whose clock ticks once a second."""

    def __init__(self):
        super().__init__(resolution=1)
        self.node = self.define("system_tree_node", name="node", class_name="node")
        self.process("process", system_tree_parent=self.node)

    def sensor(self, name, samples, mode=ACCUMULATED, unit="#"):
        recorder = self.location(name, location_type=METRICS)
        members = counter(self, name, mode, Type.UINT64, ASYNCHRONOUS, ABSTRACT, unit)
        fields = {"metric_class": members, "recorder": recorder.id, "metric_scope": OF_NODE, "scope": self.node}
        instance = self.define("metric_instance", **fields)
        for time, value in samples.items():
            recorder.sample(time, instance, value)
        return self


def one_thread():
    trace = Machine()
    trace.location().enter(0, "main").call(5, 15, "f").leave(20, "main")
    return trace


def figures(found, name):
    return {function: row["counters"][name] for function, row in found.functions.items() if name in row["counters"]}


def test_a_total_is_interpolated_at_the_edges(tmp_path):
    found = profile(one_thread().sensor("e", {0: 1000, 10: 1100, 20: 1400}, unit="J"), tmp_path, "--metrics", "*")
    assert figures(found, "e") == {"main": {"total": 400, "mean_watts": 20}, "f": {"total": 200, "mean_watts": 20}}
    assert found.cube.by_path("e") == {"main": 200, "main/f": 200}


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        (ABSOLUTE + POINT, {"mean": 33.75, "min": 25, "max": 40, "integral": 337.5}),
        (ACCUMULATED, {"mean": 33.75, "min": 25, "max": 40, "integral": 337.5}),
        (ABSOLUTE + LAST, {"mean": 30, "min": 20, "max": 40, "integral": 300}),
        (ABSOLUTE + NEXT, {"mean": 25, "min": 10, "max": 40, "integral": 250}),
    ],
)
def test_a_gauge_follows_its_timing(tmp_path, mode, expected):
    found = profile(one_thread().sensor("p", {0: 10, 10: 40, 20: 20}, mode, "W"), tmp_path, "--metrics", "p")
    assert figures(found, "p")["f"] == approx(expected)
    assert found.cube.by_path("p (energy)")["main/f"] == approx(expected["integral"])
    assert found.summary["counters"][0]["overruled"] == (mode == ACCUMULATED)


@pytest.mark.parametrize(
    ("mode", "unit", "values", "kind"),
    [
        (ACCUMULATED, "#", [5, 9, 7], "gauge"),
        (ACCUMULATED + LAST, "J", [5, 7, 9], "total"),
        (ACCUMULATED, "W", [5, 5, 5], "gauge"),
        (ABSOLUTE + POINT, "J", [5, 7, 9], "total"),
        (ABSOLUTE + POINT, "kB", range(20), "gauge"),
        (ABSOLUTE + POINT, "#", range(20), "total"),
        (RELATIVE + LAST, "#", [5, 9, 7], "total"),
    ],
)
def test_the_samples_decide_the_kind(tmp_path, mode, unit, values, kind):
    anchor = one_thread().sensor("c", dict(enumerate(values)), mode, unit).write(tmp_path / "trace")
    assert profile(anchor, tmp_path, "--metrics", "c").summary["counters"][0]["kind"] == kind
    with Server(anchor) as server:
        assert server.when_ready("info")["counters"][0]["rate"] == (kind == "total")


def test_units_are_assumed_and_can_be_set(tmp_path):
    anchor = one_thread().sensor("rocm_smi:::power", {0: 501_000_000, 20: 501_000_000}).write(tmp_path / "trace")
    text = run("profile", anchor, "--metrics", "*power").text
    assert "mean 501 W" in text and "uW is assumed" in text and "Read as a gauge" in text and "*f" in text
    (row,) = profile(anchor, tmp_path, "--metrics", "*", "--unit", "*power=mW").summary["counters"]
    assert (row["mean"], row["unit"], row["assumed_unit"]) == (approx(501_000), "W", None)
    assert "PATTERN=UNIT" in run("profile", anchor, "--unit", "mW", status=2).stderr
    assert json.loads(run("info", anchor, "--json").stdout)["counters"][0]["assumed_unit"] == "uW"
    with Server(anchor) as server:
        server.when_ready("info")
        (track,) = server.get("counters", width=2, time=10**9)["tracks"]
        assert (track["max"], track["samples"]) == (approx([501, 501]), approx([0, 501, 20 * 10**9, 501]))


def test_a_shared_sensor_counts_once(tmp_path):
    trace = Machine()
    trace.location("one").call(0, 10, "f")
    trace.location("two").call(5, 15, "f").call(15, 20, "g")
    found = profile(trace.sensor("c", {0: 0, 20: 200}), tmp_path, "--metrics", "c")
    assert {name: row["total"] for name, row in figures(found, "c").items()} == {"f": 150, "g": 50}
    assert found.summary["counters"][0]["shared"]


def test_a_device_s_counter_goes_to_its_streams(tmp_path):
    trace = one_thread()
    trace.location("HIP[0:1]", location_type=GPU_STREAM).call(0, 10, "a")
    trace.location("HIP[1:0]", location_type=GPU_STREAM).call(0, 10, "b")
    found = profile(trace.sensor("c:device=1", {0: 0, 5: 50, 20: 200}), tmp_path, "--metrics", "c*")
    assert figures(found, "c:device=1") == {"b": {"total": 100}}


@pytest.mark.parametrize("occurrence", [STRICT, SYNCHRONOUS])
def test_synchronous_counters_are_scaled_and_give_ipc(fresh, occurrence):
    trace = Builder()
    members = [trace.define("metric_member", name=name, value_type=Type.UINT64) for name in ("instructions", "cycles")]
    members.append(trace.define("metric_member", name="utime", value_type=Type.UINT64, base=1, exponent=-6, unit="s"))
    metric = trace.define("metric_class", metrics=members, metric_occurrence=occurrence, recorder_kind=CPU)
    trace.location().sample(0, metric, 0, 0, 1000).enter(0, "f").sample(10, metric, 300, 200, 8000).leave(10, "f")
    found = profile(trace, fresh())
    assert (found.functions["f"]["ipc"], figures(found, "utime")["f"]["total"]) == (1.5, approx(0.007))
    assert found.cube.by_path("utime") == {"f": approx(0.007)}


def test_windows_add_up(fresh):
    anchor = real_traces.anchor("ping-pong-otf2-papi")
    whole, early, late = (profile(anchor, fresh(), *window) for window in ([], ["--until=100ms"], ["--from=100ms"]))
    parts = [figures(part, "PAPI_TOT_CYC") for part in (early, late)]
    for name, row in figures(whole, "PAPI_TOT_CYC").items():
        assert sum(part[name]["total"] for part in parts if name in part) == approx(row["total"], abs=2)


def test_a_long_location_drops_its_timeline_as_it_goes(tmp_path):
    trace = Builder()
    metric, timeline = counter(trace, "c", occurrence=SYNCHRONOUS), trace.location().enter(0, "main")
    for time in range(0, 60_000, 3):
        if time >= 30_000 and time % 30 == 0:
            timeline.sample(time, metric, 2 * time)
        timeline.call(time + 1, time + 2, "f")
    found = profile(trace, tmp_path, forms=["--json"])
    assert figures(found, "c") == {"main": {"total": approx(59_940)}, "f": {"total": approx(19_980)}}


def test_diff_compares_energy(tmp_path):
    a, b = (
        one_thread().sensor("p", {0: watts, 20: watts}, ABSOLUTE + POINT, "W").write(tmp_path / str(watts))
        for watts in (100, 150)
    )
    (row,) = json.loads(run("diff", a, b, "--metrics", "p", "--json").stdout)["counters"]
    assert [(one["name"], one["change"]) for one in row["functions"]] == [("main", 1000), ("f", 500)]
    assert re.search(r"500 J +1000 J +1500 J  f\n", run("diff", a, b, "--metrics", "p").text)


def test_the_energy_of_two_kernels(tmp_path):
    found = profile(real_traces.anchor("simple-mi300-example-run"), tmp_path, "--metrics", "*energy_count*")
    rows = {name.split("(")[0]: row["counters"] for name, row in found.functions.items() if row["counters"]}
    assert rows == {
        kernel: {f"A2rocm_smi:::energy_count:device={device}": approx({"total": joules, "mean_watts": watts}, rel=0.01)}
        for kernel, device, joules, watts in [("heavy_kernel", 0, 1840, 390), ("light_kernel", 1, 1120, 690)]
    }


def covered_locations(trace, calls, recorder, metric, name):
    """The ids of the locations that a series speaks for."""
    instance, places = trace.defined("metric_instance").get(metric), trace.defined("location")
    if not instance and recorder not in calls:
        return tuple(id for id in places if places[id]["location_group"] == places[recorder]["location_group"])
    if not instance or instance["metric_scope"] == OF_LOCATION:
        return (instance["scope"] if instance else recorder,)
    groups, nodes, strings = (trace.defined(kind) for kind in ("location_group", "system_tree_node", "string"))
    found = []
    for id, place in places.items():
        above = [groups[place["location_group"]]["system_tree_parent"]]
        while nodes[above[-1]]["parent"] in nodes:
            above.append(nodes[above[-1]]["parent"])
        inside = instance["scope"] in (above if instance["metric_scope"] == OF_NODE else [place["location_group"]])
        if device := re.search(r"device=(\d+)", name):
            inside &= strings[place["name"]]["string"].startswith(f"HIP[{device[1]}:".encode())
        found += [id] * inside
    return tuple(found)


def merged_calls(calls, locations):
    """For each function, the starts and the ends of the times in which any of the locations is in it."""
    spans = defaultdict(list)
    for start, end, name in sorted(call for location in locations for call in calls.get(location, [])):
        if spans[name] and start <= spans[name][-1][1]:
            spans[name][-1][1] = max(end, spans[name][-1][1])
        else:
            spans[name].append([start, end])
    return {name: numpy.array(pairs, float).T for name, pairs in spans.items()}


def running_sum(row, times, values, at):
    """A total's value, or a gauge's integral in ticks, at some times."""
    if row["kind"] == "total":
        return numpy.interp(at, times, values - values[0])
    if row["mode"] == "absolute_next":
        times, values = numpy.append(times, 2.0**62), numpy.append(values, values[-1])
    left = values[1:] if row["mode"] == "absolute_last" else values[:-1]
    right = values[:-1] if row["mode"] == "absolute_next" else values[1:]
    lengths, at = numpy.diff(times), numpy.clip(at, times[0], times[-1])
    sums = numpy.append(0, numpy.cumsum((left + right) / 2 * lengths))
    i = numpy.minimum(numpy.searchsorted(times, at, "right") - 1, len(lengths) - 1)
    part = at - times[i]
    return sums[i] + part * (left[i] + (right[i] - left[i]) * part / numpy.maximum(lengths[i], 1) / 2)


WITH_COUNTERS = """apex-als-4proc apex-dgemm-papi apex-vortex cloverleaf-openacc lo2s-firestarter mpi-tags-casita
ping-pong-otf2-papi roco2-power9-metrics simple-mi300-example-run skylake-power-papi"""
SOME_COUNTERS = {"lo2s-firestarter": "*PCKG*,elab.conway.power", "roco2-power9-metrics": "*mem.1*"}  # of very many


@pytest.mark.parametrize("name", WITH_COUNTERS.split())
def test_real_traces(tmp_path, name):
    """The samples and calls are those of the tables, which other tests compare with libotf2's."""
    anchor, chosen = real_traces.anchor(name), SOME_COUNTERS.get(name, "*")
    found, trace = profile(anchor, tmp_path, "--metrics", chosen, forms=["--json"]), judge.read(anchor, [])
    run("convert", anchor, "--to", "parquet", "--metrics", chosen, "-o", tmp_path / "tables")
    calls, samples = (read_table(tmp_path / "tables" / table).to_pandas() for table in ("calls", "metrics"))
    calls["end_time"] = calls["end_time"].fillna(calls["location"].map(last_times(anchor, calls)))
    calls = {
        id: list(zip(own.start_time, own.end_time, own.name, strict=True)) for id, own in calls.groupby("location")
    }
    rows, merged, wanted = {row["name"]: row for row in found.summary["counters"]}, {}, defaultdict(float)
    samples["value"] = samples["value_real"].fillna(samples["value_int"])
    for (recorder, metric, member), own in samples.groupby(["location", "metric_id", "metric_name"], observed=True):
        own, locations = own[numpy.isfinite(own.value)], covered_locations(trace, calls, recorder, metric, member)
        if locations not in merged:
            merged[locations] = merged_calls(calls, locations)
        if len(own) < 2 and not rows.get(member, {}).get("mode") == "absolute_next":
            continue
        row, times, values = rows[member], own.time.to_numpy(float), own.value.to_numpy(float)
        for function, spans in merged[locations].items():
            starts, ends = running_sum(row, times, values * row["scale"], spans)
            wanted[function, member] += (ends - starts).sum() / (1 if row["kind"] == "total" else 1e9)
    ours = defaultdict(float)
    for row in found.summary["functions"]:
        for member, one in row["counters"].items():
            ours[row["name"], member] += one.get("total", one.get("integral"))
    assert any(wanted.values()) or name == "apex-als-4proc"  # each of its counters has one sample
    for key in wanted.keys() | ours.keys():
        whole = abs(rows[key[1]].get("total", rows[key[1]].get("integral")))
        assert ours[key] == approx(wanted[key], rel=2e-3, abs=1e-6 * whole), key


def last_times(anchor, calls):
    """The time of the last event of each location that has a call which is never left."""
    unfinished = calls["location"][calls["end_time"].isna()].unique()
    return {id: json.loads(run("info", anchor, "--json", "--location", id).stdout)["end_ns"] for id in unfinished}
