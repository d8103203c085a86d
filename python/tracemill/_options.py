"""Keyword arguments as the library's options."""

import os
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import SupportsIndex, TypedDict

Time = str | SupportsIndex | timedelta
Options = tuple[bytes, ...]


class Filters(TypedDict, total=False):
    """The part of a trace to read, and with how many threads. None is the same as leaving one out.

    start, end: a window. Each is a text with a unit ("1.5s"), whole nanoseconds or a timedelta.
    steps: in place of a window, a step of the main loop, a range() of them, or a text such as "10-19" or "10-".
    step_function: the function whose calls start the steps, as a shell pattern; by default they are inferred.
    processes: only those of this name, or of these names.
    metrics: only those whose name matches this shell pattern, or one of these.
    units: the unit in which counters were recorded, as "PATTERN=UNIT", or several such.
    location: only the location (thread) with this id, or with one of these.
    exclude: drop the calls whose name matches this shell pattern, or one of these.
    exclude_mpi, exclude_hip: drop the calls whose name starts with mpi, or with hip.
    jobs: threads; by default one for each core.
    """

    start: Time | None
    end: Time | None
    steps: SupportsIndex | range | str | None
    step_function: str | None
    processes: str | Iterable[str] | None
    metrics: str | Iterable[str] | None
    units: str | Iterable[str] | None
    location: SupportsIndex | Iterable[SupportsIndex] | None
    exclude: str | Iterable[str] | None
    exclude_mpi: bool
    exclude_hip: bool
    jobs: int | None


_TIMES = {"start": "from", "end": "until"}
_LISTS = {"processes": "process", "metrics": "metric", "location": "location", "exclude": "exclude", "units": "unit"}


def time_text(keyword: str, time: object) -> str:
    if isinstance(time, str):
        return time
    if isinstance(time, timedelta):
        whole = timedelta(time.days, time.seconds, time.microseconds) // timedelta(microseconds=1)
        return f"{whole * 1000 + getattr(time, 'nanoseconds', 0)}ns"  # pandas's has them
    if isinstance(time, SupportsIndex):
        return f"{time.__index__()}ns"
    raise TypeError(f'{keyword} takes a text such as "1.5s", whole nanoseconds or a timedelta, not {time!r}')


def encode(filters: Mapping[str, object], **own: object) -> Options:
    """A value of True makes a flag, and None and False leave the option out."""
    pairs = [(keyword.replace("_", "-"), value) for keyword, value in own.items()]
    for keyword, value in filters.items():
        if keyword not in Filters.__annotations__:
            raise TypeError(f"there is no filter {keyword!r}; there are {', '.join(Filters.__annotations__)}")
        if keyword in _TIMES and value is not None:
            pairs.append((_TIMES[keyword], time_text(keyword, value)))
        elif keyword == "steps" and isinstance(value, range):
            if not value or value.step != 1:
                raise ValueError(f"steps takes a range that is not empty and leaves none out, not {value!r}")
            pairs.append((keyword, f"{value[0]}-{value[-1]}"))
        elif keyword in _LISTS and value is not None:
            names = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            if not names and keyword != "exclude":
                raise ValueError(f"{keyword} is empty; None stands for all")
            pairs += [(_LISTS[keyword], name) for name in names]
        else:
            pairs.append((keyword.replace("_", "-"), bool(value) if keyword.startswith("exclude_") else value))
    given = ((name, value) for name, value in pairs if value is not None and value is not False)
    return tuple(os.fsencode(name if value is True else f"{name}={value}") for name, value in given)


def encode_names(names: str | Iterable[str] | None) -> Options:
    """The options that choose a table's rows by the name of their function."""
    listed = [] if names is None else [names] if isinstance(names, str) else list(names)
    if names is not None and not listed:
        raise ValueError("the list of names is empty; None stands for all")
    return tuple(os.fsencode(f"name={name}") for name in listed)
