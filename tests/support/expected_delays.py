"""Delay costs of processes and their teams, by definition: each wait is followed to its causes by recursion."""

from collections import Counter, defaultdict
from typing import NamedTuple

from .enums import Collective
from .expected_waits import Call, Expected, Wait

_AMONG_ALL = ("wait_barrier", "wait_nxn", "wait_finalize")
_BARRIERS = ("omp_barrier", "omp_implicit_barrier")
_AMONG_THREADS = (*_BARRIERS, "lock_contention", "idle_threads")
_SERVED, _WAITED, _MET = range(3)  # the order of what happens in one call


class Point(NamedTuple):
    """Where a location was in step with its peers: from `spent` after the entry of a call."""

    when: tuple  # the call's entry, and the step in it
    peers: frozenset
    path: tuple
    spent: int
    comm: int = None  # of a collective that is not among all ranks


class ExpectedDelays(Expected):
    def __init__(self, trace):
        self.meetings, self.ends, self.points, self.known = {}, {}, defaultdict(list), {}
        super().__init__(trace)
        self.start = min(moments[0][0] for moments in self.moments.values())
        self._idle_threads()
        for name in ("MPI_Init", "MPI_Finalize"):
            self._in_step(
                [(call, call.enter, (call.enter, _MET), call.leave) for call in self.calls if call.path[-1] == name]
            )
        for parts in self.meetings.values():
            comm = parts[0].fields["communicator"] if len(parts) < len(self.world) else None
            self._in_step([(part.done or part.call, part.begin, self._met(part), part.end) for part in parts], comm)
        for wait in (wait for wait in self.waits if wait.state not in _AMONG_ALL + _AMONG_THREADS):
            own, late = wait.call, wait.late
            left = min(self.ends.get(call, call.leave) for call in (own, late))
            for call, when, peer in ((own, (wait.start, _WAITED), late), (late, (wait.due, _SERVED), own)):
                spent = max(self.in_step_from(wait, call, left) - when[0], 0)
                self.points[call.location].append(Point(when, {peer.location}, call.path, spent))

    def _joins(self, master):
        """When each of its teams ended. Its times to manage teams are a fork and then a join for each."""
        return [until for _, until, _, _ in self.in_teams[master][1::2]]

    def _idle_threads(self):
        """A worker idles from its process's start or its team's join, to its next fork or the process's end."""
        forks = defaultdict(list)
        for wait in self.waits:
            if wait.state == "idle":
                forks[wait.call.location].append(wait.late)
        self.waits = [wait for wait in self.waits if wait.state != "idle"]
        for worker, own in forks.items():
            master = own[0].location
            since, end = self.moments[master][0][0], Call(master, (), self.moments[master][-1][0])
            for fork in [*sorted(own, key=lambda fork: fork.enter), end]:
                self.waits.append(Wait("idle_threads", Call(worker, (), since), since, fork.enter, fork.enter, fork))
                since = min((join for join in self._joins(master) if join > fork.enter), default=None)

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

    def _in_step(self, members, comm=None):
        """Each member is its call, when it came, the `when` of its point, and when its call ended."""
        last, first = max(came for _, came, _, _ in members), min(end for *_, end in members)
        peers = {call.location for call, *_ in members}
        for call, _, when, end in members:
            spent = max(first, when[0], min(last, end)) - when[0]
            self.points[call.location].append(Point(when, peers, call.path, spent, comm))

    def _last_met(self, side, other):
        """Each side is a location and a `when`. A communicator counts once both have ended a collective on it."""
        (location, when), (peer, peers_when) = side, other
        comms = {None, *(point.comm for point in self.points[peer] if point.when < peers_when)}
        earlier = [p for p in self.points[location] if p.when < when and peer in p.peers and p.comm in comms]
        return max(earlier, key=lambda point: point.when, default=Point((self.start, -1), (), (), 0))

    def _team_met(self, call):
        """The fork of the team in which a thread has come to a barrier, or the end of its last barrier there."""
        forks = [since for since, _, _, manages in self.in_teams[call.location] if manages]
        barriers = [
            other.leave for other in self.calls if other.location == call.location and "barrier" in other.path[-1]
        ]
        return max(time for time in forks + barriers if time < call.enter)

    def _starts(self, wait):
        """Where the intervals of the late side and of the waiter start. None for a waiter that is not compared."""
        own, late = wait.call.location, wait.late.location
        if wait.state not in _AMONG_THREADS:
            theirs, ours = (late, (wait.due, _SERVED)), (own, (wait.start, _WAITED))
            return self._last_met(theirs, ours), self._last_met(ours, theirs)
        if wait.state in _BARRIERS:
            times = self._team_met(wait.late), self._team_met(wait.call)
        elif wait.state == "lock_contention":
            times = wait.late.enter, None
        elif wait.start in self._joins(late):
            times = wait.start, None
        else:  # A new worker has never met its master, whose interval is the serial part before the fork.
            times = max([wait.start, *(join for join in self._joins(late) if join < wait.due)]), None
        return [None if time is None else Point((time, -1), (), (), 0) for time in times]

    def _interval(self, location, since, when):
        """The location's time by call path since a point, without its waits; and those."""
        if since is None:
            return Counter(), []
        profile = self._with_teams(location, since.when[0], when[0])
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
            late_since, own_since = self._starts(wait)
            theirs, inner = self._interval(late, late_since, (wait.due, _SERVED))
            delays = theirs - self._interval(own, own_since, (wait.start, _WAITED))[0]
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
