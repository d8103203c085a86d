"""Processes and threads, under Pallas's names."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from . import _records
from ._options import Time, encode
from ._source import Source
from ._table import Table

if TYPE_CHECKING:
    from ._reader import ThreadReader
    from ._structure import Structure
    from .structure import Event, Loop, Sequence, Token, Vector


@dataclass(eq=False)
class Thread:
    """A location: a thread, a GPU stream or a source of metrics. Iterating gives each of its events as a Record.

    Its events, sequences and loops are read on first use, and then kept.
    """

    id: int
    name: str
    type: str
    archive: Archive = field(repr=False)
    _source: Source = field(repr=False)
    _number: int = field(repr=False)

    def __iter__(self) -> Iterator[_records.Record]:
        return _records.read(self._source, self._number)

    @cached_property
    def _structure(self) -> Structure:
        from ._structure import Structure

        return Structure(Table(self._source, "structure", encode({"location": self.id}))._collect(), self.__iter__)

    def _tokens(self, kind: str) -> list[Any]:
        return list(self._structure.tokens[kind])

    @property
    def events(self) -> list[Event]:
        """One for each kind of event, and for each region that is entered or left."""
        return self._tokens("Event")

    @property
    def sequences(self) -> list[Sequence]:
        """Each distinct call, by its content, and each body of a loop."""
        return self._tokens("Sequence")

    @property
    def loops(self) -> list[Loop]:
        """Each distinct loop, by its body and its number of iterations."""
        return self._tokens("Loop")

    @property
    def content(self) -> list[Token]:
        """The outermost tokens, in order."""
        return list(self._structure.content)

    @property
    def timestamps(self) -> Vector:
        """Of all events, in order."""
        return self._structure.timestamps

    @cached_property
    def _info(self) -> dict[str, Any]:
        return self._source.report("info", encode({"location": self.id}), quiet=True)[1]

    @property
    def starting_timestamp(self) -> int:
        """Of its first event; 0 if it has none."""
        return int(self._info["start_ns"])

    @property
    def finish_timestamp(self) -> int:
        """Of its last event; 0 if it has none."""
        return int(self._info["end_ns"])

    def get_events_from_record(self, record: str | Iterable[str]) -> list[Event]:
        """The events of a kind, such as "mpi_send", or of several."""
        kinds = {kind.lower() for kind in ([record] if isinstance(record, str) else record)}
        return [event for event in self.events if event.record in kinds]

    def reader(self) -> ThreadReader[Token]:
        """A cursor that enters or steps over sequences and loops."""
        from ._reader import ThreadReader
        from .structure import Loop

        return ThreadReader(self._structure.content, self._structure.timestamps, Loop)

    def getSnapshotViewByName(self, start: Time, end: Time) -> dict[str, int]:
        """The exclusive nanoseconds of each function within a window."""
        times: dict[str, int] = {}
        _, profile = self._source.report("profile", encode({"start": start, "end": end, "location": self.id}))
        for function in profile["Summary"]["functions"]:
            times[function["name"]] = times.get(function["name"], 0) + function["exclusive_ns"]
        return times

    def getSnapshotView(self, start: int, end: int) -> dict[Sequence, int]:
        """The exclusive nanoseconds of each sequence that is a call, within a window given in nanoseconds."""
        return self._structure.snapshot(start, end)

    getSnapshotViewFast = getSnapshotView


@dataclass(eq=False)
class Archive:
    """A process. `id` is its place in `trace.archives`, and `rank` its place in MPI_COMM_WORLD, if it has one."""

    id: int
    name: str
    rank: int | None
    threads: list[Thread] = field(repr=False, default_factory=list)

    @property
    def locations(self) -> dict[int, Thread]:
        """Its threads, by id."""
        return {thread.id: thread for thread in self.threads}


def find_archives(source: Source) -> list[Archive]:
    """By rank, and then those without one. Each has its main thread first."""
    archives: dict[int, Archive] = {}
    places, locations = (Table(source, name, ()).to_dicts() for name in ("processes", "locations"))
    for number, (place, location) in enumerate(zip(places, locations, strict=True)):
        archive = archives.setdefault(place["process"], Archive(0, location["group"], place["rank"]))
        thread = Thread(location["location"], location["thread"], location["type"], archive, source, number)
        archive.threads.insert(0 if thread.id == place["main_location"] else len(archive.threads), thread)
    ordered = sorted(archives.values(), key=lambda archive: (archive.rank is None, archive.rank or 0))
    for id, archive in enumerate(ordered):
        archive.id = id
    return ordered
