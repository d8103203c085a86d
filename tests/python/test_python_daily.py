"""What people type first: len(), head(), a function's name, ranks, the call tree, and scaling."""

import json

import pandas
import pyarrow as pa
import pytest
from matplotlib.figure import Figure

from support import package
from support.builder import Builder
from support.parallel_runs import Run
from support.program import run

tracemill = package.load()
pytestmark = pytest.mark.filterwarnings("ignore::tracemill.TraceWarning")


@pytest.fixture
def example():
    return tracemill.open_trace(tracemill.example_trace())


def test_len_and_head_are_those_of_the_frame(example):
    for table in example.calls(), example.locations(), example.waits(), example.io():
        frame = table.to_pandas()
        assert table and len(table) == len(frame)
        for n in 0, 3, 10**6:
            assert table.head(n).to_dict("list") == frame.head(n).to_dict("list")
        assert list(table.head().columns) == list(frame.columns) and len(table.head()) == min(len(frame), 5)


def test_a_name_chooses_rows_and_leaves_them_as_they_are(example):
    rows = example.calls(with_ids=True).to_dicts()
    chosen = example.calls(["solve", "MPI_*"], with_ids=True)
    expected = [row for row in rows if row["name"] == "solve" or row["name"].startswith("MPI_")]
    assert 0 < len(chosen) == len(expected) < len(rows)
    assert chosen.to_dicts() == pa.table(chosen).to_pylist() == expected
    assert len(example.calls(name="solve")) == 200 and len(example.calls(name="nosuch")) == 0
    assert example.regions(name="solve").to_dicts() == [r for r in example.regions().to_dicts() if r["name"] == "solve"]
    waits = example.waits().to_dicts()
    function = waits[0]["function"]
    assert example.waits(function=function).to_dicts() == [row for row in waits if row["function"] == function]
    with pytest.raises(ValueError, match="empty"):
        example.calls(name=[])


def test_a_name_that_looks_like_a_pattern_matches_itself_and_nulls_move_with_their_rows(fresh):
    trace = Builder()
    trace.location().play("+g -g " * 9 + "+f[int] -f[int] +g +f[int]")
    table = tracemill.open_trace(trace.write(fresh())).calls(name="f[int]").to_arrow()
    table.validate(full=True)
    assert table["duration"].to_pylist() == [10, None]


def test_ranks_are_integers(example):
    ranks = example.locations().to_pandas()["rank"]
    assert pandas.api.types.is_integer_dtype(ranks) and sorted(ranks) == [0, 1, 2, 3]


def test_a_tree_profile_is_a_tree(fresh):
    trace = Builder()
    trace.location().play("+main +solve +send -send -solve +send -send -main")
    opened = tracemill.open_trace(trace.write(fresh()))
    tree = opened.profile(tree=True).to_pandas()
    assert tree[["call_path", "depth", "inclusive_ns", "exclusive_ns"]].to_numpy().tolist() == [
        ["main", 0, 70, 30],
        ["main;solve", 1, 30, 20],
        ["main;solve;send", 2, 10, 10],
        ["main;send", 1, 10, 10],
    ]
    assert tree["parent"].fillna(-1).tolist() == [-1, 0, 1, 0]
    assert len(opened.profile().to_pandas()) == len(opened.profile(tree=True).functions) == 3
    assert opened.profile(tree=True, exclude="*").to_pandas().empty


def test_scaling_is_the_commands_and_has_plots(fresh):
    paths = []
    for ranks, length in (4, 400), (1, 1000), (2, 500):
        trace = Run(ranks)
        for timeline in trace.rank:
            timeline.call(0, length, "solve")
        paths.append(trace.save(fresh()))
    found = tracemill.scaling(paths)
    assert found.text == run("scaling", *paths).text
    assert found.data == json.loads(run("scaling", *paths, "--json").stdout)
    assert found.to_pandas()["speedup"].tolist() == [1, 2, 2.5]
    measured, ideal = found.plot(Figure().add_subplot()).lines
    assert (measured.get_xydata().tolist(), list(ideal.get_ydata())) == ([[1, 1], [2, 2], [4, 2.5]], [1, 2, 4])
    assert list(found.plot_efficiency(Figure().add_subplot()).lines[0].get_ydata()) == [100, 100, 62.5]
    opened = tracemill.open_trace(paths[1])
    with pytest.warns(tracemill.TraceWarning, match="nosuch"):
        weak = tracemill.scaling(opened, opened, paths[2], weak=True, exclude="nosuch")
    assert [own["speedup"] for own in weak.runs] == [1, 1, 4]
    with pytest.raises(ValueError, match="two or more"):
        tracemill.scaling(opened)
