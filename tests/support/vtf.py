"""Reads the classic Vampir format, ASCII or binary, from its description alone. Both give the same records.

A record is a tuple: its kind, its time if it has one, then its fields. CPUs count from 0, a state is (activity's name,
number) or None, and a source is (file's name, line) or None.
"""

import re
import struct
from collections import defaultdict
from pathlib import Path

FORMS = {"ascii": (), "binary": ("--binary",)}
MAGIC = bytes.fromhex("55aaa55a42505649")
NO_COMMUNICATOR = -32767
EVENTS = ("call", "return", "send", "receive", "collective", "io_begin", "io_end")

_N, _TEXT = r"(-?\d+)", r'"([^"]*)"'
_SOURCE = rf"(?: SRC {_N}:{_N})?"
_STATE = rf"{_TEXT}(?: {_N})?"
# Each kind's line, and the types of its groups: a number, a CPU from 1, a real or text.
_DEFINITIONS = {
    "version": (rf"VERSION {_N}", "n"),
    "creator": (rf"CREATOR {_TEXT}", "t"),
    "period": (r"CLKPERIOD (\S+)", "r"),
    "cpus": (rf"NCPUS {_N}", "n"),
    "cpu": (rf"CPUSYM {_N} {_TEXT}", "ct"),
    "source_file": (rf"FILETOKEN {_N} {_TEXT}", "nt"),
    "symbol": (rf"SYMBOL {_TEXT} {_N} {_TEXT}{_SOURCE}", "tntnn"),
    "communicator": (rf"COMDEF {_N} {_N}((?: \d+:\d+:\d+)*)", "nnt"),
    "operation": (rf"GLOBALOPTOKEN {_N} {_TEXT}", "nt"),
    "io_file": (rf"IOFILE {_N} -32767 {_TEXT}", "nt"),
}
_TIMED = {
    "exchange": (rf"EXCHANGE ON CPUID {_N}(?: FROM {_STATE})? (DOWNTO|UPTO) {_STATE} CLUSTER 0{_SOURCE}", "ctnttnnn"),
    "send": (rf"SENDMSG (?: {_N})? {_N} FROM {_N} TO {_N} LEN {_N}{_SOURCE}", "nnccnnn"),
    "receive": (rf"RECVMSG (?: {_N})? {_N} BY {_N} FROM {_N} LEN {_N}{_SOURCE}", "nnccnnn"),
    "collective": (rf"GLOBALOP {_N} ON {_N}(?: {_N})? {_N} {_N} {_N} ([ \d]{{9}}\d+)", "ncncnnn"),
    "io_begin": (rf"FILEIOBEGIN (READ|WRITE) ON CPUID {_N} {_N} {_N}", "tcnn"),
    "io_end": (rf"FILEIOEND (READ|WRITE) ON CPUID {_N} {_N} {_N}", "tcnn"),
    "comment": (r"C (.*)", "t"),
}
_TYPES = {"n": int, "c": lambda text: int(text) - 1, "r": float, "t": str}

# Each binary type's kind and fields, where s is a string. Numbers after those are a source or triplets.
_BINARY = {
    0: ("comment", "ds"),
    1: ("creator", "s"),
    2: ("version", "i"),
    10: ("activity", "is"),
    20: ("symbol", "iis"),
    40: ("cpus", "ii"),
    60: ("period", "d"),
    70: ("exchange", "diiiiiiB"),
    80: ("send", "diiiii"),
    90: ("receive", "diiiii"),
    100: ("cpu", "is"),
    120: ("source_file", "is"),
    200: ("operation", "is"),
    220: ("collective", "diiiiiidH"),
    230: ("io_file", "iisi"),
    240: ("io_begin", "dHiii"),
    245: ("io_end", "dHiii"),
    250: ("communicator", "iii"),
}


def _parse_line(line):
    time, rest = re.fullmatch(r"( {10}|[ \d]{9}\d+) (.*)", line, re.DOTALL).groups()
    for kind, (pattern, types) in (_TIMED if time.strip() else _DEFINITIONS).items():
        if match := re.fullmatch(pattern, rest):
            fields = [None if text is None else _TYPES[t](text) for t, text in zip(types, match.groups(), strict=True)]
            return (kind, int(time), *fields) if time.strip() else (kind, *fields)
    raise AssertionError(f"no record: {line}")


def _ascii(data):
    assert data.endswith(b"\n")
    for line in data[:-1].decode(errors="replace").split("\n"):
        match _parse_line(line):
            case "exchange", time, cpu, old, old_number, way, new, new_number, *source:
                states = old and (old, old_number), None if new == "NOACT" else (new, new_number)
                yield {"DOWNTO": "call", "UPTO": "return"}[way], time, cpu, *states, source
            case "send" | "receive" as kind, time, communicator, tag, cpu, peer, length, *source:
                yield kind, time, cpu, peer, communicator, tag, length, source
            case "collective", time, operation, cpu, *rest:
                yield "collective", time, cpu, operation, *rest
            case "io_begin" | "io_end" as kind, time, way, cpu, file, size:
                yield kind, time, cpu, way.lower(), file, size
            case "symbol", activity, number, name, *source:
                yield "symbol", (activity, number), name, source
            case "communicator", id, size, triplets:
                yield "communicator", id, size, [int(number) for number in re.findall(r"\d+", triplets)]
            case record:
                yield record


def _unpack(data):
    at = len(MAGIC)
    while at < len(data):
        size, type = struct.unpack_from("<iH", data, at)
        kind, layout = _BINARY[type]
        at, end, fields = at + 6, at + 6 + size, []
        for field in layout:
            (value,) = struct.unpack_from("<H" if field == "s" else f"<{field}", data, at)
            at += 2 + value if field == "s" else struct.calcsize(field)
            fields.append(data[at - value : at].decode(errors="replace") if field == "s" else value)
        assert at <= end <= len(data)
        yield kind, *fields, [number for (number,) in struct.iter_unpack("<i", data[at:end])]
        at = end


def _binary(data):
    activities = {}

    def state(activity, number):
        return None if (activity, number) == (0, -1) else (activities[activity], None if number == -1 else number)

    def optional(communicator):
        return None if communicator == NO_COMMUNICATOR else communicator

    for record in _unpack(data):
        match record:
            case "activity", token, name, []:
                assert token == len(activities) + 1
                activities[token] = name
            case "exchange", time, cpu, old, old_number, new, new_number, -9999999, way, source:
                yield {1: "call", 2: "return"}[way], time, cpu, state(old, old_number), state(new, new_number), source
            case "send" | "receive" as kind, time, cpu, peer, communicator, tag, length, source:
                yield kind, time, cpu, peer, optional(communicator), tag, length, source
            case "collective", time, operation, cpu, communicator, *rest, 0, []:
                yield "collective", time, cpu, operation, optional(communicator), *rest
            case "io_begin" | "io_end" as kind, time, way, cpu, file, size, []:
                yield kind, time, cpu, {1: "read", 2: "write"}[way], file, size
            case "symbol", activity, number, name, source:
                yield "symbol", (activities[activity], number), name, source
            case "communicator", id, size, count, triplets if len(triplets) == 3 * count:
                yield "communicator", id, size, triplets
            case "cpus", 1, count, []:
                yield "cpus", count
            case "io_file", token, -32767, name, _, []:
                yield "io_file", token, name
            case "comment" | "creator" | "version" | "period" | "cpu" | "source_file" | "operation", *fields, []:
                yield record[0], *fields
            case _:
                raise AssertionError(f"malformed: {record}")


class File:
    """The records, checked for order and for references to what is not defined."""

    def __init__(self, path):
        self.data = Path(path).read_bytes()
        self.records, files = [], {}
        for record in (_binary if self.data.startswith(MAGIC) else _ascii)(self.data):
            if record[0] == "source_file":
                files[record[1]] = record[2]
            if record[0] in ("symbol", "call", "return", "send", "receive"):
                file, line = record[-1] or (None, None)
                record = (*record[:-1], None if file is None else (files[file], line))
            self.records.append(record)
        timed = [record for record in self.records if record[0] in (*EVENTS, "comment")]
        assert timed == self.records[len(self.records) - len(timed) :] == sorted(timed, key=lambda record: record[1])
        self.events = [record for record in timed if record[0] in EVENTS]
        ((self.period,),), ((cpus,),) = self.of("period"), self.of("cpus")
        assert all(0 <= event[2] < cpus for event in self.events)
        assert {event[2] for event in self.of("collective")} <= dict(self.of("operation")).keys()
        assert {event[3] for event in self.of("io_begin")} <= dict(self.of("io_file")).keys()

    def of(self, kind):
        return [record[1:] for record in self.records if record[0] == kind]

    def calls(self):
        """(CPU, name, start, end) in ticks, sorted; a call that is never left has no end."""
        names, stacks, found = {state: name for state, name, _ in self.of("symbol")}, defaultdict(list), []
        for kind, time, cpu, *fields in self.events:
            if kind in ("call", "return"):
                stack, (old, new, _) = stacks[cpu], fields
                assert old == (stack[-1][0] if stack else None)
                if kind == "call":
                    stack.append((new, time))
                else:
                    found.append((cpu, names[old], stack.pop()[1], time))
                assert new == (stack[-1][0] if stack else None)
        found += [(cpu, names[state], start, None) for cpu, stack in stacks.items() for state, start in stack]
        return sorted(found, key=lambda call: (*call[:3], call[3] is None, call[3]))
