"""The analyses of pallas_trace, under its names. A message counts once, on the side that sent it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from ._options import Filters, Time, encode
from ._processes import Archive, Thread
from ._table import Table
from ._trace import Trace

if TYPE_CHECKING:
    import numpy
    import pandas
    from numpy.typing import ArrayLike, NDArray


def matrix_cells(trace: Trace, count_messages: bool, filters: Filters) -> Iterator[tuple[int, int, int]]:
    """A sender's and a receiver's place in trace.archives, and the bytes or messages between them."""
    places = {thread.id: thread.archive.id for thread in trace.threads}
    for cell in trace.analyze(bins=1, **filters)["communication_matrix"]:
        yield places[cell["sender"]], places[cell["receiver"]], cell["messages" if count_messages else "bytes"]


def get_communication_matrix(
    trace: Trace, start: Time | float | None = None, end: Time | float | None = None, *, count_messages: bool = False
) -> NDArray[numpy.uint64]:
    """The bytes, or the messages, from each of trace.archives (the row) to each (the column), within a window."""
    import numpy

    start, end = (round(time) if isinstance(time, float) else time for time in (start, end))
    matrix = numpy.zeros((len(trace.archives),) * 2, numpy.uint64)
    for sender, receiver, amount in matrix_cells(trace, count_messages, {"start": start, "end": end}):
        matrix[sender, receiver] = amount
    return matrix


def _sends(subject: Trace | Archive) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Their times and sizes, in parts."""
    if isinstance(subject, Trace):
        tables = [subject.messages()]
    else:
        tables = [Table(thread._source, "messages", encode({"location": thread.id})) for thread in subject.threads]
    for table in tables:
        columns = table._collect()
        sent = columns["direction"].raw() == columns["direction"].texts.get("send", -1)
        yield columns["time"].raw()[sent], columns["bytes"].raw()[sent]


def get_message_size_histogram(trace: Trace | Archive, *, count_data_amount: bool = False) -> dict[int, int]:
    """For each size, how many such messages a trace or one process sent, or with `count_data_amount` their bytes."""
    import numpy

    histogram: dict[int, int] = {}
    for _, sizes in _sends(trace):
        for size, count in zip(*(array.tolist() for array in numpy.unique(sizes, return_counts=True)), strict=True):
            histogram[size] = histogram.get(size, 0) + count * (size if count_data_amount else 1)
    return dict(sorted(histogram.items()))


def get_communication_over_time(
    trace: Trace | Archive, timestamps: ArrayLike, *, count_messages: bool = False
) -> NDArray[numpy.uint64]:
    """The bytes, or the messages, that a trace or one process sent between each two of the rising `timestamps`.

    Those are nanoseconds. As in numpy.histogram(), only the last bin includes its end.
    """
    import numpy

    edges = numpy.asarray(timestamps)
    if edges.ndim != 1 or len(edges) < 2:
        raise ValueError("timestamps takes the edges of the bins, so at least two times")
    totals = numpy.zeros(len(edges) - 1, numpy.uint64)
    for times, sizes in _sends(trace):
        totals += numpy.histogram(times, edges, weights=None if count_messages else sizes)[0].astype(numpy.uint64)
    return totals


def get_sequences_statistics(thread: Thread) -> pandas.DataFrame:
    """A row for each of thread.sequences: sequence_id, its min, mean and max duration, nb_occurrences and name."""
    import pandas

    rows = [
        (one.id, one.min_duration, one.mean_duration, one.max_duration, one.nb_occurrences, one.guessName())
        for one in thread.sequences
    ]
    columns = ["sequence_id", "min", "mean", "max", "nb_occurrences", "name"]
    frame: pandas.DataFrame = pandas.DataFrame(rows, columns=columns)
    return frame


def get_mpi_message_list(trace: Trace) -> pandas.DataFrame:
    """A row for each matched message, with how long each side waited: trace.matches().to_pandas()."""
    return trace.matches().to_pandas()
