"""Makes a long OTF2 archive with the shape of a real one, by playing its events again and again.

    python3 -m bench.stretch ANCHOR NEW_FOLDER TIMES

Record kinds, attributes, mapping tables and clock offsets stay as their tracer wrote them, so a reader has the same
work for each event as on the original. Each repeat begins where the last ended on the corrected clock, so messages
keep their order. Use it for speed and memory only: repeats compress far better than a real run, and the definitions
still declare the original's length and counts. It needs otf2-print, and a little-endian archive.
"""

import argparse
import re
import shutil
import struct
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from bench.measure import BenchError, run

# The type bytes of an event file.
END_OF_CHUNK, END_OF_BUFFER, END_OF_FILE, CHUNK, TIMESTAMP, ATTRIBUTES = 0, 1, 2, 3, 5, 6
# These records have no length, but one compressed number. Its first byte is its size, or 0xFF alone for "undefined".
WITHOUT_LENGTH = {12, 13, 16, 17, 20, 21, 24, 28, 29, 30}
LITTLE_ENDIAN = 0x42

ANCHOR_HEADER = struct.Struct("<xB10xQ")  # the byte order, and the size of a chunk of events
CHUNK_HEADER = struct.Struct("<BBQQ")  # CHUNK, the byte order, and the numbers of the first and last event
STAMP = struct.Struct("<BQ")
FILE_END = bytes([END_OF_FILE, END_OF_BUFFER])

# A repeat starts a little after the last one ended, so that rounding cannot make them overlap.
PERIOD_OVER_LENGTH = 1.001


class Moment(NamedTuple):
    """The records that follow one timestamp. An attribute list is a record, but not an event."""

    time: int
    records: bytes
    events: int


def record_end(data: bytes, at: int) -> int:
    kind, size = data[at], data[at + 1]
    if size != 0xFF:
        return at + 2 + size
    return at + 2 if kind in WITHOUT_LENGTH else at + 10 + int.from_bytes(data[at + 2 : at + 10], "little")


def read_moments(data: bytes, chunk_size: int) -> Iterator[Moment]:
    for chunk in range(0, len(data), chunk_size):
        at = chunk + CHUNK_HEADER.size
        while data[at] == TIMESTAMP:
            time, events = STAMP.unpack_from(data, at)[1], 0
            begin = at = at + STAMP.size
            while data[at] not in (END_OF_CHUNK, END_OF_FILE, TIMESTAMP):
                events += data[at] != ATTRIBUTES
                at = record_end(data, at)
            yield Moment(time, data[begin:at], events)


def write_repeats(path: Path, moments: list[Moment], period: float, times: int, chunk_size: int) -> None:
    room = chunk_size - CHUNK_HEADER.size - STAMP.size - len(FILE_END)
    body, first, last = bytearray(), 1, 0
    with path.open("wb") as out:
        for repeat in range(times):
            shift = round(repeat * period)
            for time, records, events in moments:
                if len(body) + len(records) > room:
                    out.write((CHUNK_HEADER.pack(CHUNK, LITTLE_ENDIAN, first, last) + body).ljust(chunk_size, b"\0"))
                    body, first = bytearray(), last + 1
                body += STAMP.pack(TIMESTAMP, time + shift) + records
                last += events
        out.write(CHUNK_HEADER.pack(CHUNK, LITTLE_ENDIAN, first, last) + body + FILE_END)


def clock_rates(anchor: Path) -> dict[str, float]:
    """Corrected ticks for each tick of a location's own clock, past its last offset."""
    offsets: dict[str, list[tuple[int, int]]] = {}
    listing = run(["otf2-print", "-C", anchor])
    for location, time, offset in re.findall(r"^CLOCK_OFFSET +(\d+) +Time: (\d+), Offset: ([-+]?\d+)", listing, re.M):
        offsets.setdefault(location, []).append((int(time), int(offset)))
    return {name: 1 + (at[-1][1] - at[-2][1]) / (at[-1][0] - at[-2][0]) for name, at in offsets.items() if len(at) > 1}


def stretch(anchor: Path, folder: Path, times: int) -> None:
    """Fills an empty folder."""
    order, chunk_size = ANCHOR_HEADER.unpack_from(anchor.read_bytes())
    if order != LITTLE_ENDIAN:
        raise BenchError(f"{anchor}: a big-endian archive cannot be stretched")
    shutil.copytree(anchor.parent, folder, ignore=shutil.ignore_patterns("*.cubex"), dirs_exist_ok=True)
    files = {path: list(read_moments(path.read_bytes(), chunk_size)) for path in (folder / anchor.stem).glob("*.evt")}
    declared = re.search(r"Length: (\d+)", run(["otf2-print", "-G", anchor]))
    spans = [moments[-1].time - moments[0].time for moments in files.values() if moments]
    period = max([int(declared[1]) if declared else 0, *spans]) * PERIOD_OVER_LENGTH
    rates = clock_rates(anchor)
    for path, moments in files.items():
        write_repeats(path, moments, period / rates.get(path.stem, 1), times, chunk_size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("anchor", type=Path)
    parser.add_argument("new_folder", type=Path)
    parser.add_argument("times", type=int)
    options = parser.parse_args()
    options.new_folder.mkdir(parents=True)
    stretch(options.anchor, options.new_folder, options.times)


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"stretch: {error}")
