"""Describes a trace in a few lines, making up the ids and strings."""

from collections import Counter

from . import libotf2_writer
from .enums import GroupType, Paradigm, Type
from .model import Record, Stream, Trace, sample_bits
from .records import BITS, DEFINITIONS, EVENTS, MARKERS, UNDEFINED

_SHARED_IDS = {
    "metric_instance": "metric_class",
    "inter_comm": "comm",
    "io_directory": "io_regular_file",
}
_OPTIONAL_REFERENCES = {
    "name",
    "description",
    "canonical_name",
    "source_file",
    "unit",
    "parent",
    "system_tree_parent",
    "creating_location_group",
    "source_code_location",
    "common_communicator",
    "file",
    "comm",
}


def _bytes(text):
    return text.encode() if isinstance(text, str) else text


class Builder(Trace):
    """A field that is left out is 0, or undefined if it is an optional reference. Text stands for its string's id."""

    def __init__(self, resolution=10**9, offset=0, **anchor):
        super().__init__(**anchor)
        self._counts = Counter()
        self._named = {}
        if resolution is not None:
            self.define("clock_properties", timer_resolution=resolution, global_offset=offset)

    def record(self, layout, given, attributes=()):
        unknown = given.keys() - {field.name for field in layout.fields}
        assert not unknown, f"{layout.kind} has no {unknown}"
        fields = {}
        for field in layout.fields:
            if field.items:
                fields[field.name] = list(given.get(field.name, ()))
            elif field.wire == "str":
                fields[field.name] = _bytes(given.get(field.name, b""))
            else:
                value = given.get(field.name, UNDEFINED if field.name in _OPTIONAL_REFERENCES else 0)
                value = self.string(value) if isinstance(value, str | bytes) else value
                fields[field.name] = value % 2 ** BITS.get(field.wire, 64)
        return Record(layout.kind, fields, tuple(attributes))

    def define(self, kind, id=None, **fields):
        """Adds a definition and returns its id, if it has one."""
        layout = DEFINITIONS[kind]
        if layout.fields[0].name == "self":
            family = _SHARED_IDS.get(kind, kind)
            fields["self"] = id = self._counts[family] if id is None else id
            self._counts[family] = id + 1
        self.definitions.append(self.record(layout, fields))
        return id

    def mark(self, kind, /, **fields):
        self.markers.append(self.record(MARKERS[kind], fields))

    def _once(self, kind, key, **fields):
        if (kind, key) not in self._named:
            self._named[kind, key] = self.define(kind, **fields)
        return self._named[kind, key]

    def string(self, text):
        return self._once("string", _bytes(text), string=text)

    def region(self, name, **fields):
        """The id of the region of this name, which is defined on first use. An id stands for itself."""
        return name if isinstance(name, int) else self._once("region", name, name=name, **fields)

    def process(self, name, **fields):
        """The same for a location group."""
        fields = {"location_group_type": 1} | fields
        return name if isinstance(name, int) else self._once("location_group", name, name=name, **fields)

    def location(self, name="thread", process="process", id=None, location_type=1):
        id = self.define("location", id, name=name, location_type=location_type, location_group=self.process(process))
        self.streams[id] = Timeline(self, self.definitions[-1].fields)
        return self.streams[id]

    def metric(self, *names, **fields):
        """A metric class with members of these names."""
        fields = {"value_type": Type.UINT64} | fields
        members = [self.define("metric_member", name=name, **fields) for name in names]
        return self.define("metric_class", metrics=members)

    def attribute(self, name, value_type, bits):
        """An item for an event's attribute list."""
        return self._once("attribute", name, name=name, type=value_type), value_type, bits

    def ranks(self, ids):
        """One MPI process for each location id, in the order of their ranks."""
        timelines = [self.location("main", f"rank {rank}", id) for rank, id in enumerate(ids)]
        self.mpi_group(ids, GroupType.COMM_LOCATIONS)
        return timelines

    def mpi_group(self, members, group_type=GroupType.COMM_GROUP, **fields):
        return self.define("group", name="", members=members, group_type=group_type, paradigm=Paradigm.MPI, **fields)

    def communicator(self, name, ranks, **group_fields):
        return self.define("comm", name=name, group=self.mpi_group(ranks, **group_fields))

    def write(self, folder, **options):
        """Writes the archive with libotf2 and returns its anchor."""
        return libotf2_writer.write(self, folder, **options)


class Timeline(Stream):
    """One location's events. Methods return the timeline, so that they chain."""

    def __init__(self, builder, definition):
        super().__init__()
        self.builder = builder
        self.definition = definition
        self.id = definition["self"]

    def extend(self, events):
        self.events.extend(events)
        self.definition["number_of_events"] = len(self.events)
        return self

    def add(self, time, kind, attributes=(), **fields):
        return self.extend([(time, self.builder.record(EVENTS[kind], fields, attributes))])

    def enter(self, time, region, attributes=()):
        return self.add(time, "enter", attributes, region=self.builder.region(region))

    def leave(self, time, region, attributes=()):
        return self.add(time, "leave", attributes, region=self.builder.region(region))

    def call(self, start, end, region):
        return self.enter(start, region).leave(end, region)

    def play(self, script, start=0, step=10):
        """Enters `+name` and leaves `-name` for each word, `step` ticks apart."""
        for index, word in enumerate(script.split()):
            {"+": self.enter, "-": self.leave}[word[0]](start + index * step, word[1:])
        return self

    def sample(self, time, metric, *values):
        return self.add(time, "metric", metric=metric, values=[sample_bits(value) for value in values])
