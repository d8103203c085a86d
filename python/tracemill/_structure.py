"""A thread's tokens, from its rows of the table `structure`."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy

from ._columns import Column
from ._records import Record, Value
from .structure import Event, Loop, Sequence, Token, Vector


class Structure:
    """One location's rows of the table `structure`, in which an item follows all that it holds."""

    def __init__(self, columns: dict[str, Column], read: Callable[[], Iterator[Record]]) -> None:
        self._read = read
        inner_rows, iterations = columns["inner_rows"].raw(), columns["iterations"].raw()
        keys = columns["id"].raw() << 32 | iterations
        order = numpy.argsort(keys, kind="stable")
        groups = numpy.split(order, numpy.flatnonzero(numpy.diff(keys[order])) + 1) if len(keys) else []
        self._by_key: dict[int, Token] = {}
        self.tokens: dict[str, list[Any]] = {"Event": [], "Sequence": [], "Loop": []}

        def content(end: int, size: int) -> list[Token]:
            found, row = [], end - 1
            while row >= end - size:
                found.append(self._by_key[keys[row]])
                row -= inner_rows[row] + 1
            return found[::-1]

        names, records = list(columns["name"].texts), list(columns["record"].texts)
        unnamed = columns["name"].mask()
        for rows in sorted(groups, key=lambda rows: int(rows[0])):
            row = int(rows[0])
            kind = Loop if iterations[row] > 1 else Sequence if inner_rows[row] else Event
            token = self._by_key[keys[row]] = kind(
                f"{kind.__name__[0]}{len(self.tokens[kind.__name__])}",
                None if unnamed[row] else names[columns["name"].raw()[row]],
                content(row, inner_rows[row]),
                [columns[name].raw()[rows].view(Vector) for name in ("start_time", "duration", "exclusive")],
            )
            if isinstance(token, Event):
                token.record, token._structure = records[columns["record"].raw()[row]], self
            self.tokens[kind.__name__].append(token)
        self.content = content(len(keys), len(keys))
        self.timestamps: Vector = columns["start_time"].raw()[inner_rows == 0].view(Vector)
        self._event_keys = keys[inner_rows == 0]

    def snapshot(self, start: float, end: float) -> dict[Sequence, int]:
        """Occurrences within the window count whole. Only those across its two edges are opened."""
        start, end = round(start), round(end)
        times: dict[Token | None, int] = {None: 0}
        calls = [sequence for sequence in self.tokens["Sequence"] if sequence.name is not None]
        for call in calls:
            within = (call.timestamps >= start) & (call.timestamps + call.durations <= end)
            times[call] = int(call.exclusive_durations[within].sum())
        pending: list[tuple[list[Token], int, Token | None]] = [(self.content, 0, None)]
        while pending:
            content, event, caller = pending.pop()
            for token in content:
                first, last = int(self.timestamps[event]), int(self.timestamps[event + token.event_count - 1])
                inside = min(last, end) - max(first, start)
                is_call, is_cut = token in times, inside < last - first
                if inside > 0 and is_call:
                    times[caller] -= inside
                    times[token] += inside * is_cut
                if inside > 0 and (is_cut or (caller and not is_call)):
                    pending.append((token.content, event, token if is_call else caller))
                event += token.event_count
        return {call: times[call] for call in calls if times[call] > 0}

    def records(self) -> Iterator[tuple[Token, Record]]:
        return ((self._by_key[key], record) for key, record in zip(self._event_keys, self._read(), strict=True))

    @cached_property
    def shared_fields(self) -> dict[Token, dict[str, Value | list[Value]]]:
        shared: dict[Token, dict[str, Value | list[Value]]] = {}
        for event, record in self.records():
            if shared.setdefault(event, record.data) != record.data:
                shared[event] = {name: value for name, value in shared[event].items() if record.data.get(name) == value}
        return shared
