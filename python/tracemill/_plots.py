"""The plots. The cost of drawing follows the pixels, and not the calls."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy
from matplotlib import colormaps, pyplot
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch
from matplotlib.ticker import EngFormatter
from numpy.typing import NDArray

from ._columns import Column, collect
from ._options import Filters, encode
from ._processes import Thread
from ._statistics import matrix_cells
from ._trace import Trace

_COLOURS = [colormaps["tab10"](i) for i in range(10) if i != 7]  # grey is for the other functions
_OTHER = (0.75, 0.75, 0.75, 1.0)
_SAMPLES, _MOST_ROWS, _MOST_CELLS, _MOST_LABELS, _LONGEST_NAME = 2000, 1024, 256, 24, 40


def _axes(ax: Axes | None, width: float, height: float) -> Axes:
    return ax or pyplot.subplots(figsize=(width, height), layout="constrained")[1]


def _short(name: str) -> str:
    name = "".join(letter if letter.isprintable() else " " for letter in name)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "..."


def _label(axis: Axis, names: Sequence[str], **style: Any) -> None:
    places = range(0, len(names), -(-len(names) // _MOST_LABELS) or 1)
    axis.set_ticks(places, [_short(names[place]) for place in places], parse_math=False, **style)


def _legend(ax: Axes, names: Sequence[str], has_others: bool) -> None:
    handles = [Patch(color=colour) for colour in [*_COLOURS[: len(names)], *[_OTHER] * has_others]]
    legend = ax.legend(handles, ["?"] * len(handles), loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    for text, name in zip(legend.get_texts(), [*names, "other functions"], strict=False):
        text.set(text=_short(name), parse_math=False)  # afterwards, since legend() hides names that start with _


def _time_axis(ax: Axes, start: int, end: int) -> float:
    """Labels the axis, and returns the nanoseconds in its unit."""
    units = [("s", 1e9), ("ms", 1e6), ("µs", 1e3)]
    unit, size = next((unit for unit in units if end - start >= 2 * unit[1]), ("ns", 1))
    ax.set(xlabel=f"Time ({unit})", xlim=(start / size, max(end, start + 1) / size))
    return size


def _read(trace: Trace, table: str, filters: Filters) -> dict[str, Column]:
    """Without warnings, which the profile has given."""
    with trace._source.job() as job:
        return collect(job, table, encode(filters))


def _innermost(trace: Trace, thread: Thread, filters: Filters, times: NDArray[Any], names: list[str]) -> NDArray[Any]:
    """At each time, the place among `names` of the innermost call, len(names) for another, or -1 for none."""
    own: Filters = filters | {"location": thread.id}
    calls = _read(trace, "calls", own)
    ends = calls["end_time"].raw()
    if calls["end_time"].nulls:
        ends[calls["end_time"].mask()] = thread.finish_timestamp
    first, after = numpy.searchsorted(times, calls["start_time"].raw()), numpy.searchsorted(times, ends)
    shown = numpy.flatnonzero(after > first)
    colours = [names.index(name) if name in names else len(names) for name in calls["name"].texts]
    row, codes = numpy.full(len(times), -1, numpy.int8), calls["name"].raw()
    for call in shown[numpy.argsort(calls["depth"].raw()[shown])]:
        row[first[call] : after[call]] = colours[codes[call]]
    return row


def _row_name(thread: Thread) -> str:
    process = thread.archive
    return (
        process.name if len(process.threads) == 1 or thread.name == process.name else f"{process.name}: {thread.name}"
    )


def timeline(trace: Trace, ax: Axes | None, filters: Filters) -> Axes:
    functions = list(dict.fromkeys(function["name"] for function in trace.profile(**filters).functions))
    names, info = functions[: len(_COLOURS)], trace._source.report("info", encode(filters), quiet=True)[1]
    start, end = info["start_ns"], info["end_ns"]
    times = start + ((numpy.arange(_SAMPLES) + 0.5) * ((end - start) / _SAMPLES)).astype(numpy.int64)
    chosen = set(_read(trace, "locations", filters)["location"].to_list())
    threads = [thread for thread in trace.threads if thread.id in chosen]
    step = -(-len(threads) // _MOST_ROWS) or 1
    rows = {thread: _innermost(trace, thread, filters, times, names) for thread in threads[::step]}
    rows = {thread: row for thread, row in rows.items() if row.max() >= 0}
    ax = _axes(ax, 11, min(max(1.2 + 0.3 * len(rows), 3), 8))
    size = _time_axis(ax, start, end)
    if rows:
        ax.imshow(
            numpy.ma.masked_less(numpy.array(list(rows.values())), 0),
            cmap=ListedColormap([*_COLOURS[: len(names)], _OTHER]),
            vmin=-0.5,
            vmax=len(names) + 0.5,
            aspect="auto",
            interpolation="nearest",
            interpolation_stage="data",
            extent=(start / size, end / size, len(rows) - 0.5, -0.5),
        )
    if len(rows) <= 2 * _MOST_LABELS:
        ax.hlines(numpy.arange(1, len(rows)) - 0.5, start / size, end / size, color="white", linewidth=2)
    _label(ax.yaxis, [_row_name(thread) for thread in rows])
    _legend(ax, names, len(functions) > len(names))
    ax.set_title("Timeline" + f", one thread in {step}" * (step > 1) if rows else "Timeline: no calls")
    return ax


def communication_matrix(trace: Trace, ax: Axes | None, count_messages: bool, filters: Filters) -> Axes:
    step = -(-len(trace.archives) // _MOST_CELLS) or 1
    names = [archive.name for archive in trace.archives[::step]]
    matrix = numpy.zeros((len(names) or 1,) * 2)
    for sender, receiver, amount in matrix_cells(trace, count_messages, filters):
        matrix[sender // step, receiver // step] += amount
    ax = _axes(ax, 6.5, 5.2)
    image = ax.imshow(matrix, cmap="Blues", vmin=0, vmax=matrix.max() or 1, interpolation="nearest")
    label, unit = ("Messages", "") if count_messages else ("Bytes", "B")
    ax.figure.colorbar(image, ax=ax, label=label, format=EngFormatter(unit))
    _label(ax.xaxis, names, rotation=90 * (sum(map(len, names)) > 40))
    _label(ax.yaxis, names)
    note = ": no messages" if not matrix.any() else f", {step} processes to a cell" * (step > 1)
    ax.set(xlabel="Receiver", ylabel="Sender", title=f"Communication matrix{note}")
    return ax


def time_per_function(trace: Trace, ax: Axes | None, bins: int, filters: Filters) -> Axes:
    analysis = trace.analyze(bins=bins, **filters)
    start, end = analysis["start_ns"], analysis["end_ns"]
    bins = len(analysis["traffic_over_time"]["bytes"])  # fewer in a very short run
    series: dict[str, NDArray[Any]] = {}
    for function in analysis["functions"]:
        series[function["function"]] = series.get(function["function"], 0) + numpy.array(function["over_time_ns"])
    names = list(series)[: len(_COLOURS)]
    others = list(series.values())[len(names) :]
    layers = [(series[name], colour) for name, colour in zip(names, _COLOURS, strict=False)]
    ax = _axes(ax, 11, 4)
    edges = numpy.minimum(start + numpy.arange(bins + 1) * analysis["bin_ns"], end)
    size, below = _time_axis(ax, start, end), numpy.zeros(bins)
    for times, colour in layers + [(numpy.sum(others, axis=0), _OTHER)] * bool(others):
        above = below + times / numpy.maximum(numpy.diff(edges), 1)
        ax.stairs(above, edges / size, baseline=below, fill=True, color=colour, linewidth=0)
        below = above
    _legend(ax, names, bool(others))
    ax.set(ylabel="Threads in the function", ylim=(0, None), title="Time per function")
    return ax


def _thinned(times: NDArray[Any], values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The least and the greatest value of each of a few thousand parts, so that no peak is lost."""
    if len(times) <= 2 * _SAMPLES:
        return times, values
    starts = numpy.linspace(0, len(times), _SAMPLES, endpoint=False, dtype=int)
    extremes = [numpy.minimum.reduceat(values, starts), numpy.maximum.reduceat(values, starts)]
    return numpy.repeat(times[starts], 2), numpy.column_stack(extremes).ravel()


def _curve(
    counter: dict[str, Any], times: NDArray[Any], values: NDArray[Any], rate: bool
) -> tuple[NDArray[Any], NDArray[Any], str]:
    """One location's scaled samples as the points to draw, with their unit."""
    unit = "" if counter["unit"] in ("#", "count") else counter["unit"]
    if "relative" in counter["mode"]:
        values = numpy.cumsum(values) - values * counter["mode"].endswith("next")
    if counter["kind"] == "gauge" or not rate:
        return times, values, unit
    last = numpy.append(numpy.diff(times) > 0, True)  # of the samples at each time
    times, values = times[last], values[last]
    rates = numpy.diff(values) / numpy.diff(times) * 1e9
    return numpy.repeat(times, 2)[1:-1], numpy.repeat(rates, 2), "W" if unit == "J" else f"{unit}/s"


def counters(trace: Trace, ax: Axes | None, rate: bool, filters: Filters) -> Axes:
    chosen: Filters = filters if filters.get("metrics") else filters | {"metrics": "*"}
    found = trace.profile(**chosen).counters
    samples, info = _read(trace, "metrics", chosen), trace._source.report("info", encode(filters), quiet=True)[1]
    values = samples["value_real"].raw().astype(float)
    if samples["value_real"].nulls:
        values = numpy.where(samples["value_real"].mask(), samples["value_int"].raw(), values)
    names, times, locations = samples["metric_name"], samples["time"].raw(), samples["location"].raw()
    ax = _axes(ax, 11, 4)
    size, shown, units = _time_axis(ax, info["start_ns"], info["end_ns"]), found[: len(_COLOURS)], {}
    for counter, colour in zip(shown, _COLOURS, strict=False):
        own = numpy.flatnonzero(names.raw() == names.texts.get(counter["name"], -1))
        for location in numpy.unique(locations[own])[:_MOST_CELLS]:
            rows = own[locations[own] == location]
            x, y, units[counter["name"]] = _curve(counter, times[rows], values[rows] * counter["scale"], rate)
            ax.plot(*_thinned(x / size, y), color=colour, linewidth=1)
    _legend(ax, [counter["name"] for counter in shown], False)
    ax.set_ylabel(_short(", ".join(dict.fromkeys(units.values()))), parse_math=False)
    note = f", the first {len(shown)} of {len(found)}" * (len(found) > len(shown))
    ax.set_title("Counters" + note if found else "Counters: no samples")
    return ax


def _over_threads(runs: list[dict[str, Any]], ax: Axes | None) -> tuple[Axes, list[int]]:
    threads = [run["threads"] for run in runs]
    ax = _axes(ax, 6.5, 4.5)
    ax.set(xlabel="Threads", xscale="log")
    ax.set_xticks(sorted(set(threads)), [f"{count:,}" for count in sorted(set(threads))])
    ax.minorticks_off()
    ax.grid(color="0.9")
    return ax, threads


def speedup(runs: list[dict[str, Any]], mode: str, ax: Axes | None) -> Axes:
    ax, threads = _over_threads(runs, ax)
    ideal = [run["ideal_speedup"] for run in runs]
    ax.plot(threads, [run["speedup"] for run in runs], "o-", color=_COLOURS[0], label="Measured", zorder=3)
    ax.plot(threads, ideal, "--", color="0.5", label="Ideal")
    ax.set_yscale("log", base=2)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set(ylabel="Scaled speed-up" if mode == "weak" else "Speed-up", title=f"{mode.capitalize()} scaling")
    ax.legend(frameon=False)
    return ax


def efficiency(runs: list[dict[str, Any]], mode: str, ax: Axes | None) -> Axes:
    ax, threads = _over_threads(runs, ax)
    keys = ("global_efficiency", "load_balance", "communication", "computation_scaling")
    for key, colour in zip(keys, _COLOURS, strict=False):
        percent = 100 * numpy.array([run[key] for run in runs], float)
        width = 2.5 if key == keys[0] else 1
        ax.plot(threads, percent, "o-", color=colour, linewidth=width, label=key.replace("_", " ").capitalize())
    ax.set(ylabel="Efficiency (%)", ylim=(0, max(ax.get_ylim()[1], 105)), title=f"{mode.capitalize()} scaling")
    ax.legend(frameon=False)
    return ax
