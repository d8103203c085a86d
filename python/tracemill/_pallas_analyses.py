"""The analyses of tracemill.pallas."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy
from numpy.typing import ArrayLike, NDArray

from . import _statistics
from ._pallas_records import Record
from ._pallas_trace import Archive, Thread, Trace

if TYPE_CHECKING:
    import pandas

_NO_TIME = 2**64 - 1


def get_communication_matrix(
    trace: Trace, start: float | None = None, end: float | None = None
) -> NDArray[numpy.uint64]:
    """The bytes from each of trace.archives (the row) to each (the column), within a window of nanoseconds."""
    first, last = (None if time is None else int(time) for time in (start, end))
    if "comm" in trace.native._definitions:
        return _statistics.get_communication_matrix(trace.native, first, last)
    # Pallas needs no communicators, since it takes each peer for a rank of the whole run.
    matrix = numpy.zeros((len(trace.archives),) * 2, numpy.uint64)
    for sender, archive in enumerate(trace.archives):
        for thread in archive.threads:
            for event in thread.get_events_from_record([Record.MPI_SEND, Record.MPI_ISEND]):
                sent = sum((first or 0) <= time and (last is None or time <= last) for time in event.timestamps)
                if event.data["receiver"] < len(matrix):
                    matrix[sender, event.data["receiver"]] += sent * event.data["msgLength"]
    return matrix


def get_message_size_histogram(trace: Trace | Archive, *, count_data_amount: bool = False) -> dict[int, int]:
    """For each size, how many such messages a trace or an archive sent, or with `count_data_amount` their bytes."""
    return _statistics.get_message_size_histogram(trace.native, count_data_amount=count_data_amount)


def get_communication_over_time(
    trace: Trace | Archive, timestamps: ArrayLike, *, count_messages: bool = False
) -> NDArray[numpy.uint64]:
    """The bytes, or the messages, that a trace or an archive sent between each two of the rising `timestamps`."""
    return _statistics.get_communication_over_time(trace.native, timestamps, count_messages=count_messages)


def get_sequences_statistics(thread: Thread) -> pandas.DataFrame:
    """A row for each of thread.sequences."""
    import pandas

    rows = [
        (one.id.id, one.min_duration, one.mean_duration, one.max_duration, one.n_iterations, one.guessName())
        for one in thread.sequences
    ]
    frame: pandas.DataFrame = pandas.DataFrame(
        rows, columns=["sequence_id", "min", "mean", "max", "nb_occurrences", "name"]
    )
    return frame


def _phases(thread: Thread) -> dict[tuple[bool, int], list[list[int]]]:
    """By whether it sends and by the time of that record: when a transfer was posted, and its wait began and ended."""
    grammar = thread.grammar
    phases: dict[tuple[bool, int], list[list[int]]] = {}
    requests: dict[int, list[int]] = {}
    for place, number in enumerate(grammar.order.tolist()):
        event = grammar.events[number]
        if not Record.MPI_SEND <= event.record <= Record.MPI_IRECV:
            continue
        time, record, request = int(grammar.times[place]), event.record, event.data.get("requestID", 0)
        entered = left = time
        if grammar.calls[place]:
            call = grammar.sequences[grammar.calls[place]]
            occurrence = int(call.starts.searchsorted(place, "right")) - 1
            entered = call.timestamps[occurrence]
            left = entered + call.durations[occurrence]
        if record in (Record.MPI_ISEND, Record.MPI_IRECV_REQUEST):
            times = requests[request] = [time, _NO_TIME, _NO_TIME]
        elif record in (Record.MPI_ISEND_COMPLETE, Record.MPI_IRECV):
            times = requests.pop(request, [_NO_TIME] * 3)
            times[1:] = entered, time
        else:
            times = [time, time, left]
        if record not in (Record.MPI_ISEND_COMPLETE, Record.MPI_IRECV_REQUEST):
            phases.setdefault((record in (Record.MPI_SEND, Record.MPI_ISEND), time), []).append(times)
    return phases


def get_mpi_message_list(trace: Trace) -> pandas.DataFrame:
    """A row for each matched message, with Pallas's columns. A time that the trace lacks is 2**64 - 1."""
    import pandas

    threads = {thread.id: thread for archive in trace.archives for thread in archive.threads}
    phases = {id: _phases(thread) for id, thread in threads.items()}
    rows = []
    for number, match in enumerate(trace.native.matches().to_dicts(), 1):
        sender, receiver = match["sender"], match["receiver"]
        row = [number, threads[sender].archive.id, threads[receiver].archive.id, match["tag"] or 0, match["bytes"] or 0]
        for found in (
            phases[sender].get((True, match["send_time"])),
            phases[receiver].get((False, match["receive_time"])),
        ):
            row += found.pop(0) if found else [_NO_TIME] * 3
        rows.append([value & _NO_TIME for value in row])
    columns = ["id", "sender", "receiver", "tag", "msg_length"]
    columns += ["isend_ts", "start_swait_ts", "end_swait_ts", "irecv_ts", "start_rwait_ts", "end_rwait_ts"]
    frame: pandas.DataFrame = pandas.DataFrame(
        numpy.array(rows, numpy.uint64).reshape(-1, len(columns)), columns=columns
    )
    return frame
