"""A reader of .tmill files that knows only docs/format.md. It leaves mappings unapplied."""

import struct
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from .tmill_columns import Columns, gap_columns
from .tmill_sections import MASK, Cursor, split, take_segments

ITEM, TEXT = 8, 6


class Layout(NamedTuple):
    name: str
    fields: list  # of (code, name)

    def plain(self):
        return [(code, name) for code, name in self.fields if not code & ITEM]

    def named(self, words):
        """(name, word) for each field, with the list in its place."""
        items = [name for code, name in self.fields if code & ITEM]
        pairs = [(name, word) for (_, name), word in zip(self.plain(), words, strict=False)]
        place = next((place for place, (code, _) in enumerate(self.fields) if code & ITEM), 0)
        pairs[place:place] = [(items[i % len(items)], word) for i, word in enumerate(words[len(pairs) :])]
        return pairs


@dataclass
class Content:
    event_layouts: dict = field(default_factory=dict)
    definition_layouts: dict = field(default_factory=dict)
    definitions: list = field(default_factory=list)  # of (kind, words)
    events: dict = field(default_factory=lambda: defaultdict(list))  # by location: (time, kind, words, attributes)
    openings: list = field(default_factory=list)  # of (location, events before, open calls, cut calls by region)
    steps: set = field(default_factory=set)
    max_error_ns: int = 0
    census: dict | None = None
    profile: dict | None = None


def _until_zero(cursor):
    return iter(cursor.v, 0)


def _layout_table(cursor):
    def a_field():
        return cursor.v(), cursor.sized().decode()

    return {kind: Layout(cursor.sized().decode(), cursor.times(a_field)) for kind in _until_zero(cursor)}


def _definitions(cursor, layouts):
    numbers, texts, last = Cursor(cursor.sized()), iter(cursor.rest().split(b"\0")), {}
    while numbers.more:
        kind = numbers.v()
        plain = layouts[kind].plain()
        before = zip(plain, last.get(kind, [0] * len(plain)), strict=True)
        last[kind] = [next(texts) if code == TEXT else word + numbers.z() & MASK for (code, _), word in before]
        width = len(layouts[kind].fields) - len(plain)
        items = [0] * width
        for difference in numbers.times(numbers.z) if width else ():
            items.append(items[-width] + difference & MASK)
        yield kind, last[kind] + items[width:]


def _shape(cursor):
    """The kind, the number of the record's words, and all words, with None for a value."""
    kind, fields, attributes = cursor.v(), cursor.v(), cursor.v()
    stored = [cursor.v() for _ in range(fields + 3 * attributes)]
    return kind, fields, [word - 1 if word else None for word in stored]


def _items(cursor):
    return cursor.times(lambda: ((code := cursor.v()) >> 1, cursor.v() if code & 1 else 1))


def _opening(cursor):
    calls, cut = cursor.times(cursor.v) if cursor.more else [], {}
    while cursor.more:
        region = cursor.v()
        cut[region] = cursor.v() + 1
    return [("context" if code & 1 else "region", code >> 1) for code in calls], cut


def _spell(items, sequences, shapes, spans):
    """Adds to `shapes` that of each event, and to `spans` the first and last event of each use of a sequence."""
    for symbol, count in items:
        for _ in range(count):
            first = len(shapes)
            if symbol in sequences:
                _spell(sequences[symbol], sequences, shapes, spans)
                spans[symbol].append((first, len(shapes) - 1))
            else:
                shapes.append(symbol)


def _check_statistics(cursor, durations):
    least = cursor.v()
    greatest = least + (cursor.v() if len(durations) > 1 else 0)
    total = greatest + (len(durations) - 1) * least + (cursor.v() if len(durations) > 2 else 0)
    assert (least, greatest, total & MASK) == (min(durations), max(durations), sum(durations) & MASK)


def _block(cursor, content):
    segments, structure = take_segments(cursor), Cursor(cursor.packed())
    columns = Columns(cursor.packed(), cursor.sized(), cursor.sized())
    shapes = structure.times(lambda: _shape(structure))
    sequences = dict(enumerate(structure.times(lambda: _items(structure)), len(shapes)))
    tokens, spans, spelled, starts = [], defaultdict(list), [], []
    for segment in segments:
        _spell(_items(structure), sequences, tokens, spans)
        spelled.append(tokens[-segment.events :])
        starts.append((segment.least + structure.v(), _opening(Cursor(structure.sized()))))

    column_of, lengths = gap_columns(spelled)
    gap_values = {column: iter(columns.step(length)) for column, length in lengths.items() if length}
    gaps = (next(gap_values[column]) for column in column_of)
    counts = Counter(tokens)
    values = [[iter(columns.step(counts[i])) for word in shape[2] if word is None] for i, shape in enumerate(shapes)]
    columns.check_end()
    content.steps.update(columns.names)

    times = []
    for segment, own, (time, opening) in zip(segments, spelled, starts, strict=True):
        events = content.events[segment.location]
        content.openings.append((segment.location, len(events), *opening))
        for place, shape in enumerate(own):
            times.append(time := time + next(gaps) & MASK if place else time)
            (kind, fields, pattern), sources = shapes[shape], iter(values[shape])
            words = [next(next(sources)) if word is None else word for word in pattern]
            events.append((time, kind, words[:fields], words[fields:]))
        assert (min(times[-len(own) :]), max(times[-len(own) :])) == (segment.least, segment.greatest)
    for symbol in sequences:
        _check_statistics(structure, [max(times[last] - times[first], 0) for first, last in spans[symbol]])
    assert not structure.more and not cursor.more


def _summary_head(cursor):
    version, notes = cursor.v(), Cursor(cursor.sized())
    found = [(count, notes.v(), notes.v(), notes.v(), notes.sized()) for count in _until_zero(notes)]
    undefined = []
    while notes.more:
        undefined.append((notes.v() - 1, notes.v()))
    return {"pairing": version, "notes": {kind: count for count, kind, *_ in found}, "undefined": undefined}


def _census(cursor):
    census = _summary_head(cursor) | {"weights": cursor.times(cursor.v), "first": cursor.v(), "last": cursor.v()}
    census["kinds"] = {}
    while cursor.more:
        kind = cursor.v()
        census["kinds"][kind] = cursor.v()
    return census


def _visits(cursor):
    path = 0
    for _ in range(cursor.v()):
        path, count, exclusive = path + cursor.z(), cursor.v(), cursor.v()
        inclusive = exclusive + cursor.v() & MASK
        least = cursor.v() if count > 1 else inclusive
        greatest = least + cursor.v() if count > 2 else inclusive - least if count == 2 else least
        yield path, (count, exclusive, inclusive, least, greatest)


def _profile(cursor):
    profile, paths, place = _summary_head(cursor) | {"visits": {}, "measures": {}}, [()], -1
    for _ in range(cursor.v()):
        paths.append((*paths[-1 - cursor.v()], cursor.v()))
    for step in _until_zero(cursor):
        place += step
        profile["visits"][place] = {paths[path]: numbers for path, numbers in _visits(cursor)}
        profile["measures"][place] = dict(cursor.times(lambda: ((paths[cursor.v()], cursor.v()), cursor.v())))
        assert cursor.sized() == b""
    profile["io"] = {cursor.v(): (count, cursor.v(), cursor.v(), cursor.v()) for count in _until_zero(cursor)}
    profile["access"] = {cursor.v(): bits for bits in _until_zero(cursor)}
    profile["wall_times"] = cursor.v(), cursor.v(), cursor.v()
    assert not cursor.more
    return profile


def parity_width(data, section):
    """The width of the stripes. The parity and every check must be right."""
    width, checksum = struct.unpack("<II", section.payload[-8:])
    assert checksum == zlib.crc32(section.payload[width:-4])
    covered = data[: section.offset]
    stripes = [covered[at : at + width].ljust(width, b"\0") for at in range(0, len(covered), width)]
    sums = [sum(struct.unpack(f"<{width // 8}Q", stripe)) for stripe in stripes]
    checks = [(total * 0x9E3779B97F4A7C15 & MASK) >> 32 for total in sums]
    assert section.payload[width:-8] == struct.pack(f"<{len(checks)}I", *checks)
    columns = 0
    for stripe in stripes:
        columns ^= int.from_bytes(stripe, "little")
    first = (section.end - len(section.payload)) % width
    assert section.payload[:width] == (2 * columns.to_bytes(width, "little"))[first : first + width]
    return width


def read(data):
    content = Content()
    for section in split(data):
        match section.tag:
            case b"LAYS":
                cursor = Cursor(section.plain)
                content.event_layouts, content.definition_layouts = _layout_table(cursor), _layout_table(cursor)
            case b"LOSS":
                content.max_error_ns = max(content.max_error_ns, Cursor(section.plain).v())
            case b"DEFS":
                content.definitions += _definitions(Cursor(section.plain), content.definition_layouts)
            case b"BLCK":
                _block(Cursor(section.payload), content)
            case b"cens":
                content.census = _census(Cursor(section.plain))
            case b"prof":
                content.profile = _profile(Cursor(section.plain))
            case b"prty":
                parity_width(data, section)
            case tag:
                assert tag[0] & 0x20, f"cannot read {tag}"
    return content
