"""Reads Perfetto's protobuf with Perfetto's schema, and Chrome's JSON, by the rules of Perfetto's importers.

Whatever those would drop or count as an error fails an assertion.
"""

import json
from collections import defaultdict
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path

from google.protobuf.unknown_fields import UnknownFieldSet
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace, TrackEvent

FORMS = ["pftrace", "json"]


@dataclass(slots=True)
class Slice:
    tid: int | None
    depth: int
    name: str
    start: int
    end: int | None
    args: dict
    category: str | None = None
    source: tuple | None = None


@dataclass
class Timeline:
    processes: dict = field(default_factory=dict)  # pid: name
    threads: dict = field(default_factory=dict)  # tid: (pid, name)
    streams: set = field(default_factory=set)  # the tids that are GPU tracks
    slices: list = field(default_factory=list)
    instants: list = field(default_factory=list)
    counters: dict = field(default_factory=lambda: defaultdict(list))  # (tid, name, unit): [(time, value)]
    flows: list = field(default_factory=list)  # of ((tid, time), (tid, time))

    def calls(self):
        return sorted((call.tid, call.name, call.start, call.end) for call in self.slices)

    def nesting(self):
        return [(call.depth, call.name) for call in self.slices]


def read(path):
    return _read_json(path) if str(path).endswith(".json") else _read_protobuf(path)


def assert_only_known_fields(message):
    assert not len(UnknownFieldSet(message)), message
    for description, value in message.ListFields():
        if description.message_type:
            for inner in value if description.is_repeated else [value]:
                assert_only_known_fields(inner)


class _Importer:
    def __init__(self):
        self.found, self.tracks, self.pids, self.counters = Timeline(), {}, {}, {}
        self.interned = self.default = None
        self.stacks, self.latest, self.ends = defaultdict(list), {}, defaultdict(list)

    def describe(self, track):
        found = self.found
        if track.HasField("process"):
            assert track.process.pid > 0 and track.process.pid not in found.processes
            found.processes[track.process.pid] = track.process.process_name
            self.pids[track.uuid] = track.process.pid
        elif track.HasField("counter"):
            assert track.uuid not in self.counters.keys() | self.tracks.keys() | self.pids.keys()
            self.counters[track.uuid] = (self.tracks[track.parent_uuid], track.name, track.counter.unit_name)
        elif track.HasField("thread"):
            assert track.thread.pid in found.processes and track.thread.tid not in found.threads
            found.threads[track.thread.tid] = (track.thread.pid, track.thread.thread_name)
            self.tracks[track.uuid] = track.thread.tid
        elif track.HasField("parent_uuid"):
            assert track.sibling_merge_behavior == track.SIBLING_MERGE_BEHAVIOR_NONE
            self.tracks[track.uuid] = tid = track.sibling_order_rank
            found.threads[tid] = (self.pids[track.parent_uuid], track.name)
            found.streams.add(tid)
        else:
            self.tracks[track.uuid] = None

    def intern(self, data):
        for table, entries in data.ListFields():
            for entry in entries:
                assert entry.iid and entry.iid not in self.interned[table.name]
                self.interned[table.name][entry.iid] = entry

    def arguments(self, event, args):
        for argument in event.debug_annotations:
            name = self.interned["debug_annotation_names"][argument.name_iid].name
            assert name not in args
            kind = argument.WhichOneof("value")
            args[name] = value = getattr(argument, kind)
            if kind == "string_value_iid":
                args[name] = self.interned["debug_annotation_string_values"][value].str.decode()
        return args

    def take(self, time, event):
        uuid = event.track_uuid or self.default
        assert self.latest.get(uuid, 0) <= time < 2**63 or event.type == TrackEvent.TYPE_INSTANT and time < 2**63
        if event.type == TrackEvent.TYPE_COUNTER:
            value = getattr(event, event.WhichOneof("counter_value_field"))
            self.found.counters[self.counters[uuid]].append((time, value))
            return
        tid, stack = self.tracks[uuid], self.stacks[uuid]
        if event.type == TrackEvent.TYPE_SLICE_END:
            self.latest[uuid] = stack[-1].end = time
            self.arguments(event, stack.pop().args)
            return
        name = self.interned["event_names"][event.name_iid].name
        new = Slice(tid, len(stack) + 1, name, time, time, self.arguments(event, {}))
        if event.type == TrackEvent.TYPE_INSTANT:
            self.found.instants.append(new)
            assert not event.terminating_flow_ids
            for flow in event.flow_ids:
                self.ends[flow].append((time, name.endswith("recv"), tid))
            return
        assert event.type == TrackEvent.TYPE_SLICE_BEGIN
        self.latest[uuid] = time
        for iid in event.category_iids:
            new.category = self.interned["event_categories"][iid].name
        if event.source_location_iid:
            source = self.interned["source_locations"][event.source_location_iid]
            new.source = (source.file_name, source.line_number)
        stack.append(new)
        self.found.slices.append(new)


def _read_protobuf(path):
    importer = _Importer()
    for packet in Trace.FromString(Path(path).read_bytes()).packet:
        assert packet.trusted_packet_sequence_id == 1
        if packet.sequence_flags & packet.SEQ_INCREMENTAL_STATE_CLEARED:
            importer.interned, importer.default = defaultdict(dict), None
        if packet.HasField("track_event"):
            assert packet.HasField("timestamp") and packet.sequence_flags == packet.SEQ_NEEDS_INCREMENTAL_STATE
            importer.take(packet.timestamp, packet.track_event)
        elif packet.HasField("interned_data"):
            importer.intern(packet.interned_data)
        elif packet.HasField("track_descriptor"):
            assert packet.track_descriptor.HasField("uuid")
            importer.describe(packet.track_descriptor)
        else:
            importer.default = packet.trace_packet_defaults.track_event_defaults.track_uuid
    assert not any(importer.stacks.values())
    for ends in importer.ends.values():
        assert len(ends) <= 2
        if len(ends) == 2:
            importer.found.flows.append(tuple((tid, time) for time, _, tid in sorted(ends)))
    importer.found.flows.sort()
    return importer.found


def _unique(pairs):
    assert len(found := dict(pairs)) == len(pairs)
    return found


def _plain(value):
    return float(value) if isinstance(value, Decimal) else value


def _refuse(word):
    raise AssertionError(f"{word} is not JSON")


def _read_json(path):
    whole = json.loads(Path(path).read_bytes(), parse_float=Decimal, parse_constant=_refuse, object_pairs_hook=_unique)
    assert whole["displayTimeUnit"] == "ns"
    found, timed, owners = Timeline(), [], {}
    for event in whole["traceEvents"]:
        if event["ph"] != "M":
            assert event.get("s") == "g" or found.threads[event["tid"]][0] == event["pid"]
            timed.append((int(event["ts"] * 1000), -int(event.get("dur", 0) * 1000), len(timed), event))
        elif event["name"] == "process_name":
            found.processes[event["pid"]] = event["args"]["name"]
        elif event["name"] == "thread_name":
            found.threads[event["tid"]] = (event["pid"], event["args"]["name"])
    stacks, begun, instants = defaultdict(list), {}, set()
    for time, shortness, _, event in sorted(timed):
        assert time >= 0
        tid, phase, name = event["tid"] or None, event["ph"], event["name"]
        args = {key: _plain(value) for key, value in event.get("args", {}).items()}
        if phase == "C":
            assert owners.setdefault((event["pid"], name), tid) == tid
            ((unit, value),) = args.items()
            name = name.removesuffix(f" [{name.rpartition(' [')[2]}")
            found.counters[tid, name, "" if unit == "value" else unit].append((time, value))
        elif phase == "s":
            assert (tid, time) in instants and begun.setdefault(event["id"], (tid, time)) == (tid, time)
        elif phase == "f":
            assert (tid, time) in instants and event["bp"] == "e"
            found.flows.append((begun.pop(event["id"]), (tid, time)))
        else:
            stack = stacks[tid]
            while stack and stack[-1].end <= time:
                stack.pop()
            new = Slice(tid, len(stack) + 1, name, time, time - shortness, args, event.get("cat"))
            assert not stack or new.end <= stack[-1].end
            {"X": found.slices, "i": found.instants}[phase].append(new)
            if phase == "X":
                stack.append(new)
            else:
                instants.add((tid, time))
    assert not begun
    found.slices.sort(key=lambda call: call.tid)
    found.flows.sort()
    return found
