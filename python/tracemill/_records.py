"""Events one at a time, with all their values."""

from collections.abc import Iterator
from typing import NamedTuple

from ._source import Source

Value = int | float | str


class Record(NamedTuple):
    """One event. `record` and the keys of `data` are named as `tracemill print` shows them, such as "mpi_send".

    A reference or an enumerated value is its name. The values of a field that repeats are a list.
    """

    location: int
    timestamp: int
    record: str
    data: dict[str, Value | list[Value]]
    attributes: dict[str, Value]


def read(source: Source, location_number: int | None) -> Iterator[Record]:
    """The events of one location, or of all merged by time."""
    with source.job() as job:
        job.seek(location_number)
        while event := job.next_event():
            record = Record(event[0], event[1], event[2], {}, {})
            for name, number, text, is_attribute in event[3]:
                value = number if text is None else text
                if is_attribute:
                    record.attributes[name] = value
                elif (earlier := record.data.get(name)) is None:
                    record.data[name] = value
                elif isinstance(earlier, list):
                    earlier.append(value)
                else:
                    record.data[name] = [earlier, value]
            yield record
        source.warn(job.outcome(), ())
