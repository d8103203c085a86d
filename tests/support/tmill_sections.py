"""Takes a .tmill file apart into its sections and puts it together again, as docs/format.md says."""

import struct
import zlib
from typing import NamedTuple

import pyarrow as pa

MAGIC = b"\x89TMILL\r\n"
FILE_HEADER, SECTION_HEADER, TAIL = 16, 20, 28
MASK = 2**64 - 1


def unzigzag(number):
    return (number >> 1) ^ -(number & 1)


def signed(bits):
    return (bits + 2**63 & MASK) - 2**63


class Cursor:
    """Reads the types of the page's notation."""

    def __init__(self, data):
        self.data, self.at = data, 0

    @property
    def more(self):
        return self.at < len(self.data)

    def take(self, size):
        self.at += size
        assert self.at <= len(self.data)
        return self.data[self.at - size : self.at]

    def rest(self):
        return self.take(len(self.data) - self.at)

    def v(self):
        number = 0
        for shift in range(0, 64, 7):
            (byte,) = self.take(1)
            number |= (byte & 0x7F) << shift
            if byte < 0x80:
                return number
        raise AssertionError("a number of more than 10 bytes")

    def z(self):
        return unzigzag(self.v())

    def sized(self):
        return self.take(self.v())

    def packed(self):
        size, stored = self.v(), self.sized()
        return stored if len(stored) == size else pa.decompress(stored, size, "zstd", asbytes=True)

    def times(self, read):
        return [read() for _ in range(self.v())]


def v(*numbers):
    data = bytearray()
    for number in numbers:
        while number >= 0x80:
            data.append(number & 0x7F | 0x80)
            number >>= 7
        data.append(number)
    return bytes(data)


def z(number):
    number = signed(number)
    return v(number << 1 ^ number >> 63)


def sized(data):
    return v(len(data)) + data


def packed(data):
    return v(len(data)) + sized(data)


class Segment(NamedTuple):
    location: int
    events: int
    pairing: int
    least: int
    greatest: int


def take_segments(cursor):
    segments, location, least = [], 0, 0
    for _ in range(cursor.v()):
        location, events, pairing = location + cursor.z() & MASK, cursor.v(), cursor.v()
        least = least + cursor.z() & MASK
        segments.append(Segment(location, events, pairing, least, least + cursor.v()))
    return segments


def segment_list(segments):
    data, before = v(len(segments)), Segment(0, 0, 0, 0, 0)
    for segment in segments:
        data += z(segment.location - before.location) + v(segment.events, segment.pairing)
        data += z(segment.least - before.least) + v(segment.greatest - segment.least)
        before = segment
    return data


def _checksummed(data):
    return data + struct.pack("<I", zlib.crc32(data))


class Section(NamedTuple):
    tag: bytes
    payload: bytes
    offset: int = 0

    @property
    def plain(self):
        return Cursor(self.payload).packed()

    @property
    def segments(self):
        return take_segments(Cursor(self.payload)) if self.tag == b"BLCK" else []

    @property
    def end(self):
        return self.offset + SECTION_HEADER + len(self.payload)

    def encoded(self):
        return _checksummed(self.tag + struct.pack("<QI", len(self.payload), zlib.crc32(self.payload))) + self.payload


def header(version=1):
    return _checksummed(MAGIC + struct.pack("<I", version))


def index_of(sections, like=None):
    """`like` has the sections whose lists of segments are used, if those are others."""
    return b"".join(
        v(int.from_bytes(section.tag, "little"), len(section.payload))
        + (segment_list(model.segments) if section.tag == b"BLCK" else b"")
        for section, model in zip(sections, like or sections, strict=True)
    )


def split(data):
    """The sections before the index. Every checksum, the index and the tail must be right."""
    cursor, sections = Cursor(data), []
    assert cursor.take(FILE_HEADER) == header()
    while cursor.more:
        offset = cursor.at
        tag, size = struct.unpack_from("<4sQ", cursor.take(SECTION_HEADER))
        sections.append(Section(tag, cursor.take(size), offset))
        assert sections[-1].encoded() == data[offset : cursor.at]
    *sections, index, tail = sections
    assert (tail.tag, tail.payload) == (b"TAIL", struct.pack("<Q", index.offset))
    assert (index.tag, index.plain) == (b"INDX", index_of(sections))
    return sections


def join(sections, version=1, index=None):
    """A whole file. `index` stands in for the plain bytes of the true one."""
    data = header(version) + b"".join(section.encoded() for section in sections)
    index = Section(b"INDX", packed(index_of(sections) if index is None else index))
    return data + index.encoded() + Section(b"TAIL", struct.pack("<Q", len(data))).encoded()


def blocks(data):
    return [section for section in split(data) if section.tag == b"BLCK"]


def without_summaries(data):
    return join([section for section in split(data) if section.tag not in (b"cens", b"prof")])


def spoiled(data, sections, repairable=False):
    """The file with a changed byte in the payload of each of these sections."""
    if b"prty" in data and not repairable:
        data = join([each._replace(tag=b"none") if each.tag == b"prty" else each for each in split(data)])
    data = bytearray(data)
    for section in sections:
        data[section.end - 1] ^= 1
    return bytes(data)
