"""The trace, archives and threads of tracemill.pallas."""

from __future__ import annotations

import heapq
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy
from numpy.typing import ArrayLike

from . import _processes, _reader, _trace
from ._pallas_grammar import Grammar
from ._pallas_records import Record
from ._pallas_tokens import Event, Item, Loop, Sequence, Token, TokenType

QUANTA_MODES = ("fast", "balanced", "exact", "exact_old", "exact_new")
_OTHER_TOKENS = (255, 0)


@dataclass(frozen=True, repr=False)
class Region:
    id: int
    name: str

    def __repr__(self) -> str:
        return f"<pallas_python.{type(self).__name__} {self.id}: '{self.name}'>"


@dataclass(frozen=True, repr=False)
class LocationGroup(Region):
    parent: LocationGroup | None = None


@dataclass(frozen=True, repr=False)
class Location(Region):
    parent: LocationGroup | None = None


class ThreadReader:
    """A cursor over a thread's tokens. It gives each with the number of its earlier occurrences."""

    def __init__(self, grammar: Grammar) -> None:
        self._cursor = cursor = _reader.ThreadReader(grammar.root.content, grammar.times, Loop)
        self.moveToNextToken, self.isEndOfTrace = cursor.moveToNextToken, cursor.isEndOfTrace
        self.enterIfStartOfBlock, self.exitIfEndOfBlock = cursor.enterIfStartOfBlock, cursor.exitIfEndOfBlock
        self.isEndOfCurrentBlock = cursor.isEndOfCurrentBlock

    def _counted(self, item: Item) -> tuple[Item, int]:
        return item, int(item.starts.searchsorted(self._cursor._events_before, "right")) - 1

    def pollCurToken(self) -> tuple[Item | Token, int]:
        """At the end, an invalid Token."""
        item = self._cursor.pollCurToken()
        return self._counted(item) if item else (Token(), 0)

    @property
    def callstack(self) -> list[tuple[Item, int]]:
        """The sequences and loops that were entered, and then the current token."""
        return [self._counted(item) for item in self._cursor.callstack]


class Thread:
    """Its tokens are found on first use, and then kept. Iterating gives each event, with its occurrence."""

    def __init__(self, native: _processes.Thread, archive: Archive) -> None:
        self.native, self.archive, self.id = native, archive, native.id

    def __repr__(self) -> str:
        return f"<pallas_python.Thread {self.id}>"

    @cached_property
    def grammar(self) -> Grammar:
        return Grammar(self.native._source, self.native._number)

    @property
    def events(self) -> list[Event]:
        return list(self.grammar.events)

    @property
    def sequences(self) -> list[Sequence]:
        return list(self.grammar.sequences)

    @property
    def loops(self) -> list[Loop]:
        return list(self.grammar.loops.values())

    @property
    def starting_timestamp(self) -> int:
        return self.native.starting_timestamp

    @property
    def finish_timestamp(self) -> int:
        return self.native.finish_timestamp

    def __iter__(self) -> Iterator[tuple[Event, int]]:
        events, seen = self.events, Counter[int]()
        for number in self.grammar.order.tolist():
            yield events[number], seen[number]
            seen[number] += 1

    def reader(self) -> ThreadReader:
        return ThreadReader(self.grammar)

    def get_events_from_record(self, record: Record | Iterable[Record]) -> list[Event]:
        kinds = {record} if isinstance(record, Record) else set(record)
        return [event for event in self.grammar.events if event.record in kinds]

    def getSnapshotView(self, start: float, end: float) -> dict[tuple[Token, str], int]:
        """The exclusive nanoseconds within a window of each sequence that is a call, by its id and its name."""
        times = self.grammar.exclusive_times(int(start), int(end))
        return {(call.id, call.guessName()): time for call, time in times.items()}

    getSnapshotViewFast = getSnapshotView

    def getSnapshotViewByName(self, start: float, end: float) -> dict[str, int]:
        times = Counter[str]()
        for (_, name), time in self.getSnapshotView(start, end).items():
            times[name] += time
        return dict(sorted(times.items()))


class Archive:
    """A process. Its `strings` and `regions` are those of the whole trace."""

    def __init__(self, native: _processes.Archive, trace: Trace, id: int) -> None:
        self.native, self._trace, self.id, self.dir_name = native, trace, id, trace.dir_name
        self.threads = [Thread(thread, self) for thread in native.threads]

    @property
    def locations(self) -> dict[int, Location]:
        return {thread.id: self._trace.locations[thread.id] for thread in self.threads}

    @property
    def strings(self) -> dict[int, str]:
        return self._trace.strings

    @property
    def regions(self) -> dict[int, Region]:
        return self._trace.regions

    @property
    def metadata(self) -> dict[str, str]:
        return _metadata(self._trace.native, f"PALLAS::ARCHIVE_{self.id}::")


def _metadata(trace: _trace.Trace, prefix: str) -> dict[str, str]:
    found = {name.removeprefix(prefix): value for name, value in trace.metadata.items() if name.startswith(prefix)}
    return {name.lower(): value for name, value in found.items() if "::" not in name}


class Columns:
    """A result whose attributes are columns of one length."""

    def __init__(self, rows: list[tuple[Any, ...]], **types: type) -> None:
        self._length = len(rows)
        for place, (name, kind) in enumerate(types.items()):
            values = [row[place] for row in rows]
            setattr(self, name, values if kind is str else numpy.array(values, kind))

    def __len__(self) -> int:
        return self._length


class Trace:
    """A trace of any supported format. `native` is the same as a tracemill.Trace."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.native = _trace.Trace(path)
        self.fullpath = os.fspath(path)
        if self.native.format == "pallas" and self.native.path.is_dir():
            main = next(self.native.path.glob("[!.]*.pallas"), None)
            self.fullpath = os.path.join(path, main.name) if main else self.fullpath
        folder, self.trace_name = os.path.split(self.fullpath)
        self.dir_name = folder or "."

    @cached_property
    def locations(self) -> dict[int, Location]:
        rows = self.native.locations().to_dicts()
        parents = self.location_groups
        return {
            row["location"]: Location(row["location"], row["thread"], parents.get(row["location_group"]))
            for row in rows
        }

    @cached_property
    def location_groups(self) -> dict[int, LocationGroup]:
        return {id: LocationGroup(id, fields["name"]) for id, fields in self.native.location_groups.items()}

    @cached_property
    def archives(self) -> list[Archive]:
        """By MPI rank."""
        groups = [self.locations[archive.threads[0].id].parent for archive in self.native.archives]
        pairs = zip(self.native.archives, groups, strict=True)
        return [Archive(archive, self, group.id if group else archive.id) for archive, group in pairs]

    @cached_property
    def regions(self) -> dict[int, Region]:
        return {row["region"]: Region(row["region"], row["name"]) for row in self.native.regions().to_dicts()}

    @property
    def strings(self) -> dict[int, str]:
        return self.native.strings

    @property
    def metadata(self) -> dict[str, str]:
        return _metadata(self.native, "PALLAS::") if self.native.format == "pallas" else self.native.metadata

    @property
    def starting_timestamp(self) -> int:
        return self.native.starting_timestamp

    @property
    def ending_timestamp(self) -> int:
        return self.native.ending_timestamp

    @property
    def _threads(self) -> list[Thread]:
        return [thread for archive in self.archives for thread in archive.threads]

    def __iter__(self) -> Iterator[tuple[Thread, tuple[Event, int]]]:
        """The events of all threads, by time."""

        def events_of(thread: Thread) -> Iterator[tuple[Thread, tuple[Event, int]]]:
            return ((thread, occurrence) for occurrence in thread)

        return heapq.merge(*map(events_of, self._threads), key=lambda one: one[1][0].timestamps[one[1][1]])

    def tokens(self) -> Columns:
        """token_type, token_id and display_name of each id of a sequence, as the first thread that has it names it."""
        names: dict[Token, str] = {}
        for thread in self._threads:
            for sequence in thread.sequences:
                names.setdefault(sequence.id, sequence.guessName())
        rows = [(*token, name) for token, name in names.items()]
        return Columns(rows, token_type=numpy.uint8, token_id=numpy.uint32, display_name=str)

    def calc_quanta_base(
        self, thread_ids: ArrayLike, bin_edges_ns: ArrayLike, mode: str = "fast", top_k: int = -1
    ) -> Columns:
        """For each thread and bin, each call's exclusive time and its share of them all. Every mode is exact.

        With a positive `top_k`, those after the longest few are summed in one row, whose token_type is 255.
        """
        if mode not in QUANTA_MODES:
            raise ValueError(f"mode is one of {', '.join(QUANTA_MODES)}, not {mode!r}")
        chosen, edges = set(numpy.asarray(thread_ids).tolist()), [int(edge) for edge in numpy.asarray(bin_edges_ns)]
        rows = []
        for thread in (thread for thread in self._threads if thread.id in chosen):
            for start, end in pairwise(edges):
                calls = thread.grammar.exclusive_times(start, end)
                times = [((int(TokenType.SEQUENCE), call.id.id), time) for call, time in calls.items()]
                if 0 < top_k < len(times):
                    times.sort(key=lambda one: -one[1])
                    times[top_k:] = [(_OTHER_TOKENS, sum(time for _, time in times[top_k:]))]
                total = sum(calls.values())
                rows += [(start, end, thread.id, *token, time, time / total) for token, time in times]
        wide = numpy.uint64
        return Columns(
            rows,
            start_ns=wide,
            finish_ns=wide,
            thread_id=wide,
            token_type=numpy.uint8,
            token_id=numpy.uint32,
            excl_ns=wide,
            proportion=numpy.float32,
        )
