"""Writes .tmill sections in the plainest way that docs/format.md allows: for files that `convert` never makes.

Layouts, definitions and events have the form that tmill_reader gives them.
"""

import struct

from .tmill_columns import gap_columns
from .tmill_reader import TEXT
from .tmill_sections import MASK, Section, Segment, packed, segment_list, sized, v, z

_PACKED_WORDS = b"\1" + z(0) + v(1, 64)


def layouts(events, definitions):
    data = b""
    for table in (events, definitions):
        for kind, layout in table.items():
            data += v(kind) + sized(layout.name.encode()) + v(len(layout.fields))
            data += b"".join(v(code) + sized(name.encode()) for code, name in layout.fields)
        data += v(0)
    return Section(b"LAYS", packed(data))


def definitions(table, records):
    numbers, texts, last = b"", b"", {}
    for kind, words in records:
        plain = table[kind].plain()
        numbers += v(kind)
        for (code, _), word, before in zip(plain, words, last.get(kind, [0] * len(plain)), strict=False):
            texts += word + b"\0" if code == TEXT else b""
            numbers += b"" if code == TEXT else z(word - before)
        last[kind], items = words, words[len(plain) :]
        if width := len(table[kind].fields) - len(plain):
            differences = (word - before for word, before in zip(items, [0] * width + items, strict=False))
            numbers += v(len(items)) + b"".join(map(z, differences))
    return Section(b"DEFS", packed(sized(numbers) + texts))


def mappings(location, ids=(), offsets=()):
    """`ids` has (space, local, global), and `offsets` has (time, offset)."""
    data = v(location, len(ids)) + b"".join(v(*entry) for entry in ids)
    return Section(b"MAPS", packed(data + v(len(offsets)) + b"".join(v(time) + z(by) for time, by in offsets)))


def block(location, events, pairing=0, opening=b""):
    """One segment without sequences, in which every word is a value."""
    by_shape, tokens = {}, []
    for _, kind, words, attributes in events:
        shape = (kind, len(words), len(attributes) // 3)
        by_shape.setdefault(shape, []).append(words + attributes)
        tokens.append(list(by_shape).index(shape))
    times = [time for time, *_ in events]
    structure = v(len(by_shape)) + b"".join(v(*shape) + bytes(shape[1] + 3 * shape[2]) for shape in by_shape)
    structure += v(0, len(tokens), *(token << 1 for token in tokens), times[0] - min(times)) + sized(opening)
    column_of, lengths = gap_columns([tokens])
    gaps = {column: [] for column, length in lengths.items() if length}
    for place, column in enumerate(column_of):
        gaps[column].append(times[place + 1] - times[place] & MASK)
    columns = [*gaps.values(), *(column for rows in by_shape.values() for column in zip(*rows, strict=True))]
    bits = b"".join(struct.pack(f"<{len(column)}Q", *column) for column in columns)
    payload = segment_list([Segment(location, len(events), pairing, min(times), max(times))]) + packed(structure)
    payload += packed(_PACKED_WORDS * len(columns)) + sized(bits) + sized(struct.pack("<I", 2**16) * 4)
    return Section(b"BLCK", payload)
