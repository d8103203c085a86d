"""Counters by function: small traces worked out by hand, and real ones beside a computation with numpy."""

import functools
import json
import random
import re
from collections import defaultdict

import numpy
import pytest
from pyarrow.parquet import read_table
from pytest import approx

from support import judge, real_traces
from support.builder import Builder
from support.enums import Type
from support.model import Trace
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
from support.records import DEFINITIONS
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
    (row,) = profile(anchor, tmp_path, "--metrics", "c").summary["counters"]
    assert row["kind"] == kind
    (listed,) = json.loads(run("info", anchor, "--json").stdout)["counters"]
    assert (listed["kind"], listed["overruled"]) == (kind, row["overruled"])
    with Server(anchor) as server:
        assert server.when_ready("info")["counters"][0]["rate"] == (kind == "total")


def test_info_says_how_each_counter_is_read(tmp_path):
    trace = one_thread().sensor("falls", {0: 5, 1: 4}).sensor("count", {0: 5, 1: 6}).sensor("x_power", {0: 5})
    anchor, copy = (
        trace.sensor("e", {0: 5, 1: 6}, ABSOLUTE + POINT, "J").write(tmp_path / "trace"),
        tmp_path / "c.tmill",
    )
    lines = [
        "#  gauge  falls (declared a total, but it falls)",
        "#  total  count",
        "W  gauge  x_power (declared a total, but it measures a level; assumed to be recorded in W)",
        "J  total  e (declared a gauge, but it only rises)",
    ]
    run("convert", anchor, "-o", copy)
    for arguments in ([anchor], [copy, "--recount"]):
        assert set(lines) <= {line.strip() for line in run("info", *arguments).text.splitlines()}
    assert "total? falls" in run("info", copy).text
    for arguments, kinds in [
        ([copy], [None, None, "gauge", None]),
        ([anchor, "--until=3s"], ["gauge", None, "gauge", None]),
        ([anchor, "--metrics=[ce]*"], ["total", "total"]),
    ]:
        assert [row["kind"] for row in json.loads(run("info", *arguments, "--json").stdout)["counters"]] == kinds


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


def test_the_screen_says_where_samples_are_missing(tmp_path):
    trace = one_thread().sensor("part", {5: 0, 15: 100}).sensor("late", {30: 0, 40: 100}).sensor("none", {})
    anchor = trace.write(tmp_path / "trace")
    part, late, none = run("profile", anchor, "--metrics=*").text.split("Counters\n")[1].split("\n\n")
    assert "~main" in part and "~f" not in part and "only part of its time" in part
    assert "No call ran" in late and none.strip() == "none: no samples"
    assert "late: no samples in the window" in run("profile", anchor, "--metrics=late", "--until=20s").text


def test_the_screen_has_a_shared_sensor_s_wall_time_and_short_sizes(tmp_path):
    trace = Machine()
    trace.location("one").call(0, 2 * 10**6, "f")
    trace.location("two").call(10**6, 3 * 10**6, "f")
    trace.sensor("e", {0: 0, 3 * 10**6: 6 * 10**6}, unit="J").sensor("m", {5: 59213312}, ABSOLUTE + POINT, "Bytes")
    text = run("profile", trace.write(tmp_path / "trace"), "--metrics=*").text
    assert re.search(r"Wall time  Function\n +6 MJ +2 W 3000000 s +\*f\n", text)
    assert text.endswith("  m: 59.21 MB, sampled once\n")


def test_a_shared_sensor_counts_once(tmp_path):
    trace = Machine()
    trace.location("one").call(0, 10, "f")
    trace.location("two").call(5, 15, "f").call(15, 20, "g")
    found = profile(trace.sensor("c", {0: 0, 20: 200}), tmp_path, "--metrics", "c")
    assert {name: row["total"] for name, row in figures(found, "c").items()} == {"f": 150, "g": 50}
    assert found.summary["counters"][0]["shared"]


def test_cube_shares_a_sensor_out_among_the_threads_in_calls(tmp_path):
    """The power rises by 2 W a second. Both threads are in calls from 5 s to 10 s, and none is after 18 s."""
    trace = Machine()
    trace.location("one").call(0, 10, "f")
    trace.location("two").enter(5, "f").call(12, 15, "g").leave(18, "f")
    trace.sensor("e", {0: 0, 10: 100, 20: 400}, unit="J").sensor("p", {0: 10, 8: 26, 20: 50}, ABSOLUTE + POINT, "W")
    cube = profile(trace, tmp_path, "--metrics", "*").cube
    cells = [(("f",), "process", "one"), (("f",), "process", "two"), (("f", "g"), "process", "two")]
    wanted = {"e": [75, 175, 90], "p (energy)": [137.5, 255.5, 111], "p (min)": [10, 20, 34], "p (max)": [30, 46, 40]}
    for metric, values in wanted.items():
        assert cube.values(metric) == approx(dict(zip(cells, values, strict=True))), metric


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


def test_cube_has_a_kernel_s_counters_under_its_launch(tmp_path):
    found = profile(real_traces.anchor("simple-mi300-example-run"), tmp_path, "--metrics", "*device=0")
    visited = found.cube.values("visits")
    (kernel,) = [name for name in found.functions if name.startswith("heavy_kernel")]
    checked = 0
    for name, row in found.functions[kernel]["counters"].items():
        for key, metric, combine in [
            ("total", name, sum),
            ("min", f"{name} (min)", min),
            ("max", f"{name} (max)", max),
        ]:
            if not row.get(key):
                continue
            cells = {cell: value for cell, value in found.cube.values(metric).items() if cell[0][-1] == kernel}
            assert all(cell in visited and "hipLaunchKernel" in cell[0][-2] for cell in cells)
            assert combine(cells.values()) == approx(row[key])
            checked += 1
    assert checked >= 3


class Scopes:
    """Which locations a series speaks for."""

    def __init__(self, anchor, calling):
        trace = Trace(definitions=[one for one in judge.definitions(anchor) if one.kind in DEFINITIONS], streams={})
        self.calling, self.instances, self.places = calling, trace.defined("metric_instance"), trace.defined("location")
        groups, nodes, strings = (trace.defined(kind) for kind in ("location_group", "system_tree_node", "string"))
        self.names = {id: strings[place["name"]]["string"] for id, place in self.places.items()}
        self.above = {id: [groups[place["location_group"]]["system_tree_parent"]] for id, place in self.places.items()}
        for above in self.above.values():
            while above[-1] in nodes and nodes[above[-1]]["parent"] in nodes:
                above.append(nodes[above[-1]]["parent"])

    def in_process(self, group):
        return [id for id, place in self.places.items() if place["location_group"] == group]

    def covered(self, recorder, metric, name):
        instance = self.instances.get(metric)
        if not instance and recorder not in self.calling:
            return tuple(self.in_process(self.places[recorder]["location_group"]))
        if not instance or instance["metric_scope"] == OF_LOCATION:
            return (instance["scope"] if instance else recorder,)
        if instance["metric_scope"] == OF_NODE:
            found = [id for id, above in self.above.items() if instance["scope"] in above]
        else:
            found = self.in_process(instance["scope"])
        if device := re.search(r"device=(\d+)", name):
            found = [id for id in found if self.names[id].startswith(f"HIP[{device[1]}:".encode())]
        return tuple(found)


def merged_calls(calls):
    """Takes rows of a function's number, a start and an end. Returns those three columns for the times in which any of
    the calls is in a function. Each function is moved to a stretch of time of its own, so one pass merges them all."""
    functions, starts, ends = calls[numpy.lexsort((calls[:, 1], calls[:, 0]))].T
    shift = functions * (ends.max(initial=0) + 1)
    reached = numpy.maximum.accumulate(ends + shift)
    first = numpy.ones(len(calls), bool)
    first[1:] = (starts + shift)[1:] > reached[:-1]
    return functions[first], starts[first].astype(float), (reached - shift)[numpy.roll(first, -1)].astype(float)


def gauge_figures(mode, times, values, starts, ends):
    """Which of the intervals the samples cover, and for those a gauge's integral in nanoseconds and its extremes."""
    if mode == "absolute_next":
        times, values = numpy.append(times, 2.0**62), numpy.append(values, values[-1])
    starts, ends = (numpy.clip(edges, times[0], times[-1]) for edges in (starts, ends))
    covered, lasting = starts < ends, numpy.diff(times) > 0
    left = (values[1:] if mode == "absolute_last" else values[:-1])[lasting]
    right = (values[:-1] if mode == "absolute_next" else values[1:])[lasting]
    lengths, times = numpy.diff(times)[lasting], times[:-1][lasting]
    sums = numpy.append(0, numpy.cumsum((left + right) / 2 * lengths))

    def read(at, side):
        i = numpy.searchsorted(times, at, side) - 1
        level = left[i] + (right[i] - left[i]) * (at - times[i]) / lengths[i]
        return i, level, sums[i] + (left[i] + level) / 2 * (at - times[i])

    (i, first, before), (j, last, after) = read(starts[covered], "right"), read(ends[covered], "left")
    extremes = []
    for pick in (numpy.minimum, numpy.maximum):
        at_samples, at_edges = pick(right, numpy.roll(left, -1)), pick(first, last)
        inside = pick.reduceat(at_samples, numpy.column_stack([i, j]).ravel())[::2] if covered.any() else at_edges
        extremes.append(numpy.where(i < j, pick(at_edges, inside), at_edges))
    return covered, after - before, *extremes


class Expected:
    """Each counter's figures, in arrays by the number of the function."""

    def __init__(self, found, names):
        self.found, self.names = found, list(names)
        self.rows = {row["name"]: row for row in found.summary["counters"]}
        self.sums, self.least, self.most = (
            defaultdict(functools.partial(numpy.full, len(names), start)) for start in (0.0, numpy.inf, -numpy.inf)
        )

    def add(self, member, times, values, functions, starts, ends):
        row = self.rows[member]
        values = values * row["scale"]
        if row["kind"] == "total":
            before, after = (numpy.interp(edges, times, values - values[0]) for edges in (starts, ends))
            numpy.add.at(self.sums[member], functions, after - before)
            return
        covered, integrals, least, most = gauge_figures(row["mode"], times, values, starts, ends)
        numpy.add.at(self.sums[member], functions[covered], integrals / 1e9)
        numpy.minimum.at(self.least[member], functions[covered], least)
        numpy.maximum.at(self.most[member], functions[covered], most)

    def check(self, tolerance):
        """Regions that share a name are one function here."""
        ours, numbers = Expected(self.found, self.names), {name: i for i, name in enumerate(self.names)}
        for function in self.found.summary["functions"]:
            for member, one in function["counters"].items():
                i = numbers[function["name"]]
                ours.sums[member][i] += one.get("total", one.get("integral"))
                ours.least[member][i] = min(ours.least[member][i], one.get("min", numpy.inf))
                ours.most[member][i] = max(ours.most[member][i], one.get("max", -numpy.inf))
        for member, row in self.rows.items():
            whole, peak = abs(row.get("total", row.get("integral"))), abs(row.get("max", 0))
            for part, scale in [("sums", whole), ("least", peak), ("most", peak)]:
                sides = (getattr(side, part)[member] for side in (ours, self))
                numpy.testing.assert_allclose(*sides, tolerance, 1e-6 * scale, err_msg=f"{member}: {part}")


def add_random_calls(trace, chance, threads, length, steps=(0, 1, 1, 2, 7)):
    """Returns rows of a function's number, a start and an end."""
    calls = []
    for thread in range(threads):
        timeline, stack, time = trace.location(f"thread {thread}"), [], 0
        while time < length or stack:
            time += chance.choice(steps)
            if stack and (time >= length or chance.random() < 0.5):
                calls.append((*stack.pop(), time))
                timeline.leave(time, f"f{calls[-1][0]}")
            else:
                stack.append((chance.randrange(24), time))
                timeline.enter(time, f"f{stack[-1][0]}")
    return numpy.array(calls)


@pytest.mark.parametrize("seed", range(6))
def test_random_calls_whose_edges_meet_samples(tmp_path, seed):
    chance, trace, sensors = random.Random(seed), Machine(), {}
    calls = add_random_calls(trace, chance, 1 + seed % 3 * 2, 200)
    for name, mode in {"point": POINT, "last": LAST, "next": NEXT, "total": None}.items():
        times = sorted(chance.sample(range(10, 190), chance.choice([12, 90])))
        values = [chance.randrange(1000) for _ in times]
        sensors[name] = times, sorted(values) if mode is None else values
        trace.sensor(name, dict(zip(*sensors[name], strict=True)), ACCUMULATED if mode is None else ABSOLUTE + mode)
    window = (30, 150) if seed >= 3 else (0, 1000)
    found = profile(trace, tmp_path, "--metrics=*", f"--from={window[0]}s", f"--until={window[1]}s")
    expected = Expected(found, [f"f{i}" for i in range(24)])
    calls[:, 1:] = calls[:, 1:].clip(*window) * 10**9
    for name, (times, values) in sensors.items():
        expected.add(name, numpy.array(times) * 1e9, numpy.array(values, float), *merged_calls(calls))
    expected.check(1e-9)
    _, *busy = merged_calls(calls * [0, 1, 1])
    before, after = (numpy.interp(edges / 1e9, *sensors["total"]) for edges in busy)
    assert sum(found.cube.by_path("total").values()) == approx((after - before).sum())


@pytest.mark.parametrize(("threads", "steps"), [(1, (0, 1, 2, 7)), (3, (0, 1, 2, 7)), (2, (0, 1, 3, 400))])
def test_long_series_with_jumps_and_gaps(fresh, threads, steps):
    """One metric has five counters, which fill several blocks. Some samples share a time, and one counter's are not all
    finite. The last row of steps leaves many samples between two calls."""
    chance, trace = random.Random(threads), Machine()
    calls = add_random_calls(trace, chance, threads, 8000, steps) * [1, 10**9, 10**9]
    times = sorted(chance.choices(range(10, 4000), k=600)) + sorted(chance.sample(range(4000, 7990), 1400))
    noise = [chance.randrange(1000) for _ in times]
    columns = {
        "point": (ABSOLUTE + POINT, [float("nan") if i > 700 and i % 97 == 0 else x / 4 for i, x in enumerate(noise)]),
        "last": (ABSOLUTE + LAST, noise),
        "next": (ABSOLUTE + NEXT, noise),
        "huge": (ACCUMULATED, [2**60 + x for x in sorted(noise)]),
        "increments": (RELATIVE + LAST, noise),
    }
    members = [
        trace.define("metric_member", name=name, metric_mode=mode, value_type=Type.UINT64, unit="kB")
        for name, (mode, _) in columns.items()
    ]
    recorder = trace.location("sensors", location_type=METRICS)
    metric = trace.define("metric_class", metrics=members, metric_occurrence=ASYNCHRONOUS, recorder_kind=ABSTRACT)
    for time, *values in zip(times, *(values for _, values in columns.values()), strict=True):
        recorder.sample(time, metric, *values)
    anchor, arguments = trace.write(fresh()), ["--metrics=*", "-j1"]
    found = profile(anchor, fresh(), *arguments, forms=["--json"])
    expected = Expected(found, [f"f{i}" for i in range(24)])
    readings = {name: values for name, (_, values) in columns.items()}
    readings |= {"huge": sorted(noise), "increments": numpy.cumsum(noise)}
    for name, values in readings.items():
        finite = numpy.isfinite(values)
        at = numpy.array(times)[finite] * 1e9
        if name == "increments":  # The first one goes to the calls that hold its time.
            at, values, finite = numpy.append(at[0] - 1, at), numpy.append(0, values), slice(None)
        expected.add(name, at, numpy.array(values, float)[finite], *merged_calls(calls))
    expected.check(1e-9)
    small = {"TRACEMILL_COUNTER_MEMORY": "0", "TRACEMILL_PORTABLE": "1"}
    assert profile(anchor, fresh(), *arguments, "-j3", forms=["--json"], env=small).summary == found.summary
    assert "scratch file" in run("profile", anchor, *arguments, env=small | {"TMPDIR": str(anchor)}, status=1).stderr


def test_one_scan_gives_the_profile_that_two_give(fresh):
    """Only sensors are chosen, so the calls are read once for both."""
    trace = one_thread().sensor("c", {0: 0, 20: 200})
    trace.location("untidy").enter(1, "a").enter(2, "b").leave(5, "a").enter(7, "never left").call(8, 9, "f")
    anchor = trace.write(fresh())
    once, plain = (run("profile", anchor, "--tree", *chosen) for chosen in (["--metrics=c"], []))
    assert once.stderr == plain.stderr != ""
    assert plain.text.split("\nThe trace has")[0] + "\nCounters" in once.text


WITH_COUNTERS = """apex-als-4proc apex-dgemm-papi apex-vortex cloverleaf-openacc lo2s-firestarter lo2s-firestarter-b
mpi-tags-casita ping-pong-otf2-papi roco2-power9-metrics simple-mi300-example-run skylake-power-papi"""


@pytest.mark.parametrize("name", WITH_COUNTERS.split())
def test_real_traces(tmp_path, name):
    """The samples and calls are those of the tables, which other tests compare with libotf2's."""
    anchor, series = real_traces.anchor(name), ["location", "metric_id", "metric_name"]
    found = profile(anchor, tmp_path, "--metrics", "*", forms=["--json"])
    run("convert", anchor, "--to", "parquet", "--metrics", "*", "-o", tmp_path / "tables")
    calls = read_table(tmp_path / "tables/calls", columns=["location", "name", "start_time", "end_time"]).to_pandas()
    samples = read_table(tmp_path / "tables/metrics", columns=[*series, "time", "value_real", "value_int"]).to_pandas()
    calls["end_time"] = calls["end_time"].fillna(calls["location"].map(last_times(anchor, calls)))
    calls["function"], names = calls["name"].factorize()
    table, calls_of = calls[["function", "start_time", "end_time"]].to_numpy("int64"), calls.groupby("location").indices
    scopes, expected = Scopes(anchor, calls_of), Expected(found, names)

    @functools.cache
    def merged(locations):
        return merged_calls(numpy.concatenate([table[calls_of.get(id, [])] for id in locations] or [table[:0]]))

    times, values = samples["time"].to_numpy(float), samples["value_real"].fillna(samples["value_int"]).to_numpy(float)
    for (recorder, metric, member), own in samples.groupby(series, observed=True).indices.items():
        own = own[numpy.isfinite(values[own])]
        if len(own):
            expected.add(member, times[own], values[own], *merged(scopes.covered(recorder, metric, member)))
    for row in json.loads(run("info", anchor, "--json").stdout)["counters"]:
        assert row["kind"] == expected.rows.get(row["name"], row)["kind"]
    assert any(sums.any() for sums in expected.sums.values()) or name == "apex-als-4proc"  # with one sample each
    expected.check(2e-3)


def last_times(anchor, calls):
    """The time of the last event of each location that has a call which is never left."""
    unfinished = calls["location"][calls["end_time"].isna()].unique()
    return {id: json.loads(run("info", anchor, "--json", "--location", id).stdout)["end_ns"] for id in unfinished}
