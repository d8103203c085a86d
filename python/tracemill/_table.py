"""A table of a trace, which is read when it is used."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from . import _core, _html
from ._columns import Column, collect
from ._errors import TraceError, warn
from ._options import Options
from ._source import Source

if TYPE_CHECKING:
    import pandas
    import pyarrow
    from numpy.typing import NDArray

_ROWS_SHOWN = 8


class Table:
    """Rows of a trace. Each use reads them anew from the trace's files, even after the Trace is closed.

    pyarrow, Polars and DuckDB take it as it is, and get it in batches, so it may be larger than memory:

        calls = trace.calls()
        duckdb.sql("select name, sum(exclusive) from calls group by name")
        polars.DataFrame(calls)

    Times are nanoseconds since the trace's clock offset. `name` is the table's, and `columns` has those of its columns.
    `coverage` has a line for each of filters, lossy times and salvage. Arrow's metadata and a DataFrame's `attrs` hold
    those lines too, as "tracemill.coverage".
    """

    def __init__(self, source: Source, name: str, options: Options) -> None:
        self.name = name
        self._source, self._options = source, options
        self._streamed: _core.Job | None = None
        with source.job() as job:
            _, self.columns, coverage = job.schema(name, options)
            self.coverage = coverage.split("\n") if coverage else []
            self._warnings = self._filter_warnings = job.outcome()
        warn(self._warnings)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_streamed": None}

    def __arrow_c_schema__(self) -> object:
        """The columns, for Arrow's PyCapsule interface."""
        with self._source.job() as job:
            return job.schema(self.name, self._options)[0]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The rows, for Arrow's PyCapsule interface. Text is dictionary-coded, whatever is requested."""
        polars = getattr(sys.modules.get("polars"), "__version__", None)
        if polars and tuple(map(int, polars.split(".")[:2])) < (1, 32):
            warn([f"Polars {polars} mixes up the names in a stream; upgrade it to 1.32, or give it table.to_arrow()"])
        return self._stream()[1]

    def _stream(self) -> tuple[_core.Job, object]:
        job = self._source.new_job()
        stream = job.stream(self.name, self._options)
        self._streamed = job
        return job, stream

    @property
    def warnings(self) -> list[str]:
        """What was untidy or salvaged in the latest reading. If that failed, this raises its TraceError."""
        return self._streamed.outcome() if self._streamed else self._warnings

    def _note(self, job: _core.Job) -> None:
        self._warnings, self._streamed = job.outcome(), None
        self._source.warn([line for line in self._warnings if line not in self._filter_warnings], self._options)

    def _collect(self, enough: int | None = None) -> dict[str, Column]:
        with self._source.job() as job:
            columns = collect(job, self.name, self._options, enough)
            if enough is None:
                self._note(job)
        return columns

    def to_pandas(self) -> pandas.DataFrame:
        """All rows. Text is categorical, and a column of integers that has nulls is Int64 or UInt64."""
        import pandas

        columns = self._collect()
        arrays = {name: columns.pop(name).to_pandas() for name in self.columns}
        return self._with_coverage(pandas.DataFrame(arrays, copy=False))

    def _with_coverage(self, frame: pandas.DataFrame) -> pandas.DataFrame:
        if self.coverage:
            frame.attrs["tracemill.coverage"] = "\n".join(self.coverage)
        return frame

    def head(self, n: int = 5) -> pandas.DataFrame:
        """The first `n` rows as in to_pandas(), which reads little more than those."""
        import pandas

        if n < 0:
            raise ValueError("n cannot be negative")
        columns = self._collect(n)
        return self._with_coverage(pandas.DataFrame({name: columns[name].to_pandas()[:n] for name in self.columns}))

    def __len__(self) -> int:
        """The number of rows. They are read to be counted, but not kept."""
        with self._source.job() as job:
            count = job.count(self.name, self._options)
            self._note(job)
        return count

    def __bool__(self) -> bool:
        """Always true, so that `table or other` reads nothing."""
        return True

    def to_numpy(self) -> dict[str, NDArray[Any]]:
        """An array for each column. Text is an array of objects, and a column that has nulls is a masked array."""
        return {name: column.to_numpy() for name, column in self._collect().items()}

    def to_arrow(self) -> pyarrow.Table:
        """All rows, with one dictionary for each column of text, as pyarrow's group_by() and join() need."""
        import pyarrow

        job, stream = self._stream()
        try:
            table = pyarrow.table(_Stream(stream))
        except (OSError, MemoryError):
            try:
                job.outcome()
            except TraceError as error:
                raise error from None
            raise
        self._note(job)
        return table.unify_dictionaries()

    def to_dicts(self, limit: int | None = None) -> list[dict[str, Any]]:
        """All rows as plain data, or only the first `limit`, which reads little more than those."""
        if limit is not None and limit < 0:
            raise ValueError("limit cannot be negative")
        lists = [column.to_list(limit) for column in self._collect(limit).values()]
        return [dict(zip(self.columns, row, strict=True)) for row in zip(*lists, strict=True)]

    def __repr__(self) -> str:
        return f"<tracemill.Table {self.name}: {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        rows = self.to_dicts(_ROWS_SHOWN + 1)
        note = f"The first {_ROWS_SHOWN} rows" if len(rows) > _ROWS_SHOWN else f"Rows: {len(rows)}"
        note += "".join(f". Note: {line}" for line in self.coverage)
        shown = (row.values() for row in rows[:_ROWS_SHOWN])
        return _html.table(f"Table {self.name}", self.columns, shown, f"{note}. Times are nanoseconds.")


class _Stream:
    """A stream that is already made, for a library to take."""

    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule
