"""The original FastOTF2Converter's bugs are not reproduced."""

import pytest

from support import samples
from support.builder import Builder
from support.enums import Mapping
from support.fastotf2 import converter, file_names
from support.output import parse_csv, read_parquet, rows_of


@pytest.fixture
def files(fresh):
    """Converts a trace to CSV, and gives each file's rows by its name."""

    def files(trace):
        folder = fresh()
        converter(trace.write(fresh()), "--outputDir", folder, "--log=NONE")
        return {path.name: parse_csv(path.read_bytes())[1:] for path in folder.iterdir()}

    return files


def seconds(ticks):
    return f"{ticks}.000000000000000"


def test_mapping_tables_and_clock_offsets_are_applied(files):
    trace = Builder(resolution=1)
    timeline = trace.location("t", "p").call(1, 2, "wrong").sample(3, 9, 5)
    timeline.mappings = {Mapping.REGION: [trace.region("right")], Mapping.METRIC: {9: trace.metric("memory")}}
    timeline.clock_offsets = [(0, 10), (100, 10)]
    assert files(trace) == {
        "p_t_callgraph.csv": [("t", "p", "1", "right", seconds(11), seconds(12), seconds(1))],
        "p_metrics.csv": [("p", "memory", seconds(13), "5")],
    }


def test_a_metric_event_gives_a_sample_for_each_member(files):
    trace = Builder(resolution=1)
    trace.location("t", "p").sample(1, trace.metric("a", "b", "c"), 2**64 - 1, -2, 0.5)
    values = [(name, value) for _, name, _, value in sorted(files(trace)["p_metrics.csv"])]
    assert values == [("a", str(2**64 - 1)), ("b", "-2"), ("c", "0.500000000000000")]


def test_fields_are_quoted_where_they_need_it(files):
    names = list(map(samples.readable, samples.AWKWARD_NAMES))
    found = files(samples.awkward_names())
    calls = [row for name, rows in found.items() if name.endswith("_callgraph.csv") for row in rows]
    metrics = [row for name, rows in found.items() if name.endswith("_metrics.csv") for row in rows]
    assert sorted(tuple(map(samples.readable, row[:4])) for row in calls) == sorted(
        (name, name, "1", name) for name in names
    )
    assert sorted(tuple(map(samples.readable, row[:2])) for row in metrics) == sorted((name, name) for name in names)


def test_repeats_are_dropped_for_each_location_and_metric(files):
    trace = Builder(resolution=1)
    first, second = trace.metric("power"), trace.metric("power")
    trace.location("gpu 0", "p").sample(1, first, 5).sample(3, first, 5).sample(4, second, 5).sample(6, first, 7)
    trace.location("gpu 1", "p").sample(2, first, 5).sample(5, first, 7).sample(7, first, 7)
    kept = [(1, "5"), (2, "5"), (4, "5"), (5, "7"), (6, "7")]
    assert files(trace)["p_metrics.csv"] == [("p", "power", seconds(time), value) for time, value in kept]


def test_locations_of_one_name_have_their_own_stacks_and_files(files):
    trace = Builder()
    for id, thread in [(1, "a b"), (2, "a b"), (3, "a_b")]:
        trace.location(thread, "p", id).call(id, 10 - id, f"work {id}")
    assert {name: [row[2:4] for row in rows] for name, rows in files(trace).items()} == {
        "p_a_b_callgraph.csv": [("1", "work 1")],
        "p_a_b_2_callgraph.csv": [("1", "work 2")],
        "p_a_b_3_callgraph.csv": [("1", "work 3")],
    }


def test_a_name_with_an_id_does_not_take_another_locations_file(files):
    trace = Builder()
    for id, thread in [(0, "t_2"), (1, "t"), (2, "t")]:
        trace.location(thread, "p", id).call(1, 2, f"work {id}")
    assert sorted(rows[0][3] for rows in files(trace).values()) == ["work 0", "work 1", "work 2"]


def test_slashes_are_replaced_in_file_names_only(files):
    trace = Builder()
    metric = trace.metric("m")
    trace.location("a/b", "../p").call(1, 2, "work").sample(3, metric, 1)
    trace.location("t", ".._p").sample(3, metric, 2)
    found = files(trace)
    assert found.pop(".._p_a_b_callgraph.csv")[0][:2] == ("a/b", "../p")
    assert found.pop(".._p_metrics.csv")[0][0] == "../p"
    assert [rows[0][0] for rows in found.values()] == [".._p"]


def test_a_leave_with_nothing_open_is_a_warning(tmp_path):
    trace = Builder()
    trace.location("t", "p").play("-a +b -b")
    assert "[WARN]" in converter(trace.write(tmp_path / "trace"), cwd=tmp_path).text
    assert [row[3] for row in parse_csv((tmp_path / "p_t_callgraph.csv").read_bytes())] == ["Name", "b"]


def test_a_damaged_trace_is_an_error_unless_salvaged(tmp_path):
    anchor, out = samples.application().write(tmp_path / "trace"), tmp_path / "out"
    events = anchor.parent / "traces" / "1.evt"
    events.write_bytes(events.read_bytes()[:200])
    assert "1.evt" in converter(anchor, "--outputDir", out, status=1).stderr
    assert not out.exists()
    converter(anchor, "--outputDir", out, "--salvage")
    assert len(file_names(out)) == 4


def test_a_creator_defined_after_its_group(files):
    trace = Builder()
    trace.location("stream", trace.process("gpu", id=0, creating_location_group=1)).call(1, 2, "kernel")
    trace.process("host", id=1)
    assert list(files(trace)) == ["host_stream_callgraph.csv"]


def test_missing_parents_of_the_output_folder_are_created(tmp_path):
    out = tmp_path / "a" / "b" / "c"
    converter(samples.application().write(tmp_path / "trace"), "--outputDir", out)
    assert len(file_names(out)) == 4


def test_parquet_keeps_whole_names_and_large_values(tmp_path):
    trace = Builder()
    trace.location("t", "größe").call(1, 2, "関数🚀").sample(3, trace.metric("µs"), 2**63)
    assert "[WARN]" in converter(trace.write(tmp_path / "trace"), "--format=PARQUET", cwd=tmp_path).text
    assert rows_of(read_parquet(tmp_path / "größe_t_callgraph.parquet")) == [("t", "größe", 1, "関数🚀", 1, 2, 1)]
    assert rows_of(read_parquet(tmp_path / "größe_metrics.parquet")) == [("größe", "µs", 3, 0, 2.0**63)]


def test_empty_and_undefined_names_stay_apart(files):
    trace = Builder()
    trace.location("", "").call(1, 2, "").call(3, 4, 17).sample(5, trace.metric(""), 1).sample(6, 3, 1)
    found = files(trace)
    calls = found["UnknownGroup_UnknownLocation_callgraph.csv"]
    assert [row[3] for row in calls] == ["UnknownRegion", "UnknownRegion 17"]
    assert {row[1] for row in found["UnknownGroup_metrics.csv"]} == {"UnknownMetricMember", "UnknownMetricClass 3"}
