"""The Python package's plots, by what they draw, and its tutorial."""

import io
import os

import nbformat
import numpy
import pytest
from matplotlib.figure import Figure
from nbclient import NotebookClient

from support import package, paths, samples
from support.builder import Builder

tracemill = package.load()
pytestmark = pytest.mark.filterwarnings("ignore::tracemill.TraceWarning", "ignore:Glyph")


@pytest.fixture
def ax():
    return Figure(figsize=(5, 3), dpi=40).add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.fixture
def nested(fresh):
    builder = Builder()
    builder.location("t", "first").enter(0, "_outer").call(100, 400, "$\\inner$").leave(1000, "_outer")
    builder.location("t", "sensor")
    builder.location("t", "second").enter(500, "_outer").call(700, 750, "$\\inner$")
    return tracemill.open_trace(builder.write(fresh()))


def test_a_timeline_shows_the_innermost_call_at_each_time(nested, ax):
    first, second = nested.plot_timeline(ax).images[0].get_array().filled(-1)[:, ::2].tolist()
    assert legend(ax) == ["_outer", "$\\inner$"] and ax.get_xlim() == (0, 1000)
    assert first == [0] * 100 + [1] * 300 + [0] * 600
    assert second == [-1] * 500 + [0] * 200 + [1] * 50 + [-1] * 250
    assert [label.get_text() for label in ax.get_yticklabels()] == ["first", "second"]
    ax.figure.savefig(io.BytesIO())


def test_a_timeline_takes_filters(nested, ax):
    (row,) = nested.plot_timeline(ax, processes="first", start=300, end=500).images[0].get_array()
    assert [legend(ax)[colour] for colour in row] == ["$\\inner$"] * 1000 + ["_outer"] * 1000
    assert ax.get_xlim() == (300, 500)


def test_time_per_function_stacks_the_threads_in_each(nested, ax):
    layers = [patch.get_data() for patch in nested.plot_time_per_function(ax, bins=2).patches]
    width = layers[0].edges[1]
    times = [((layer.values - layer.baseline) * numpy.diff(layer.edges)).sum() for layer in layers]
    assert dict(zip(legend(ax), times, strict=True)) == pytest.approx({"_outer": 900, "$\\inner$": 350})
    assert width == pytest.approx(500, abs=1) and (layers[1].baseline == layers[0].values).all()


def test_the_matrix_has_senders_as_rows(ax):
    trace = tracemill.open_trace(tracemill.example_trace())
    image = trace.plot_communication_matrix(ax, count_messages=True).images[0].get_array()
    assert (image == 50 * numpy.roll(numpy.eye(4), 1, axis=1)).all() and ax.get_ylabel() == "Sender"


@pytest.mark.parametrize("sample", [Builder, samples.awkward_names])
def test_plots_take_empty_traces_and_any_names(sample, fresh):
    trace, figure = tracemill.open_trace(sample().write(fresh())), Figure(dpi=30)
    timeline, matrix, functions = figure.subplots(3)
    trace.plot_timeline(timeline), trace.plot_communication_matrix(matrix), trace.plot_time_per_function(functions)
    figure.savefig(io.BytesIO())
    assert legend(timeline)[-1:] == legend(functions)[-1:] == ([] if sample is Builder else ["other functions"])
    assert "no messages" in matrix.get_title()


def test_the_tutorial_finds_the_cause_of_the_imbalance(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    notebook = nbformat.read(paths.REPOSITORY / "examples/tutorial.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells)
    client = NotebookClient(notebook, kernel_name="python3")
    client.create_kernel_manager()
    client.km.transport, client.km.ip = "ipc", "kernel"  # files in the current folder, and no open port
    client.execute(env=os.environ | {"PYTHONPATH": str(package.FOLDER), "IPYTHONDIR": str(tmp_path)})
    shown = [output.get("data", {}) for cell in cells for output in cell.outputs]
    assert sum("image/png" in data for data in shown) == 4
    assert cells[-1].outputs[-1]["data"]["text/plain"] == "(3, 'assemble')"


def test_counters_are_drawn_scaled_and_totals_as_rates(ax, fresh):
    built = Builder(resolution=1)
    energy, timeline = built.metric("energy", unit="mJ"), built.location()
    timeline.sample(0, energy, 0).enter(0, "f").sample(2, energy, 4000).sample(3, energy, 9000).leave(3, "f")
    trace = tracemill.open_trace(built.write(fresh()))
    assert trace.profile(metrics="e*", units="energy=kJ").counters[0]["total"] == 9e6
    (line,) = trace.plot_counters(ax).lines
    assert (list(line.get_xdata()), ax.get_ylabel()) == ([0, 2, 2, 3], "W")
    assert list(line.get_ydata()) == pytest.approx([2, 2, 5, 5])
    assert list(trace.plot_counters(ax, rate=False).lines[1].get_ydata()) == pytest.approx([0, 4, 9])
