"""The execution traces of parallel programs, in any supported format, as tables, reports and plots.

    import tracemill
    trace = tracemill.open_trace("traces.otf2")
    trace.calls(start="1s", end="2s").to_pandas()

help(tracemill.Trace) lists what a trace offers.
"""

from . import _core
from ._errors import (
    DamagedTraceError,
    FileError,
    FormatError,
    OutputExistsError,
    TraceError,
    TraceWarning,
    UsageError,
)
from ._options import Filters
from ._processes import Archive, Thread
from ._records import Record
from ._reports import Analysis, Diff, Profile, Report
from ._scaling import Scaling, scaling
from ._statistics import (
    get_communication_matrix,
    get_communication_over_time,
    get_message_size_histogram,
    get_mpi_message_list,
    get_sequences_statistics,
)
from ._table import Table
from ._trace import Trace, example_trace, open_trace

__version__ = _core.version
__all__ = [
    "Analysis",
    "Archive",
    "DamagedTraceError",
    "Diff",
    "FileError",
    "Filters",
    "FormatError",
    "OutputExistsError",
    "Profile",
    "Record",
    "Report",
    "Scaling",
    "Table",
    "Thread",
    "Trace",
    "TraceError",
    "TraceWarning",
    "UsageError",
    "example_trace",
    "get_communication_matrix",
    "get_communication_over_time",
    "get_message_size_histogram",
    "get_mpi_message_list",
    "get_sequences_statistics",
    "open_trace",
    "scaling",
]
