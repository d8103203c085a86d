"""Exceptions and warnings."""

import os
import sys
import warnings
from collections.abc import Iterable


class TraceError(Exception):
    """Any failure of the library. `file` and `offset` (a byte in it) are None where they do not apply."""

    def __init__(self, message: str, file: str | None = None, offset: int | None = None) -> None:
        place = ("" if file is None else f"{file}: ") + ("" if offset is None else f"byte {offset}: ")
        super().__init__(place + message)
        self.message, self.file, self.offset = message, file, offset


class FileError(TraceError, OSError):
    """The system refused to read or write."""


class FormatError(TraceError):
    """The file is not a trace, or is of a kind that cannot be read."""


class DamagedTraceError(TraceError):
    """A file of the trace is missing, cut or corrupt. `open_trace(path, salvage=True)` reads the rest."""


class UsageError(TraceError, ValueError):
    """An argument makes no sense."""


class OutputExistsError(TraceError, FileExistsError):
    """The output is already there. `force=True` replaces it."""


class TraceWarning(UserWarning):
    """A trace is untidy, lossy or salvaged, an output cannot hold all of it, or a filter matches nothing."""


# By tmill_status.
_ERRORS = {1: FileError, 3: FormatError, 4: DamagedTraceError, 6: UsageError, 7: OutputExistsError}
_ADVICE = {4: "; salvage=True reads all that is sound", 7: "; force=True replaces it"}
_NO_MEMORY, _NO_OFFSET = 2, 2**64 - 1


def from_status(status: int, message: str, file: bytes, offset: int) -> Exception:
    """For the extension, which raises it."""
    if status == _NO_MEMORY:
        return MemoryError(message)
    message += _ADVICE.get(status, "")
    return _ERRORS.get(status, TraceError)(message, os.fsdecode(file) or None, None if offset == _NO_OFFSET else offset)


def warn(lines: Iterable[str]) -> None:
    """Warns of each line, at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for line in lines:
        warnings.warn(line, TraceWarning, stacklevel=level)
