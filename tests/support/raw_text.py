"""Reads the text of `print --raw`, which the judge writes too."""

import re

from .model import Record, Stream
from .records import ANCHOR, DEFINITIONS, EVENTS, MARKERS

_PAIR = re.compile(rb' ([\w.]+)=(\d+|"(?:[^"\\]|\\.)*")')
_ESCAPE = re.compile(rb'\\(?:x([0-9a-fA-F]{2})|(["\\]))')


def item_label(kind, index):
    """The judge's name for a field of a list item. The program is free to choose its own."""
    return f"{kind}.{index}"


def adopt_item_names(judged, printed):
    """The judge's event text, with the names that the program's text gives to list items."""
    for layout in EVENTS.values():
        for field in layout.fields:
            if not field.items or f" {item_label(layout.kind, 0)}=".encode() not in judged:
                continue
            example = re.search(rb" %b \w+=\d+ count=[1-9]\d*( .*)" % layout.kind.encode(), printed)
            for index, (name, _) in enumerate(_PAIR.findall(example[1])[: len(field.items)] if example else ()):
                judged = judged.replace(f" {item_label(layout.kind, index)}=".encode(), b" %b=" % name)
    return judged


def _value(text):
    if not text.startswith(b'"'):
        return int(text)
    return _ESCAPE.sub(lambda match: match[2] or bytes([int(match[1], 16)]), text[1:-1])


def _parse_record(layouts, line):
    kind = line.split(b" ", 1)[0].decode()
    assert _PAIR.sub(b"", line) == kind.encode(), f"malformed: {line}"
    pairs = [(name.decode(), _value(text)) for name, text in reversed(_PAIR.findall(line))]

    def take(expected=None):
        assert pairs, f"too few fields: {line}"
        name, value = pairs.pop()
        assert expected in (None, name), f"{name} in place of {expected}: {line}"
        return value

    fields, attributes = {}, []
    for field in layouts[kind].current_fields:
        if field.items:
            items = [tuple(take() for _ in field.items) for _ in range(take("count"))]
            fields[field.name] = items if len(field.items) > 1 else [item for (item,) in items]
        else:
            fields[field.name] = take(field.name)
    while pairs:
        attributes.append((take("attribute"), take("type"), take("value")))
    return Record(kind, fields, tuple(attributes))


def parse_definitions(text):
    layouts = ANCHOR | DEFINITIONS | MARKERS
    return [_parse_record(layouts, line) for line in text.split(b"\n")[:-1]]


def parse_events(text):
    """A model.Stream for each location that has events."""
    events, records = {}, {}
    for line in text.splitlines():
        time, location, rest = line.split(b" ", 2)
        record = records.get(rest) or records.setdefault(rest, _parse_record(EVENTS, rest))
        events.setdefault(location, []).append((int(time), record))
    return {int(location): Stream(found) for location, found in events.items()}
