"""Writes Pallas traces, from the layout alone. A thread is given as its grammar: a list is a sequence."""

import ctypes
import ctypes.util
import itertools
import struct
from dataclasses import dataclass, field

import pyarrow as pa

from . import needs

NONE = 2**32 - 1
COMPRESSIONS = ["None", "ZSTD", "Histogram", "SZ", "ZFP", "ZSTD_Histogram"]
ENCODINGS = ["None", "Masking", "LeadingZeroes"]
EVENT, SEQUENCE, LOOP = 1, 2, 3
BLOCK = 1000


def pack(layout, *values):
    return struct.pack(f"<{layout}", *values)


def counted(items):
    items = list(items)
    return pack("Q", len(items)) + b"".join(items)


@dataclass(frozen=True)
class Event:
    kind: int
    payload: bytes = b""


@dataclass
class Loop:
    iterations: int
    body: list


@dataclass
class Token:
    """Stored as it is, and so may be wrong. The root is sequence 0."""

    type: int
    id: int


def enter(region):
    return Event(2, pack("I", region))


def leave(region):
    return Event(3, pack("I", region))


def call(region, *inside):
    return [enter(region), *inside, leave(region)]


def send(peer, comm=0, tag=0, length=0):
    return Event(4, pack("IIIQ", peer, comm, tag, length))


def expand(item):
    if isinstance(item, Loop):
        return expand(item.body) * item.iterations
    if isinstance(item, list):
        return [event for inner in item for event in expand(inner)]
    return [item] if isinstance(item, Event) else []


@dataclass
class Tables:
    """Each but `locations` and `metadata` maps an id to its other fields, in stored order."""

    strings: dict = field(default_factory=dict)
    regions: dict = field(default_factory=dict)
    attributes: dict = field(default_factory=dict)  # name, description, type
    groups: dict = field(default_factory=dict)  # name, type, paradigm, members
    comms: dict = field(default_factory=dict)  # name, group, parent
    processes: dict = field(default_factory=dict)  # name, parent
    locations: list = field(default_factory=list)  # id, name, process
    metadata: dict = field(default_factory=dict)

    def encode(self):
        def text(size, value):
            return pack(size, len(value.encode()) + 1) + value.encode() + b"\0"

        lists = [
            (pack("I", id) + text("i", value) for id, value in self.strings.items()),
            (pack("II", *region) for region in self.regions.items()),
            (pack("IIIB", id, *rest) + b"pad" for id, rest in self.attributes.items()),
            (pack(f"5I{len(ids)}I", id, *head, len(ids), *ids) for id, (*head, ids) in self.groups.items()),
            (pack("4I", id, *rest) for id, rest in self.comms.items()),
            (pack("3I", id, *rest) for id, rest in self.processes.items()),
            (pack("3I", *location) for location in self.locations),
            (text("Q", key) + text("Q", value) for key, value in self.metadata.items()),
        ]
        return b"".join(map(counted, lists))


@dataclass
class Thread:
    id: int
    archive: int
    root: list
    times: list
    attributes: dict  # by the event's position: a list of (attribute, the value's bytes)


def _zfp(values):
    library = ctypes.CDLL(ctypes.util.find_library("zfp") or needs.missing("libzfp"))

    def use(name, *arguments):
        function = getattr(library, name)
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    numbers, out = (ctypes.c_uint64 * len(values))(*values), ctypes.create_string_buffer(16 * BLOCK)
    bits = use("stream_open", out, ctypes.c_size_t(len(out)))
    stream, array = use("zfp_stream_open", bits), use("zfp_field_1d", numbers, 2, ctypes.c_size_t(len(values)))
    use("zfp_stream_set_accuracy", stream, ctypes.c_double(0.1))
    size = use("zfp_compress", stream, array).value
    for name, handle in ("zfp_field_free", array), ("zfp_stream_close", stream), ("stream_close", bits):
        use(name, handle)
    return out.raw[:size]


def _histogram(values):
    least, most = min(values), max(values)
    if most - least <= 255:
        return bytes(value - least for value in values) + b"\xa5" * 16
    return pack("QQ", least, most) + bytes(min(int((value - least) / ((most - least) / 255)), 255) for value in values)


class Trace:
    def __init__(self, abi=20, compression="None", encoding="None"):
        self.abi, self.compression, self.encoding = abi, compression, encoding
        self.main, self.archives, self.threads = Tables(), {}, []

    def string(self, text):
        """The id of a string of the main file. They start at 1000, clear of those that tests choose."""
        ids = {value: id for id, value in self.main.strings.items()}
        id = ids.get(text, 1000 + len(self.main.strings))
        self.main.strings[id] = text
        return id

    def regions(self, *names):
        """Defines them with the ids from 0."""
        self.main.regions = {id: self.string(name) for id, name in enumerate(names)}
        return self

    def archive(self, id):
        if id not in self.archives:
            self.main.processes[id] = (self.string(f"p{id}"), NONE)
        return self.archives.setdefault(id, Tables())

    def thread(self, root, id=0, archive=0, times=None, attributes=None, own=False, name=None):
        """Adds a thread, defined in its archive if `own`. Times are 10, 20 and so on, unless they are given."""
        tables = self.archive(archive)
        (tables if own else self.main).locations.append((id, self.string(name or f"t{id}"), archive))
        times = list(itertools.islice(times or itertools.count(10, 10), len(expand(root))))
        self.threads.append(Thread(id, archive, root, times, attributes or {}))
        return self

    def _block(self, values):
        if self.compression == "ZFP":
            return _zfp(values)
        if "Histogram" in self.compression:
            data = _histogram(values)
        else:
            width = (max(values).bit_length() + 7) // 8 if self.encoding == "Masking" else 8
            data = b"".join(value.to_bytes(width or 8, "little") for value in values)
        return pa.compress(data, "zstd", asbytes=True) if "ZSTD" in self.compression else data

    def _times(self, values, data):
        entries = []
        for start in range(0, len(values), BLOCK):
            block = values[start : start + BLOCK]
            entries.append(pack("4Q", len(block), block[0], block[-1], len(data)))
            stored = self._block(block)
            data += pack("Q", len(stored)) + stored
        return pack("Q", len(values)) + (counted(entries) if values else pack("Q", 1))

    def _table(self, entries, dead):
        """With maps, the entries are stored backwards behind a dead slot, and a last id has no entry."""
        if self.abi < 20:
            return len(entries), b"".join(entries)
        positions = [*range(len(entries), 0, -1), NONE]
        return len(entries) + 1, b"".join([dead, *reversed(entries), counted(pack("I", at) for at in positions)])

    def _thread_files(self, thread):
        times, lists, sequences, loops, data = {}, {}, [], [], bytearray()
        for position, (event, time) in enumerate(zip(expand(thread.root), thread.times, strict=True)):
            if values := thread.attributes.get(position):
                body = b"".join(pack("HI", 6 + len(value), id) + value for id, value in values)
                head = pack("iHB", len(times.get(event, ())), 7 + len(body), len(values))
                lists[event] = lists.get(event, b"") + head + body
            times.setdefault(event, []).append(time)
        event_ids = {event: id for id, event in enumerate(times)}

        def token(item):
            if isinstance(item, Token):
                return item.id << 2 | item.type
            if isinstance(item, Event):
                return event_ids.setdefault(item, len(event_ids)) << 2 | EVENT
            if isinstance(item, Loop):
                loops.append(pack("IIQ", token(item.body), item.iterations, 1))
                return (len(loops) - 1) << 2 | LOOP
            id = len(sequences)
            sequences.append(None)
            # No reader needs a sequence's durations and starts, so their one block is made up.
            statistics = 2 * pack("10Q", 1, 1, *[7] * 8) + pack("6Q", 1, 1, *[7] * 4) if item else b""
            sequences[id] = pack("I", 1) + counted(pack("I", token(inner)) for inner in item) + statistics
            return id << 2 | SEQUENCE

        def stored(event):
            head, attributes = pack("IB", event.kind, len(event.payload) + 5), lists.get(event, b"")
            directory = self._times(times.get(event, []), data)
            return head + event.payload + pack("Q", len(attributes)) + attributes + directory

        token(thread.root)
        counts, tables = zip(
            self._table([stored(event) for event in event_ids], stored(Event(60))),
            self._table(sequences, pack("IQ", 0, 0)),
            self._table(loops, pack("IIQ", 0, 0, 0)),
            strict=True,
        )
        head = pack("II3Q", thread.id, thread.archive, *counts) + (pack("I", 0) if self.abi >= 20 else b"")
        grammar = head + pack("Q", min(thread.times, default=0)) + b"".join(tables)
        return {"thread.pallas": grammar, "event_durations.dat": data, "sequence_durations.dat": b""}

    def write(self, folder):
        """Returns the main file."""
        settings = COMPRESSIONS.index(self.compression), ENCODINGS.index(self.encoding), 5, 2, 100, 1
        files = {"trace.pallas": pack("BIIQIQI", self.abi, *settings) + self.main.encode()}
        for id, tables in self.archives.items():
            threads = sum(thread.archive == id for thread in self.threads)
            files[f"archive_{id}/archive.pallas"] = pack("II", id, threads) + tables.encode()
        for thread in self.threads:
            for name, content in self._thread_files(thread).items():
                files[f"archive_{thread.archive}/thread_{thread.id}/{name}"] = content
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder / "trace.pallas"
