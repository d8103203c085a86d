"""Stands in for the package pallas_trace, on traces of any supported format.

    import tracemill.pallas as pallas
    trace = pallas.open_trace("eztrace_log.pallas")

docs/python.md says what differs.
"""

import os

from ._pallas_analyses import (
    get_communication_matrix,
    get_communication_over_time,
    get_message_size_histogram,
    get_mpi_message_list,
    get_sequences_statistics,
)
from ._pallas_records import Record
from ._pallas_tokens import Event, Loop, Sequence, SequenceType, Token, TokenType, Vector
from ._pallas_trace import Archive, Location, LocationGroup, Region, Thread, ThreadReader, Trace

__all__ = [
    "Archive",
    "Event",
    "Location",
    "LocationGroup",
    "Loop",
    "Record",
    "Region",
    "Sequence",
    "SequenceType",
    "Thread",
    "ThreadReader",
    "Token",
    "TokenType",
    "Trace",
    "Vector",
    "get_ABI",
    "get_communication_matrix",
    "get_communication_over_time",
    "get_message_size_histogram",
    "get_mpi_message_list",
    "get_sequences_statistics",
    "open_trace",
]

# The members of the enumerations are names of the module too, such as MPI_RECV.
_MEMBERS = {**Record.__members__, **TokenType.__members__, **SequenceType.__members__}
globals().update(_MEMBERS)
__all__.extend(_MEMBERS)


def open_trace(path: str | os.PathLike[str]) -> Trace:
    """Opens a trace of any supported format: its main file, or the folder or packed file that holds it."""
    return Trace(path)


def get_ABI() -> int:
    """The newest version of Pallas's format that can be read."""
    return 21
