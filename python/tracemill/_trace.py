"""An open trace."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import _html, _records
from ._errors import warn
from ._options import Filters, Time, encode, encode_names, time_text
from ._processes import Archive, Thread, find_archives
from ._reports import Analysis, Diff, Profile, Report
from ._source import Source
from ._table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Unpack

_NAMES_SHOWN = 8
_Names = str | Iterable[str] | None


class Trace:
    """A trace of any supported format. Opening reads only its definitions, and threads may share it.

    Tables: calls(), metrics(), messages(), matches(), collectives(), transfers(), io(), attributes(), waits(),
        delay_costs(), iterations(), locations(), regions(), metric_definitions(), definitions() and structure(). Each
        gives a Table, which pyarrow, Polars and DuckDB take as it is, and which has len(), head() and to_pandas().
    Commands: info(), profile(), analyze(), diff() and convert(). For several runs there is tracemill.scaling().
    Plots: plot_timeline(), plot_communication_matrix(), plot_time_per_function() and plot_counters().
    As in Pallas: archives, threads, strings, metadata and more. Iterating gives each event as a Record, by time.

    Each method with **filters takes these:

        start, end                a window: "1.5s", whole nanoseconds or a timedelta. Calls are cut to it
        steps, step_function      in place of a window, steps of the main loop; the function that starts each
        processes, metrics        a name, or a list of names
        units                     "PATTERN=UNIT" for the counters that match, or a list of those
        location                  the id of a location, or a list of ids
        exclude                   a shell pattern, or a list of them, for the calls to drop
        exclude_mpi, exclude_hip  True drops the calls whose name starts so
        jobs                      threads; by default one for each core

    Times are nanoseconds since the trace's clock offset. A failure is a TraceError with a file and an offset, and
    whatever is untidy is a TraceWarning.
    """

    def __init__(
        self, path: str | os.PathLike[str], *, salvage: bool = False, clock_resolution: int | None = None
    ) -> None:
        """As open_trace()."""
        self._opened = Source(path, encode({}, salvage=bool(salvage), clock_resolution=clock_resolution))
        self.path = Path(self._opened.path)
        with self._opened.job() as job:
            self.format = job.format()

    @property
    def _source(self) -> Source:
        if self._opened.closed:
            raise ValueError("the trace is closed")
        return self._opened

    def close(self) -> None:
        """Frees the trace's memory and files. Tables, threads and results that it gave stay valid."""
        self._opened.close()

    def __enter__(self) -> Trace:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[_records.Record]:
        return _records.read(self._source, None)

    def _table(self, name: str, filters: Mapping[str, object], with_ids: bool = False, names: _Names = None) -> Table:
        return Table(self._source, name, encode(filters, with_ids=bool(with_ids)) + encode_names(names))

    def calls(self, name: _Names = None, *, with_ids: bool = False, **filters: Unpack[Filters]) -> Table:
        """A row for each call: location, group, thread, depth, name, start_time, end_time, duration, exclusive.

        The last three are null for a call that was never left. `with_ids` adds call_id, parent_id and region here, and
        in the other tables of events the call_id of the enclosing call.

        `name` keeps the calls of one function, of a shell pattern such as "MPI_*", or of a list of those. Their depths
        and times stay as they are.
        """
        return self._table("calls", filters, with_ids, name)

    def metrics(self, *, with_ids: bool = False, **filters: Unpack[Filters]) -> Table:
        """A row for each sample: location, group, metric_id, metric_name, time, and value_int or value_real."""
        return self._table("metrics", filters, with_ids)

    def messages(self, *, with_ids: bool = False, **filters: Unpack[Filters]) -> Table:
        """A row for each send and each receive: location, time, direction, peer, communicator, tag, bytes."""
        return self._table("messages", filters, with_ids)

    def matches(self, **filters: Unpack[Filters]) -> Table:
        """A row for each message whose send and receive were both found, with how long each side waited."""
        return self._table("matches", filters)

    def waits(self, function: _Names = None, **filters: Unpack[Filters]) -> Table:
        """A row for each wait that analyze() finds, with the partner that was late."""
        return self._table("waits", filters, names=function)

    def iterations(self, **filters: Unpack[Filters]) -> Table:
        """A row for each step of the run's main loop, with its duration and whether it is an outlier."""
        return self._table("iterations", filters)

    def delay_costs(self, function: _Names = None, **filters: Unpack[Filters]) -> Table:
        """A row for each location, call path and wait state, with the waiting that it caused."""
        return self._table("delay_costs", filters, names=function)

    def collectives(self, *, with_ids: bool = False, **filters: Unpack[Filters]) -> Table:
        """A row for each location's part in a collective operation, with its times, communicator, root and bytes."""
        return self._table("collectives", filters, with_ids)

    def transfers(self, *, with_ids: bool = False, **filters: Unpack[Filters]) -> Table:
        """A row for each RMA operation or device copy, with its times, window, peer and bytes."""
        return self._table("transfers", filters, with_ids)

    def io(self, *, with_ids: bool = False, **filters: Unpack[Filters]) -> Table:
        """A row for each I/O operation, with its times, paradigm, file and bytes."""
        return self._table("io", filters, with_ids)

    def attributes(self, **filters: Unpack[Filters]) -> Table:
        """A row for each attribute of an event and each parameter, with the call_id of calls(with_ids=True)."""
        return self._table("attributes", filters)

    def locations(self, **filters: Unpack[Filters]) -> Table:
        """A row for each location: location, thread, type, group, location_group, location_group_name, node, rank."""
        return self._table("locations", filters)

    def regions(self, name: _Names = None, **filters: Unpack[Filters]) -> Table:
        """A row for each region: region, name, canonical_name, paradigm, role, file, begin_line, end_line."""
        return self._table("regions", filters, names=name)

    def metric_definitions(self, **filters: Unpack[Filters]) -> Table:
        """A row for each metric_id and metric_name of metrics(), with its unit, mode, scale and scope."""
        return self._table("metric_definitions", filters)

    def definitions(self) -> Table:
        """A row for each field of each definition: definition, kind, field, value_int, value_real, value_text."""
        return self._table("definitions", {})

    def structure(self, **filters: Unpack[Filters]) -> Table:
        """A row for each occurrence of an event, a sequence or a loop. `threads` has the same as objects."""
        return self._table("structure", filters)

    def info(self, **filters: Unpack[Filters]) -> Report:
        """What is in the trace, as `tracemill info`: its duration, and its events and definitions by kind."""
        return Report(*self._source.report("info", encode(filters)))

    def profile(self, *, tree: bool = False, **filters: Unpack[Filters]) -> Profile:
        """Where the time went, as `tracemill profile`. With `tree`, its text and to_pandas() are the call tree."""
        return Profile(*self._source.report("profile", encode(filters, tree=bool(tree))))

    def analyze(self, *, bins: int | None = None, clocks: str | None = None, **filters: Unpack[Filters]) -> Analysis:
        """Where time was lost and why, as `tracemill analyze`. Its series over time have `bins` parts, or 50.

        `clocks` is "aligned" to shift the ranks' clocks until they agree, or "recorded". By default only EZTrace's are.
        """
        return Analysis(*self._source.report("analyze", encode(filters, bins=bins, clocks=clocks)))

    def diff(self, other: Trace | str | os.PathLike[str], *, waits: bool = True, **filters: Unpack[Filters]) -> Diff:
        """What got slower or faster from this run to the other, as `tracemill diff`. The filters apply to both.

        Without `waits` it leaves out the efficiencies and the waits, which take most of the time.
        """
        second = other if isinstance(other, Trace) else Trace(other)
        with self._source.job() as a, second._source.job() as b:
            text, data = a.report("diff", encode(filters, no_waits=not waits), b)
            warn(f"{trace.path}: {line}" for trace, job in ((self, a), (second, b)) for line in job.outcome())
        return Diff(text, json.loads(data))

    def convert(
        self,
        output: str | os.PathLike[str],
        to: str | None = None,
        *,
        force: bool = False,
        layout: str | None = None,
        time_unit: str | None = None,
        with_ids: bool = False,
        with_matches: bool = False,
        with_waits: bool = False,
        with_iterations: bool = False,
        compression: str | None = None,
        max_error: Time | None = None,
        zstd_level: int | None = None,
        encoding: str | None = None,
        max_loop_length: int | None = None,
        config: str | os.PathLike[str] | None = None,
        long_form: bool = False,
        zlib_level: int | None = None,
        binary: bool = False,
        **filters: Unpack[Filters],
    ) -> Path:
        """Writes the trace as `tracemill convert` does, with the options of the same names, and returns `output`.

        `to` is parquet, csv, sqlite, tmill, otf2, otf, vtf3, perfetto or nvprof, unless the extension says it. The
        output appears whole or not at all, and only `force` replaces an earlier one.
        """
        options = (
            encode(filters, to=to, force=bool(force), compression=compression)
            + encode({}, layout=layout, time_unit=time_unit, with_ids=bool(with_ids), with_matches=bool(with_matches))
            + encode({}, with_waits=bool(with_waits), with_iterations=bool(with_iterations))
            + encode({}, max_error=None if max_error is None else time_text("max_error", max_error))
            + encode({}, zstd_level=zstd_level, encoding=encoding, max_loop_length=max_loop_length, config=config)
            + encode({}, long_form=bool(long_form), zlib_level=zlib_level, binary=bool(binary))
        )
        with self._source.job() as job:
            job.convert(os.fsencode(output), options)
            warn(job.outcome())
        return Path(output)

    def plot_timeline(self, ax: Axes | None = None, **filters: Unpack[Filters]) -> Axes:
        """A row for each thread, coloured by the innermost call. Plots need matplotlib: the extra `plots`."""
        from . import _plots

        return _plots.timeline(self, ax, filters)

    def plot_communication_matrix(
        self, ax: Axes | None = None, *, count_messages: bool = False, **filters: Unpack[Filters]
    ) -> Axes:
        """The bytes, or the messages, that each process sent to each other."""
        from . import _plots

        return _plots.communication_matrix(self, ax, count_messages, filters)

    def plot_time_per_function(self, ax: Axes | None = None, *, bins: int = 50, **filters: Unpack[Filters]) -> Axes:
        """How many threads were in each function, on average, in each of `bins` parts of the run."""
        from . import _plots

        return _plots.time_per_function(self, ax, bins, filters)

    def plot_counters(self, ax: Axes | None = None, *, rate: bool = True, **filters: Unpack[Filters]) -> Axes:
        """The counters that `metrics` chooses over time, in their units. With `rate`, totals are drawn per second."""
        from . import _plots

        return _plots.counters(self, ax, rate, filters)

    @cached_property
    def archives(self) -> list[Archive]:
        """The processes, by MPI rank, and then those without one."""
        return find_archives(self._source)

    @property
    def threads(self) -> list[Thread]:
        """The locations of all processes."""
        return [thread for archive in self.archives for thread in archive.threads]

    @cached_property
    def _definitions(self) -> dict[str, list[dict[str, Any]]]:
        """By kind, each as its fields: a text or a name where there is one, but the number for its own id."""
        kinds: dict[str, list[dict[str, Any]]] = {}
        columns = self.definitions()._collect()
        names = ("definition", "kind", "field", "value_int", "value_text")
        rows = zip(*(columns[name].to_list() for name in names), strict=True)
        for (_, kind), cells in groupby(rows, lambda row: row[:2]):
            fields = {name: number if name == "self" or text is None else text for _, _, name, number, text in cells}
            kinds.setdefault(kind, []).append(fields)
        return kinds

    @cached_property
    def strings(self) -> dict[int, str]:
        """The trace's strings, by id."""
        return {fields["self"]: fields["string"] for fields in self._definitions.get("string", [])}

    @cached_property
    def location_groups(self) -> dict[int, dict[str, Any]]:
        """The fields of each location group, such as its name and system_tree_parent, by id."""
        return {fields["self"]: fields for fields in self._definitions.get("location_group", [])}

    @cached_property
    def metadata(self) -> dict[str, str]:
        """The trace's properties, and its creator, machine and description if it has them."""
        archive = self._definitions.get("archive", [{}])[0]
        found = {name: archive[name] for name in ("creator", "machine", "description") if archive.get(name)}
        return found | {fields["name"]: fields["value"] for fields in self._definitions.get("archive_property", [])}

    @cached_property
    def _info(self) -> dict[str, Any]:
        return self._source.report("info", (), quiet=True)[1]

    @property
    def starting_timestamp(self) -> int:
        """Of the first event."""
        return int(self._info["start_ns"])

    @property
    def ending_timestamp(self) -> int:
        """Of the last event."""
        return int(self._info["end_ns"])

    def __repr__(self) -> str:
        return f"<tracemill.Trace {self.path} ({'closed' if self._opened.closed else self.format})>"

    def _repr_html_(self) -> str | None:
        if self._opened.closed:
            return None

        def listed(names: list[str]) -> str:
            shown = ", ".join(names[:_NAMES_SHOWN]) + ", ..." * (len(names) > _NAMES_SHOWN)
            return f"{len(names):,}: {shown}" if names else "none"

        rows = [
            ("Format", self.format),
            ("Processes", listed([archive.name for archive in self.archives])),
            ("Threads", listed([thread.name for thread in self.threads])),
            ("Functions", listed(list(self.regions()._collect()["name"].texts))),
            ("Metrics", listed(list(self.metric_definitions()._collect()["metric_name"].texts))),
        ]
        return _html.table(f"Trace {self.path}", (), rows, "info(), profile() and analyze() read its events.")


def open_trace(path: str | os.PathLike[str], *, salvage: bool = False, clock_resolution: int | None = None) -> Trace:
    """Opens a trace of any supported format: its main file, or the folder that holds it.

    With `salvage`, all that is sound in a damaged trace is read, and the loss is a warning. `clock_resolution` is the
    ticks per second, in place of the trace's own.
    """
    return Trace(path, salvage=salvage, clock_resolution=clock_resolution)


def example_trace() -> Path:
    """The bundled trace: a real run on four MPI ranks, of which one is slow."""
    return Path(__file__).with_name("example-trace")
