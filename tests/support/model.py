"""A trace as plain data: what the writers take and what the judge gives."""

import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from .enums import Type


class Record(NamedTuple):
    """Numbers are unsigned bit patterns, text is bytes, and a list holds numbers or, for several fields, tuples."""

    kind: str
    fields: dict
    attributes: tuple = ()  # of (attribute, type, bits)


@dataclass
class Stream:
    events: list = field(default_factory=list)  # of (ticks, Record)
    mappings: dict = field(default_factory=dict)  # by enums.Mapping: a list is a dense table, a dict a sparse one
    clock_offsets: list = field(default_factory=list)  # of (ticks, offset)


@dataclass
class Trace:
    definitions: list = field(default_factory=list)
    streams: dict = field(default_factory=dict)  # by location id
    markers: list = field(default_factory=list)
    machine: bytes = b""
    creator: bytes = b""
    description: bytes = b""
    properties: dict = field(default_factory=dict)

    def defined(self, kind):
        """The fields of each definition of this kind, by id."""
        return {record.fields["self"]: record.fields for record in self.definitions if record.kind == kind}


def double_bits(value):
    return struct.unpack("<Q", struct.pack("<d", value))[0]


def float_bits(value):
    return struct.unpack("<I", struct.pack("<f", value))[0]


def sample_bits(value):
    """The type and bits of a metric sample: a float is a double, and only a negative integer is signed."""
    if isinstance(value, float):
        return Type.DOUBLE, double_bits(value)
    return (Type.INT64 if value < 0 else Type.UINT64), value % 2**64


def sample_value(value_type, bits):
    if value_type == Type.DOUBLE:
        return struct.unpack("<d", struct.pack("<Q", bits))[0]
    return bits - 2**64 if value_type == Type.INT64 and bits >= 2**63 else bits
