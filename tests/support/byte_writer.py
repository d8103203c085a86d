"""Writes a model.Trace byte by byte: for what libotf2 cannot write, and for traces too long to pass to it."""

from dataclasses import dataclass

from .enums import wire_of
from .model import Record, double_bits
from .records import BITS, DEFINITIONS, EVENTS, MARKERS

CHUNK_HEADER_SIZE = 18
_CHUNK_START, _TIMESTAMP, _ATTRIBUTES = b"\3", b"\5", 6
_MAPPING_TABLE, _CLOCK_OFFSET = 5, 6
_END_OF_FILE = b"\2\1"


def unknown_record(id, payload=b""):
    """A record of some later OTF2, for the events, definitions or markers."""
    return Record("unknown", {"id": id, "payload": payload})


@dataclass
class _Encoder:
    order: str = "little"
    chunk_size: int = 256 * 1024
    appended: bytes = b""  # follows the fields of each event that has a length
    appended_to_definitions: bytes = b""
    short_definitions: bool = False  # leaves out the fields that OTF2 1.0 did not have
    version: tuple = (3, 0, 2)
    anchor_format: int = 3
    substrate: int = 1
    compression: int = 1

    def value(self, wire, value):
        if wire == "str":
            return value + b"\0"
        width = BITS[wire]
        value %= 2**width
        if wire[0] == "u":
            return value.to_bytes(width // 8, self.order)
        if wire[0] == "c" and value == 2**width - 1:
            return b"\xff"
        size = (value.bit_length() + 7) // 8
        return bytes([size]) + value.to_bytes(size, self.order)

    def values(self, *pairs):
        return b"".join(self.value(wire, value) for wire, value in pairs)

    def fields(self, fields, values):
        encoded = b""
        for field in fields:
            value = values[field.name]
            if field.added_later and self.short_definitions:
                break
            if field.items:
                encoded += self.value(field.wire, len(value))
                names = [item.name for item in field.items]
                items = (item if isinstance(item, tuple) else (item,) for item in value)
                encoded += b"".join(self.fields(field.items, dict(zip(names, item, strict=True))) for item in items)
            else:
                encoded += self.value(wire_of(values["type"]) if field.wire == "value" else field.wire, value)
        return encoded

    def framed(self, id, body):
        length = bytes([len(body)]) if len(body) < 255 else b"\xff" + self.value("u64", len(body))
        return bytes([id]) + length + body

    def record(self, layouts, record, appended):
        if record.kind == "unknown":
            return self.framed(record.fields["id"], record.fields["payload"])
        layout = layouts[record.kind]
        body = self.fields(layout.fields, record.fields)
        return self.framed(layout.id, body + appended) if layout.has_length else bytes([layout.id]) + body

    def event(self, record):
        encoded = self.record(EVENTS, record, self.appended)
        if not record.attributes:
            return encoded
        items = (self.values(("c32", id), ("u8", kind), (wire_of(kind), bits)) for id, kind, bits in record.attributes)
        return self.framed(_ATTRIBUTES, self.value("c32", len(record.attributes)) + b"".join(items)) + encoded

    def opening(self):
        return _CHUNK_START + (b"\x42" if self.order == "little" else b"\x23")

    def file(self, timed_records):
        """Packs (time, bytes) into chunks. The time is None in files of definitions."""
        room = self.chunk_size - CHUNK_HEADER_SIZE - len(_END_OF_FILE) - 9
        chunks, body, now, first, count = [], bytearray(), None, 1, 0
        for time, encoded in timed_records:
            if len(body) + len(encoded) > room:
                chunk = self.opening() + self.values(("u64", first), ("u64", count)) + body
                chunks.append(chunk.ljust(self.chunk_size, b"\0"))
                body, now, first = bytearray(), None, count + 1
            if time is not None:
                count += 1
                if time != now:
                    body += _TIMESTAMP + time.to_bytes(8, self.order)
                    now = time
            body += encoded
        chunks.append(self.opening() + self.values(("u64", first), ("u64", count)) + body + _END_OF_FILE)
        return b"".join(chunks)

    def event_file(self, events):
        records = {id(record): record for _, record in events}
        encoded = {key: self.event(record) for key, record in records.items()}
        return self.file((time, encoded[id(record)]) for time, record in events)

    def definition_file(self, layouts, records):
        return self.file((None, self.record(layouts, record, self.appended_to_definitions)) for record in records)

    def local_definition_file(self, stream):
        bodies = []
        for mapping_type, table in stream.mappings.items():
            sparse = isinstance(table, dict)
            ids = [id for pair in sorted(table.items()) for id in pair] if sparse else table
            body = self.values(("u8", mapping_type), ("c64", len(table)), ("u8", sparse), *(("c64", id) for id in ids))
            bodies.append((_MAPPING_TABLE, body))
        for time, offset in stream.clock_offsets:
            bodies.append((_CLOCK_OFFSET, self.values(("u64", time), ("s64", offset), ("u64", double_bits(0.5)))))
        return self.file((None, self.framed(id, body + self.appended_to_definitions)) for id, body in bodies)

    def anchor(self, trace):
        encoded = self.opening() + b"OTF2\0" + bytes([self.anchor_format, 2, *self.version])
        encoded += self.value("u64", self.chunk_size) * 2 + bytes([self.substrate, self.compression])
        encoded += self.values(("u64", len(trace.defined("location"))), ("u64", len(trace.definitions)))
        encoded += self.values(("str", trace.machine), ("str", trace.creator), ("str", trace.description))
        if self.anchor_format >= 2:
            encoded += self.value("u32", len(trace.properties))
            encoded += b"".join(self.values(("str", name), ("str", value)) for name, value in trace.properties.items())
            encoded += self.value("u64", 0x0123456789ABCDEF)
        if self.anchor_format >= 3:
            encoded += self.values(("u32", 0), ("u32", 0))
        return encoded + _END_OF_FILE


def write(trace, folder, name="traces", **options):
    """Writes `folder/name.otf2` and the files that belong to it, and returns that path. For options see _Encoder."""
    encoder = _Encoder(**options)
    (folder / name).mkdir(parents=True)
    for location, stream in trace.streams.items():
        (folder / name / f"{location}.evt").write_bytes(encoder.event_file(stream.events))
        (folder / name / f"{location}.def").write_bytes(encoder.local_definition_file(stream))
    (folder / f"{name}.def").write_bytes(encoder.definition_file(DEFINITIONS, trace.definitions))
    if trace.markers:
        (folder / f"{name}.marker").write_bytes(encoder.definition_file(MARKERS, trace.markers))
    (folder / f"{name}.otf2").write_bytes(encoder.anchor(trace))
    return folder / f"{name}.otf2"
