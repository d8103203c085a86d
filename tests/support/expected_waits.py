"""Matching, wait states and the critical path, straight from their definitions, with every call held in memory."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from .enums import ROOT_SELF, Collective, GroupType, Paradigm
from .records import UNDEFINED64

_ALL_TO_ALL = {op for op in Collective if op.name.startswith(("ALLG", "ALLT", "ALLR", "REDUCE_SCATTER"))}
_ONE_TO_ALL = {Collective.BCAST, Collective.SCATTER, Collective.SCATTERV}
_ALL_TO_ONE = {Collective.REDUCE, Collective.GATHER, Collective.GATHERV}
_PREFIX = {Collective.SCAN, Collective.EXSCAN}
_POLLING = ("MPI_Test", "MPI_Iprobe", "MPI_Improbe")
_BARRIERS = {"!$omp barrier": "omp_barrier", "!$omp implicit barrier": "omp_implicit_barrier"}


@dataclass(eq=False)
class Call:
    location: int
    path: tuple
    enter: int
    leave: int = None
    team: int = None


@dataclass(eq=False)
class End:
    """One side of a message. `post` starts it, and `done` completes it."""

    post: Call
    channel: tuple = None  # communicator, sending process, receiving process, tag
    done: Call = None
    time: int = None
    size: int = 0
    probes: list = field(default_factory=list)


@dataclass
class Part:
    """One process's part in a collective."""

    call: Call
    process: int
    begin: int
    end: int = None
    fields: dict = None
    done: Call = None  # if it does not block, the call that completes it


@dataclass
class Wait:
    state: str
    call: Call
    start: int
    end: int
    due: int  # when the late one came, which is after `end` where clocks disagree
    late: Call


class Expected:
    def __init__(self, trace):
        self.trace = trace
        self.process = {id: fields["location_group"] for id, fields in trace.defined("location").items()}
        self.calls, self.waits, self.messages, self.moments = [], [], [], defaultdict(list)
        self.gaps = Counter()
        self._read_communicators()
        self.forks = {}
        self.in_teams = defaultdict(list)  # of (from, until, call path, whether that is forking or joining)
        events = sorted((event for id in trace.streams for event in self._walk(id)), key=lambda event: event[0])
        self._match(events)
        self._point_to_point()
        self._collectives(events)
        self._finalize()
        self._thread_barriers()
        self._locks(events)
        self._keep_longest()

    def _read_communicators(self):
        """Each communicator as its one or two lists of processes. None stands for each process alone."""
        groups = self.trace.defined("group")
        mpi = [group for group in groups.values() if group["paradigm"] == Paradigm.MPI]
        (world,) = (group["members"] for group in mpi if group["group_type"] == GroupType.COMM_LOCATIONS)
        self.world = [self.process[id] for id in world]

        def members(id):
            return (
                None
                if groups[id]["group_type"] == GroupType.COMM_SELF
                else [self.world[i] for i in groups[id]["members"]]
            )

        comms = self.trace.defined("comm").items()
        self.sides = {id: [members(comm["group"])] for id, comm in comms if groups.get(comm["group"]) in mpi}
        for id, comm in self.trace.defined("inter_comm").items():
            self.sides[id] = [members(comm["group_a"]), members(comm["group_b"])]

    def _others(self, comm, process):
        """The processes that this one's peers and roots are numbered in."""
        sides = self.sides[comm]
        return sides[-1 if process in (sides[0] or ()) else 0] or [process]

    def _walk(self, location):
        """Yields the other events, each with the call that it lies in."""
        (clock,) = (record.fields for record in self.trace.definitions if record.kind == "clock_properties")
        strings, regions = self.trace.defined("string"), self.trace.defined("region")
        stack, teams, joined, fork = [Call(location, (), None)], [None], Counter(), None
        forked = region = None
        for ticks, (kind, fields, _) in self.trace.streams[location].events:
            time = ((ticks - clock["global_offset"]) * 2 * 10**9 // clock["timer_resolution"] + 1) // 2
            if kind == "enter":
                name = strings[regions[fields["region"]]["name"]]["string"].decode()
                stack.append(Call(location, (*stack[-1].path, name), time, team=teams[-1]))
                self.calls.append(stack[-1])
                if forked is not None:
                    self.in_teams[location].append((forked, time, stack[-1].path, True))
                    forked, region = None, stack[-1].path
            elif kind == "leave":
                stack.pop().leave = time
            elif kind == "thread_fork":
                fork = Call(location, stack[-1].path, time)
            elif kind == "thread_team_begin":
                teams.append(fields["thread_team"])
                joined[teams[-1]] += 1
                key = self.process[location], teams[-1], joined[teams[-1]]
                if fork:
                    self.forks[key], fork = fork, None
                else:  # a worker idles until the fork, and goes on in its call path
                    idle = Call(location, (), self.moments[location][-1][0] if self.moments[location] else -1)
                    self._wait("idle", idle, idle.enter, time, self.forks[key].enter, self.forks[key])
                    stack[0] = Call(location, self.forks[key].path, None)
                forked = self.forks[key].enter
            elif kind == "thread_join":
                self.in_teams[location].append((self.moments[location][-1][0], time, region, True))
            elif kind == "thread_team_end":
                if not stack[1:]:
                    self.in_teams[location].append((self.moments[location][-1][0], time, stack[0].path, False))
                teams.pop()
            else:
                yield time, kind, fields, stack[-1]
            self.moments[location].append((time, stack[-1].path if stack[1:] else ()))

    def _match(self, events):
        sends, receives, requests, probed, peeks = [], [], {}, {}, []
        for time, kind, fields, call in events:
            me = self.process[call.location]
            request, message = (me, fields.get("request_id")), (me, fields.get("message_id"))
            channel = None
            if "msg_tag" in fields:
                comm = fields["communicator"]
                peer = self._others(comm, me)[fields.get("receiver", fields.get("sender"))]
                channel = (comm, *((me, peer) if "receiver" in fields else (peer, me)), fields["msg_tag"])
            if kind in ("mpi_send", "mpi_isend"):
                sends.append(End(call, channel, call if kind == "mpi_send" else None, time, fields["msg_length"]))
                requests[request] = sends[-1]
            elif kind == "mpi_isend_complete":
                requests.pop(request).done = call
            elif kind == "mpi_recv":
                receives.append(End(call, channel, call, time, fields["msg_length"]))
            elif kind == "mpi_irecv_request":
                receives.append(End(call))
                requests[request] = receives[-1]
            elif kind in ("mpi_irecv", "mpi_imrecv", "mpi_mrecv"):
                end = probed.pop(message) if kind == "mpi_mrecv" else requests.pop(request)
                end.channel, end.done, end.time, end.size = channel or end.channel, call, time, fields["msg_length"]
            elif kind == "mpi_probe" and fields["message_id"] == UNDEFINED64:
                peeks.append((len(receives), channel, call))
            elif kind == "mpi_probe":
                receives.append(End(call, channel, probes=[call]))
                probed[message] = receives[-1]
            elif kind == "mpi_imrecv_request":
                requests[request] = probed.pop(message)
            elif kind == "mpi_request_cancelled":
                requests.pop(request).channel = None
        for posted, channel, call in peeks:
            for receive in [receive for receive in receives[posted:] if receive.channel == channel][:1]:
                receive.probes.append(call)
        self.sends = [send for send in sends if send.channel]
        waiting = [receive for receive in receives if receive.channel and receive.done]
        for send in self.sends:
            receive = next((receive for receive in waiting if receive.channel == send.channel), None)
            if receive:
                waiting.remove(receive)
                self.messages.append((send, receive))
                self.gaps["clock_violations"] += receive.time < send.time
        self.unmatched = waiting
        self.gaps.update(unmatched_sends=len(self.sends) - len(self.messages), unmatched_receives=len(waiting))

    def _wait(self, state, call, start, stop, due, late):
        end = min(stop, due)
        if end > start and late.location != call.location and not (call.path and call.path[-1].startswith(_POLLING)):
            self.waits.append(Wait(state, call, start, end, due, late))

    def _keep_longest(self):
        """A call waits once, for the latest partner; for a receiver only if for nobody else."""
        ranked = sorted(self.waits, key=lambda wait: (wait.state != "late_receiver", wait.end, wait.due))
        self.waits = list({wait.call: wait for wait in ranked}.values())

    def _point_to_point(self):
        for send, receive in self.messages:
            for call in (receive.done, *receive.probes):
                self._wait("late_sender", call, call.enter, call.leave, send.post.enter, send.post)
            if (call := send.done) and receive.post.enter < call.leave:
                self._wait("late_receiver", call, call.enter, call.leave, receive.post.enter, receive.post)

    def _collectives(self, events):
        posted, begun, counts, instances = [], {}, Counter(), defaultdict(list)
        for time, kind, fields, call in events:
            me = self.process[call.location]
            key = (me, fields["request_id"]) if "request_id" in fields else call
            if kind in ("mpi_collective_begin", "non_blocking_collective_request"):
                posted.append(Part(call, me, time if key is call else call.enter))
                begun[key] = posted[-1]
            elif kind in ("mpi_collective_end", "non_blocking_collective_complete"):
                part = begun.pop(key)
                part.fields, part.end, part.done = (fields, time, None) if key is call else (fields, call.leave, call)
        for part in posted:
            comm = part.fields["communicator"]
            if self.sides[comm][0]:
                counts[part.process, comm] += 1
                instances[comm, counts[part.process, comm]].append(part)
        for (comm, _), parts in instances.items():
            violated = False
            for part in parts:
                state, awaited = self._awaited(comm, part, parts)
                if awaited:
                    late = max(awaited, key=lambda other: other.begin)
                    start = part.done.enter if part.done else part.begin
                    self._wait(state, part.done or part.call, start, part.end, late.begin, late.call)
                    violated |= late.begin > part.end
            self.gaps["clock_violations"] += violated

    def _awaited(self, comm, part, parts):
        op, root, others = part.fields["collective_op"], part.fields["root"], self._others(comm, part.process)
        across = [other for other in parts if other.process in others]
        senders = [other for other in across if other.fields["size_sent"]]
        receives = part.fields["size_received"] > 0
        root = part.process if root == ROOT_SELF else others[root] if root < len(others) else None
        if op == Collective.BARRIER:
            return "wait_barrier", across
        if op in _ALL_TO_ALL and receives:
            return "wait_nxn", senders
        if op in _ONE_TO_ALL and receives:
            return "late_broadcast", [other for other in across if other.process == root]
        if op in _ALL_TO_ONE and root == part.process:
            return "early_reduce", senders
        if op in _PREFIX:
            return "early_scan", [
                other for other in senders if others.index(other.process) < others.index(part.process)
            ]
        return None, []

    def _meet(self, state, calls):
        late = max(calls, key=lambda call: call.enter, default=None)
        for call in calls:
            self._wait(state, call, call.enter, call.leave, late.enter, late)

    def _finalize(self):
        self._meet("wait_finalize", [call for call in self.calls if call.path[-1] == "MPI_Finalize"])

    def _thread_barriers(self):
        counts, instances = Counter(), defaultdict(list)
        for call in self.calls:
            if call.path[-1] in _BARRIERS and call.team is not None:
                counts[call.location, call.team] += 1
                instances[self.process[call.location], call.team, counts[call.location, call.team]].append(call)
        for calls in instances.values():
            self._meet(_BARRIERS[calls[0].path[-1]], calls)

    def _locks(self, events):
        def key(call, fields, back=0):
            return self.process[call.location], fields["lock_id"], fields["acquisition_order"] - back

        releases = {
            key(call, fields): (time, call) for time, kind, fields, call in events if kind == "thread_release_lock"
        }
        for time, kind, fields, call in events:
            if kind == "thread_acquire_lock" and key(call, fields, 1) in releases:
                released, holder = releases[key(call, fields, 1)]
                if holder.location != call.location:
                    self._wait("lock_contention", call, call.enter, time, released, holder)

    def totals(self, start=-(2**63), end=2**63):
        """The waiting between two times, by state, location and call path."""
        found = Counter()
        for wait in self.waits:
            if wait.state != "idle":
                key = wait.state, wait.call.location, "/".join(wait.call.path)
                found[key] += max(min(wait.end, end) - max(wait.start, start), 0)
        return +found

    def exclusive(self, location, start, end):
        """The location's time in each call path between two times."""
        found, moments = Counter(), self.moments[location]
        for (time, path), (following, _) in zip(moments, moments[1:], strict=False):
            found[path] += max(min(following, end) - max(time, start), 0)
        return +found

    def _with_teams(self, location, start, end, managing=True):
        """As `exclusive`, with the time to fork and join in the parallel region or, without `managing`, nowhere."""
        found = self.exclusive(location, start, end)
        for since, until, path, manages in self.in_teams[location]:
            if (span := (max(since, start), min(until, end)))[0] < span[1]:
                found.subtract(self.exclusive(location, *span))
                found[path] += (span[1] - span[0]) * (managing or not manages)
        return found

    def imbalances(self, critical):
        """Scalasca's, from the critical path's time by call path."""
        busy, found = Counter(), {}
        workers = {wait.call.location for wait in self.waits if wait.state == "idle"}
        for location in self.moments:
            own = self._with_teams(location, -(2**63), 2**63, managing=False)
            busy.update({path: time for path, time in own.items() if path or location not in workers})
        for wait in self.waits:
            busy[wait.call.path] -= (wait.end - wait.start) * (wait.state != "idle")
        for path, time in critical.items():
            on_path, in_all = (
                sum(ns for other, ns in times.items() if other == path or (path and other[: len(path)] == path))
                for times in (critical, busy)
            )
            found[path] = time * max(1 - in_all / len(self.moments) / on_path, 0)
        return found

    def critical_path(self):
        """Time by location and call path, traced back from the last location to finish; and how much of that lies
        between two MPI calls of a location that the path joins there, and not at an operation."""
        first = min(moments[0][0] for moments in self.moments.values())
        time, location = max((moments[-1][0], id) for id, moments in self.moments.items())
        found, unused, between = Counter(), list(self.waits), 0
        while time > first:
            earlier = [wait for wait in unused if wait.call.location == location and wait.end <= time]
            wait = max(earlier, key=lambda wait: wait.end, default=None)
            main = min(id for id in self.moments if self.process[id] == self.process[location])
            began = self.moments[location][0][0]
            started = began > self.moments[main][0][0]  # by its process's main thread
            since = wait.end if wait else min(began, time) if started else first
            spent = self._with_teams(location, since, time)
            spent[()] += time - since - spent.total()
            found.update({(location, path): ns for path, ns in spent.items()})
            if wait:
                unused.remove(wait)
            location = wait.late.location if wait else main
            time = since
            if not wait or wait.due > wait.end:
                calls = [call for call in self.calls if call.location == location and call.path[-1].startswith("MPI_")]
                between += time - max([first, *(call.leave for call in calls if call.leave <= time)])
        return +found, between
