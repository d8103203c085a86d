"""The call-tree profile that the documentation promises for a model.Trace, computed apart from the program."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from . import pairing
from .expected import Clock, Names

METRIC_LOCATION = 3


@dataclass
class Cell:
    """One location's numbers for one call path, in ticks."""

    durations: list = field(default_factory=list)
    exclusive: int = 0

    @property
    def visits(self):
        return len(self.durations)

    @property
    def inclusive(self):
        return sum(self.durations)


def _traffic(kind, fields):
    """What an event adds, by the unique names of CUBE's metrics."""
    if kind in ("mpi_send", "mpi_isend"):
        yield from {"met_p2psendcomm": 1, "met_p2pbytessend": fields["msg_length"]}.items()
    elif kind in ("mpi_recv", "mpi_irecv"):
        yield from {"met_p2precvcomm": 1, "met_p2pbytesrecv": fields["msg_length"]}.items()
    elif kind == "mpi_collective_end":
        if fields["size_sent"]:
            yield from {"met_collopcomm_send": 1, "met_collopbytesout": fields["size_sent"]}.items()
        if fields["size_received"]:
            yield from {"met_collopcomm_recv": 1, "met_collopbytesin": fields["size_received"]}.items()


class CallTree:
    """A path is a tuple of region ids. The empty one stands for what happens outside any call."""

    def __init__(self, trace, exclude=lambda name: False):
        self.trace, self.names, self.clock = trace, Names(trace), Clock(trace)
        self.cells = defaultdict(lambda: defaultdict(Cell))  # by path, then location
        self.traffic = defaultdict(Counter)  # by metric, then (path, location)
        self.busy = []  # the start and end of each outermost call
        self._same_as, lowest = {}, {}
        for id, region in sorted(self.names.regions.items()):
            key = self.names.region(id), self.names.strings.get(region["source_file"]), region["begin_line_number"]
            self._same_as[id] = lowest.setdefault(key, id)
        contexts = {id: fields["region"] for id, fields in trace.defined("calling_context").items()}
        excluded = {id for id in self.names.regions if exclude(self.names.region(id))}
        for location, stream in trace.streams.items():
            if self.names.locations[location]["location_type"] != METRIC_LOCATION:
                self._add(location, stream.events, contexts, excluded)

    def _add(self, location, events, contexts, excluded):
        """Pairs the events with positions in place of times, which also tells in which call each event lies."""
        times = [time for time, _ in pairing.clamped(events)]
        calls = pairing.pair(enumerate(record for _, record in events), contexts)
        paths, open_from = {None: ()}, {}
        for call in sorted(calls, key=lambda call: call.start):
            outer = paths[call.parent]
            if call.end is not None:
                open_from.setdefault(call.end, outer)
            if call.region in excluded:
                paths[call] = outer
                continue
            open_from[call.start] = paths[call] = (*outer, self._same_as.get(call.region, call.region))
            start, end = times[call.start], times[-1 if call.end is None else call.end]
            cell = self.cells[paths[call]][location]
            cell.durations.append(end - start)
            cell.exclusive += end - start
            if outer:
                self.cells[outer][location].exclusive -= end - start
            else:
                self.busy.append((start, end))
        path = ()
        for position, (_, (kind, fields, _)) in enumerate(events):
            path = open_from.get(position, path)
            for metric, amount in _traffic(kind, fields):
                self.traffic[metric][path, location] += amount

    def named(self, path):
        return tuple(map(self.names.region, path))

    def nanoseconds(self, ticks):
        return self.clock.nanoseconds(self.clock.offset + ticks)

    def wall_times(self):
        """The ticks with one location inside a call, and with several."""
        changes = Counter()
        for start, end in self.busy:
            changes[start] += 1
            changes[end] -= 1
        ticks, active, before = Counter(), 0, 0
        for time, change in sorted(changes.items()):
            ticks[min(active, 2)] += time - before
            active, before = active + change, time
        return ticks[1], ticks[2]
