"""Delay costs among processes, straight from their definition: each wait is followed to its causes by recursion."""

from collections import Counter, defaultdict
from typing import NamedTuple

from .enums import Collective
from .expected_waits import Expected

_AMONG_ALL = ("wait_barrier", "wait_nxn", "wait_finalize")
_SERVED, _WAITED, _MET = range(3)  # the order of what happens in one call


class Point(NamedTuple):
    """Where a location was in step with its peers: from `spent` after the entry of a call."""

    when: tuple  # the call's entry, and the step in it
    peers: frozenset
    path: tuple
    spent: int


class ExpectedDelays(Expected):
    def __init__(self, trace):
        self.meetings, self.ends, self.points, self.known = {}, {}, defaultdict(list), {}
        super().__init__(trace)
        self.start = min(moments[0][0] for moments in self.moments.values())
        for name in ("MPI_Init", "MPI_Finalize"):
            self._in_step(
                [(call, call.enter, (call.enter, _MET), call.leave) for call in self.calls if call.path[-1] == name]
            )
        for parts in self.meetings.values():
            self._in_step([(part.done or part.call, part.begin, self._met(part), part.end) for part in parts])
        for wait in (wait for wait in self.waits if wait.state not in _AMONG_ALL):
            own, late = wait.call, wait.late
            left = min(self.ends.get(call, call.leave) for call in (own, late))
            for call, when, peer in ((own, (wait.start, _WAITED), late), (late, (wait.due, _SERVED), own)):
                spent = max(self.in_step_from(wait, call, left) - when[0], 0)
                self.points[call.location].append(Point(when, {peer.location}, call.path, spent))

    def in_step_from(self, wait, call, first_leave):
        """From when on the time in one of a wait's two calls counts towards the next."""
        return first_leave

    def _collectives(self, events):
        self.recorded = {id(fields): time for time, _, fields, _ in events}
        super()._collectives(events)

    def _met(self, part):
        """Collectives that one call completes count in the order of their records."""
        return part.done.enter if part.done else part.begin, _MET, self.recorded[id(part.fields)]

    def _awaited(self, comm, part, parts):
        state, awaited = super()._awaited(comm, part, parts)
        name = Collective(part.fields["collective_op"]).name
        if not part.done:
            self.ends[part.call] = part.end
        if name == "BARRIER" or (
            name.startswith(("ALLG", "ALLT", "ALLR", "REDUCE_SCATTER"))
            and any(other.fields["size_sent"] for other in parts)
        ):
            self.meetings[id(parts)] = parts
        return state, awaited

    def _in_step(self, members):
        """Each member is its call, when it came, the `when` of its point, and when its call ended."""
        last, first = max(came for _, came, _, _ in members), min(end for *_, end in members)
        peers = {call.location for call, *_ in members}
        for call, _, when, end in members:
            spent = max(first, when[0], min(last, end)) - when[0]
            self.points[call.location].append(Point(when, peers, call.path, spent))

    def _interval(self, location, when, peer):
        """The location's time by call path since it last met the peer, without its waits; and those."""
        earlier = [point for point in self.points[location] if point.when < when and peer in point.peers]
        since = max(earlier, key=lambda point: point.when, default=Point((self.start, -1), (), (), 0))
        profile = self.exclusive(location, since.when[0], when[0])
        profile[()] += when[0] - since.when[0] - profile.total()
        profile[since.path] -= since.spent
        inner = [w for w in self.waits if w.call.location == location and since.when < (w.start, _WAITED) < when]
        for wait in inner:
            profile[wait.call.path] -= wait.end - wait.start
        return +profile, inner

    def _causes(self, wait):
        """The late side's excess, and the parts of it that its places cause directly and through its own waits."""
        if id(wait) not in self.known:
            own, late = wait.call.location, wait.late.location
            theirs, inner = self._interval(late, (wait.due, _SERVED), own)
            delays = theirs - self._interval(own, (wait.start, _WAITED), late)[0]
            excess = delays.total() + sum(other.end - other.start for other in inner)
            direct, indirect = Counter({(late, path): time / excess for path, time in delays.items()}), Counter()
            for other in inner:
                _, near, far = self._causes(other)
                for place, part in (near + far).items():
                    indirect[place] += part * (other.end - other.start) / excess
            self.known[id(wait)] = excess, direct, indirect
        return self.known[id(wait)]

    def delay_costs(self):
        """Nanoseconds by term, state, location and call path."""
        costs = Counter()
        for wait in sorted(self.waits, key=lambda wait: wait.end):
            excess, *terms = self._causes(wait)
            time = wait.end - wait.start
            charged = min(time, excess) if wait.state in ("late_sender", "late_receiver") else time
            for term, parts in zip(("short_term_ns", "long_term_ns"), terms, strict=True):
                costs.update({(term, wait.state, *place): part * charged for place, part in parts.items()})
        return costs
