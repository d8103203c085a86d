"""The rows that the documentation promises for a model.Trace."""

from collections import Counter

from . import pairing
from .model import sample_value
from .records import UNDEFINED


class Clock:
    def __init__(self, trace):
        stated = [record.fields for record in trace.definitions if record.kind == "clock_properties"]
        self.resolution = stated[0]["timer_resolution"] if stated else 10**9
        self.offset = stated[0]["global_offset"] if stated else 0

    def nanoseconds(self, ticks):
        """Exact, with ties rounded away from zero."""
        magnitude = (abs(ticks - self.offset) * 2 * 10**9 + self.resolution) // (2 * self.resolution)
        return magnitude if ticks >= self.offset else -magnitude

    def seconds(self, ticks):
        """In doubles, as FastOTF2Converter does it."""
        return float(ticks - self.offset) / float(self.resolution)


class Names:
    def __init__(self, trace):
        self.strings = {id: fields["string"].decode(errors="replace") for id, fields in trace.defined("string").items()}
        self.regions = trace.defined("region")
        self.locations = trace.defined("location")
        self.groups = trace.defined("location_group")
        self.members = trace.defined("metric_member")
        self.classes = trace.defined("metric_class")
        self.instances = trace.defined("metric_instance")

    def _name(self, definitions, id, placeholder):
        if id not in definitions:
            return f"{placeholder} {id}"
        return self.strings.get(definitions[id]["name"]) or placeholder

    def region(self, id):
        return self._name(self.regions, id, "UnknownRegion")

    def thread(self, location):
        return self._name(self.locations, location, "UnknownLocation")

    def group(self, location):
        id = self.locations[location]["location_group"]
        creator = self.groups[id]["creating_location_group"] if id in self.groups else UNDEFINED
        return self._name(self.groups, id if creator == UNDEFINED else creator, "UnknownGroup")

    def member(self, metric, index):
        metric_class = self.instances[metric]["metric_class"] if metric in self.instances else metric
        if metric_class not in self.classes:
            return f"UnknownMetricClass {metric}"
        return self._name(self.members, self.classes[metric_class]["metrics"][index], "UnknownMetricMember")


def calls_by_location(trace, exclude=lambda name: False):
    """Each location's id, and its pairing.Call objects with their names."""
    names = Names(trace)
    contexts = {id: fields["region"] for id, fields in trace.defined("calling_context").items()}
    excluded = {id for id in names.regions if exclude(names.region(id))}
    for location, stream in sorted(trace.streams.items()):
        found = pairing.pair(stream.events, contexts, excluded)
        regions = {id: names.region(id) for id in {call.region for call in found}}
        yield location, [(call, regions[call.region]) for call in found]


def calls(trace, exclude=lambda name: False):
    names, nanoseconds, rows = Names(trace), Clock(trace).nanoseconds, []
    for location, found in calls_by_location(trace, exclude):
        group, thread, in_children = names.group(location), names.thread(location), Counter()
        for call, name in found:
            start, end, duration, exclusive = nanoseconds(call.start), None, None, None
            if call.end is not None:
                end = nanoseconds(call.end)
                duration = end - start
                exclusive = duration - in_children.pop(call, 0)
                in_children[call.parent] += duration
            rows.append((location, group, thread, call.depth, name, start, end, duration, exclusive))
    return rows


def samples(trace):
    """(location, metric id, member's index, ticks, type, bits) for each sample, by location."""
    for location, stream in sorted(trace.streams.items()):
        for time, (kind, fields, _) in pairing.clamped(stream.events):
            if kind == "metric":
                for index, (value_type, bits) in enumerate(fields["values"]):
                    yield location, fields["metric"], index, time, value_type, bits


def metrics(trace):
    names, nanoseconds, rows = Names(trace), Clock(trace).nanoseconds, []
    groups = {location: names.group(location) for location in trace.streams}
    for location, metric, index, time, value_type, bits in samples(trace):
        value = sample_value(value_type, bits)
        values = (None, float(value)) if isinstance(value, float) or value >= 2**63 else (value, None)
        rows.append((location, groups[location], metric, names.member(metric, index), nanoseconds(time), *values))
    return rows
