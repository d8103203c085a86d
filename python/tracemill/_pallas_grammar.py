"""Finds a thread's sequences and loops as Pallas defines them, where an event is its kind and all of its fields.

Each open block is a list. After each item is added, its tail is folded for as long as one of three rules applies: a
loop takes one more iteration, a known body replaces its items, or two equal runs become a loop. A loop that may still
grow is the pair of its body and its count. Closing a block makes it a sequence, and an item of the block around it.

Items are made after those that they hold. So going through them backwards gives each one's places in the thread before
it hands them down, and all times then follow from the times of the events.
"""

from __future__ import annotations

from array import array
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy

from ._pallas_records import FIELDS, Record
from ._pallas_tokens import Event, Item, Loop, Numbers, Sequence, SequenceType, Vector
from ._source import Source

LONGEST_BODY = 100
_CLOSED_BY = {
    Record.ENTER: Record.LEAVE,
    Record.THREAD_BEGIN: Record.THREAD_END,
    Record.THREAD_TEAM_BEGIN: Record.THREAD_TEAM_END,
}
_CLOSING = frozenset(_CLOSED_BY.values())

Part = Item | tuple[Sequence, int]
Values = list[tuple[str, int | float, str | None, bool]]


@dataclass
class Block:
    """`end` is the kind and the region of the event that closes it. `call` is where the innermost open call started."""

    end: tuple[Record, int | None] | None
    name: str | None
    call: int
    parts: list[Part] = field(default_factory=list)


def _make_event(number: int, kind: str, fields: Values) -> Event:
    data: dict[str, Any] = {}
    text = next((text for _, _, text, _ in fields if text is not None), "")
    record = Record.__members__.get(kind.upper(), Record.GENERIC)
    if kind in FIELDS:
        numbers = {name: value for name, value, _, _ in fields}
        data = {key: numbers[ours] for ours, key, _ in FIELDS[kind]}
        shown = [f"{label}{data[key]}" for _, key, label in FIELDS[kind] if label]
    else:
        for name, value, _, _ in fields:
            if name in data and not isinstance(data[name], list):
                data[name] = [data[name]]
            data[name] = [*data[name], value] if name in data else value
        shown = [f"{name}={value}" for name, value in data.items()]
    if "region_ref" in data:
        name = f"{kind.title()} {data['region_ref']} ({text})"
    else:
        name = text if kind == "generic" else f"{kind.upper()}({', '.join(shown)})"
    return Event(number, record, data, name, text)


class Grammar:
    """`times` has each event's time, `order` its place in `events`, and `calls` the sequence of the innermost call that
    is open after it, or 0."""

    def __init__(self, source: Source, location_number: int) -> None:
        self.events: list[Event] = []
        self.sequences = [Sequence(0, [], SequenceType.SEQUENCE_BLOCK, None)]
        self.loops: dict[Part, Loop] = {}
        self._made: list[Item] = []
        self._known: dict[tuple[Part, ...], Sequence] = {}
        self._bodies: dict[Part, list[tuple[list[Part], Sequence]]] = defaultdict(list)  # by their last part
        self._open = [Block(None, None, -1)]
        self._awaited, self._cut_short = Counter[object](), Counter[object]()
        times, order, call_starts = array("q"), array("q"), array("q")
        by_key: dict[tuple[object, ...], Event] = {}
        with source.job() as job:
            job.seek(location_number)
            while read := job.next_event():
                _, time, kind, values = read
                fields = [value for value in values if not value[3]]
                key = (kind, *fields) if FIELDS.get(kind, True) else (kind,)
                if not (event := by_key.get(key)):
                    event = by_key[key] = _make_event(len(self.events), kind, fields)
                    self.events.append(event)
                    self._made.append(event)
                if len(fields) < len(values):
                    attributes = {
                        name: number if text is None else text for name, number, text, is_one in values if is_one
                    }
                    event.attributes[event.nb_occurrences] = attributes
                event.nb_occurrences += 1
                self._add_event(event, len(times))
                times.append(time)
                order.append(event.id.id)
                call_starts.append(self._open[-1].call)
            source.warn(job.outcome(), ())
        while len(self._open) > 1:
            self._close()
        self.root = self.sequences[0] = Sequence(
            0, self._content(self._open[0].parts), SequenceType.SEQUENCE_BLOCK, None
        )
        self.times, self.order = numpy.array(times, numpy.int64), numpy.array(order, numpy.int64)
        self._place_items()
        self._time_sequences(numpy.array(call_starts, numpy.int64))

    def _add_event(self, event: Event, place: int) -> None:
        """A leave follows the rules for untidy traces in docs/commands.md."""
        record, region = event.record, event.data.get("region_ref")
        if record in _CLOSED_BY:
            end, is_call = (_CLOSED_BY[record], region), record == Record.ENTER
            call = place if is_call else self._open[-1].call
            self._open.append(Block(end, event.region if is_call else "thread", call, [event]))
            self._awaited[end] += 1
            return
        closes = False
        if record in _CLOSING:
            end, innermost = (record, region), self._open[-1].end
            if self._awaited[end]:
                closes = True
                while self._open[-1].end != end:
                    self._cut_short[self._open[-1].end] += 1
                    self._close()
            elif self._cut_short[end]:
                self._cut_short[end] -= 1
            else:
                closes = innermost is not None and innermost[0] == record
        if closes:
            self._open[-1].parts.append(event)
            self._close()
        else:
            self._add(event)

    def _close(self) -> None:
        block = self._open.pop()
        self._awaited[block.end] -= 1
        is_call = block.end is not None and block.end[0] == Record.LEAVE
        kind = SequenceType.SEQUENCE_BLOCK if is_call else SequenceType.SEQUENCE_LOOP
        self._add(self._sequence(block.parts, kind, block.name))

    def _content(self, parts: list[Part]) -> list[Item]:
        for part in parts:
            if isinstance(part, tuple) and part not in self.loops:
                self.loops[part] = Loop(len(self.loops), *part)
                self._made.append(self.loops[part])
        return [self.loops[part] if isinstance(part, tuple) else part for part in parts]

    def _sequence(self, parts: list[Part], kind: SequenceType, name: str | None) -> Sequence:
        if not (sequence := self._known.get(tuple(parts))):
            sequence = self._known[tuple(parts)] = Sequence(len(self.sequences), self._content(parts), kind, name)
            self.sequences.append(sequence)
            self._made.append(sequence)
            if name is None:
                self._bodies[parts[-1]].append((parts, sequence))
        return sequence

    def _add(self, item: Item) -> None:
        parts = self._open[-1].parts
        parts.append(item)
        while len(parts) > 1 and self._fold(parts):
            pass

    def _fold(self, parts: list[Part]) -> bool:
        before, last = parts[-2:]
        if isinstance(before, tuple) and before[0] is last:
            parts[-2:] = [(before[0], before[1] + 1)]
            return True
        for body, sequence in self._bodies.get(last, [])[-LONGEST_BODY:]:
            if parts[-len(body) :] == body:
                parts[-len(body) :] = [sequence]
                return True
        earlier, length = parts[-2 : -2 - min(LONGEST_BODY, len(parts) // 2) : -1], 0
        for _ in range(earlier.count(last)):
            length = earlier.index(last, length) + 1
            if parts[-2 * length : -length] == parts[-length:]:
                if length > 1 or not isinstance(last, Sequence):
                    last = self._sequence(parts[-length:], SequenceType.SEQUENCE_LOOP, None)
                parts[-2 * length :] = [(last, 2)]
                return True
        return False

    def _place_items(self) -> None:
        handed: dict[Item, list[Numbers]] = defaultdict(list)
        handed[self.root] = [numpy.zeros(min(len(self.times), 1), numpy.int64)]
        for item in (self.root, *reversed(self._made)):
            item.starts = numpy.sort(numpy.concatenate(handed.pop(item)))
            item.timestamps = Vector(self.times[item.starts])
            if isinstance(item, Loop):
                offsets = numpy.arange(0, item.event_count, item.sequence.event_count)
                handed[item.sequence].append(numpy.add.outer(item.starts, offsets).ravel())
                continue
            offset = 0
            for inner in item.content:
                handed[inner].append(item.starts + offset)
                offset += inner.event_count

    def _time_sequences(self, call_starts: Numbers) -> None:
        """The time from one event to the next belongs to the innermost open call. The arrays by a call's start have one
        more place at their end, for the start -1 that means no call."""
        count = len(self.times)
        sequence_at, last_event_at, exclusive_at = numpy.zeros((3, count + 1), numpy.int64)
        for call in self.sequences[1:]:
            if call.type == SequenceType.SEQUENCE_BLOCK:
                sequence_at[call.starts], last_event_at[call.starts] = call.id.id, call.starts + call.event_count - 1
        # A call that was cut short ends at its last event, and the time after that is its caller's.
        for place in numpy.flatnonzero((call_starts >= 0) & (last_event_at[call_starts] <= numpy.arange(count))):
            while (start := call_starts[place]) >= 0 and last_event_at[start] <= place:
                call_starts[place] = call_starts[start - 1] if start else -1
        numpy.add.at(exclusive_at, call_starts[:-1], numpy.diff(self.times))
        self.calls: Numbers = sequence_at[call_starts]
        in_calls_before = numpy.concatenate(([0], numpy.cumsum(exclusive_at[:count])))
        for sequence in self.sequences:
            first, end = sequence.starts, sequence.starts + sequence.event_count
            inclusive = self.times[end - 1] - self.times[first]
            if sequence is self.root:
                edges = numpy.cumsum([0] + [item.event_count for item in sequence.content])
                exclusive = inclusive - (self.times[edges[1:] - 1] - self.times[edges[:-1]]).sum()
            elif sequence.type == SequenceType.SEQUENCE_BLOCK:
                exclusive = exclusive_at[first]
            else:
                exclusive = in_calls_before[end] - in_calls_before[first]
            sequence.set_durations(inclusive, exclusive)

    def exclusive_times(self, start: int, end: int) -> dict[Sequence, int]:
        """Of each sequence that is a call, within a window."""
        first = max(int(self.times.searchsorted(start, "right")) - 1, 0)
        times = self.times[first : self.times.searchsorted(end) + 1].clip(start, end)
        numbers, places = numpy.unique(self.calls[first : first + len(times)][:-1], return_inverse=True)
        totals = numpy.zeros(len(numbers), numpy.int64)
        numpy.add.at(totals, places, numpy.diff(times))
        pairs = zip(numbers.tolist(), totals.tolist(), strict=True)
        return {self.sequences[number]: total for number, total in pairs if number and total}
