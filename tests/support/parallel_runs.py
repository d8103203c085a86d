"""Traces of parallel programs: a few lines describe one, or a seed makes one up."""

import json
import random
from dataclasses import dataclass, field

from . import byte_writer
from .builder import Builder
from .enums import ROOT_NONE, ROOT_SELF, ROOT_THIS_GROUP, Collective, GroupType, Paradigm
from .program import run
from .records import UNDEFINED64

# OTF2's roles of regions.
_OPENMP_ROLES = {"!$omp parallel": 5, "!$omp critical": 12, "!$omp barrier": 15, "!$omp implicit barrier": 16}
_OPERATIONS = [op for op in Collective if op < Collective.CREATE_HANDLE]
_FROM_ROOT = (Collective.BCAST, Collective.SCATTER, Collective.SCATTERV)
_TO_ROOT = (Collective.REDUCE, Collective.GATHER, Collective.GATHERV)


def analyze(trace, *arguments, **options):
    return json.loads(run("analyze", trace, "--json", *arguments, **options).stdout)


def waits_of(report):
    """Nanoseconds by state, location and call path, without idle threads."""
    return {
        (state, place["location"], "/".join(place["call_path"])): place["total_ns"]
        for state, waits in report["waits"].items()
        for place in waits["places"]
        if state != "idle_threads"
    }


class Run(Builder):
    """Rank n is location n, and communicator 0 has them all. Other threads follow, named `rank.thread`."""

    def __init__(self, ranks, threads=1, **clock):
        super().__init__(**clock)
        self.rank = self.ranks(range(ranks))
        self.threads = [
            [first, *(self.location(f"{rank}.{i}", f"rank {rank}") for i in range(1, threads))]
            for rank, first in enumerate(self.rank)
        ]
        self.communicator("world", range(ranks))
        for name, role in _OPENMP_ROLES.items():
            self.region(name, region_role=role, paradigm=Paradigm.OPENMP)

    def save(self, folder):
        return byte_writer.write(self, folder)


def call(timeline, start, end, name, *first, last=()):
    """A call with records, each a kind and its fields, at its start and at its end."""
    timeline.enter(start, name)
    for time, records in ((start, first), (end, last)):
        for kind, fields in records:
            timeline.add(time, kind, **fields)
    return timeline.leave(end, name)


def message(kind, peer, tag=0, size=8, comm=0, **fields):
    end = "receiver" if "send" in kind else "sender"
    return kind, {end: peer, "msg_tag": tag, "communicator": comm, "msg_length": size, **fields}


def request(kind, id):
    return kind, {"request_id": id}


def send(timeline, start, end, peer, **fields):
    return call(timeline, start, end, "MPI_Send", message("mpi_send", peer, **fields))


def receive(timeline, start, end, peer, **fields):
    return call(timeline, start, end, "MPI_Recv", last=[message("mpi_recv", peer, **fields)])


def collective(timeline, start, end, op, root=ROOT_NONE, sent=8, received=8, comm=0):
    fields = {"collective_op": op, "communicator": comm, "root": root, "size_sent": sent, "size_received": received}
    name = f"MPI_{op.name.capitalize()}"
    return call(timeline, start, end, name, ("mpi_collective_begin", {}), last=[("mpi_collective_end", fields)])


@dataclass(eq=False)
class _Process:
    threads: list
    skew: int
    pending: list = field(default_factory=list)  # of (id, when its partner began, the record that completes it)
    now: int = 0  # requests pass between threads, so a call that uses one comes after this
    locks: int = 0


class RandomRun(Run):
    """All operations are in one order, so none deadlocks. No two threads have an event at the same time."""

    _SPACING = 64

    def __init__(self, seed, steps=70, plain=False, teams=False):
        """A plain run has clocks that agree. Only with `teams` has it more threads, which work in OpenMP teams."""
        self.random = draw = random.Random(seed)
        ranks, self.offset = draw.randint(2, 5), draw.choice([0, 10**15])
        resolution = draw.choice([10**9, 10**9, 10**6, 2_394_561_237])
        threads = 3 if teams else 1 if plain else draw.randint(1, 3)
        super().__init__(ranks, threads, resolution=resolution, offset=self.offset)
        skew = 0 if plain else draw.choice([0, 0, 60])
        self.processes = [_Process(threads, draw.randint(0, skew)) for threads in self.threads]
        self.clocks = dict.fromkeys(self.streams, 0)
        self.owner = {thread.id: process for process in self.processes for thread in process.threads}
        self.has_teams = teams or (threads > 1 and draw.random() < 0.5)
        order = draw.sample(range(ranks), ranks)
        cut = draw.randint(1, ranks - 1)
        sides = order[:cut], order[cut:]
        self.comms = [(0, [list(range(ranks))]), *((self.communicator("", one), [one]) for one in (order, *sides))]
        inter = self.define("inter_comm", group_a=self.mpi_group(sides[0]), group_b=self.mpi_group(sides[1]))
        self.comms += [(inter, sides), (self.communicator("self", [], group_type=GroupType.COMM_SELF), None)]
        self.teams = {size: self.define("comm", name="team") for size in (2, 3)}
        for process in self.processes:
            process.threads[0].enter(self._tick(process.threads[0]), "main")
            self._call(process.threads[0], "MPI_Init")
        actions = [self._message] * 5 + [self._complete] * 3 + [self._collective] * 2 + [self._work] * 2
        for _ in range(steps):
            draw.choice(actions + [self._cancel, self._parallel if self.has_teams else self._work])()
        for process in self.processes:
            while process.pending:
                self._complete(process)
            self._call(process.threads[0], "MPI_Finalize", after=process.now)
        for process in self.processes:
            process.threads[0].leave(self._tick(process.threads[0], max(self.clocks.values())), "main")

    def _tick(self, thread, after=0, most=9):
        clock = self.clocks[thread.id] = max(self.clocks[thread.id], after) + self.random.randint(1, most)
        process = self.owner[thread.id]
        process.now = max(process.now, clock)
        return self.offset + (clock + process.skew) * self._SPACING + 4 * thread.id

    def _thread(self, rank):
        return self.random.choice(self.threads[rank][: 1 if self.has_teams else None])

    def _call(self, thread, name, *first, last=(), after=0, until=0):
        """Sometimes under another call. Gives when it began."""
        outer = self.random.choice([None, "solve", "exchange"])
        if outer:
            thread.enter(self._tick(thread, after), outer)
        thread.enter(self._tick(thread, after), name)
        began = self.clocks[thread.id]
        for records, earliest in ((first, 0), (last, until)):
            for kind, fields in records:
                thread.add(self._tick(thread, earliest, most=2), kind, **fields)
        thread.leave(self._tick(thread, until), name)
        if outer:
            thread.leave(self._tick(thread), outer)
        return began

    def _work(self, thread=None):
        thread = thread or self._thread(self.random.randrange(len(self.rank)))
        thread.call(self._tick(thread), self._tick(thread, most=150), self.random.choice(["assemble", "smooth"]))

    def _free_id(self, process):
        return min(set(range(len(process.pending) + 1)) - {id for id, *_ in process.pending})

    def _communicator(self):
        comm, sides = self.random.choice(self.comms)
        return comm, sides or [[self.random.randrange(len(self.rank))]]

    def _message(self):
        draw = self.random
        comm, sides = self._communicator()
        sides = draw.sample(sides, len(sides))
        source, target = draw.choice(sides[0]), draw.choice(sides[-1])
        fields = {"tag": draw.randrange(2), "size": draw.choice([0, 1, 8, 1000, 2**33]), "comm": comm}
        lost, began = draw.choice([None] * 18 + ["send", "receive"]), 0
        thread, process, peer = self._thread(source), self.processes[source], sides[-1].index(target)
        expected = self.processes[target].now + draw.choice([-(10**6), 30])
        if lost != "send" and draw.random() < 0.5:
            began = self._call(thread, "MPI_Send", message("mpi_send", peer, **fields), until=expected)
        elif lost != "send":
            id = self._free_id(process)
            record = message("mpi_isend", peer, request_id=id, **fields)
            began = self._call(thread, "MPI_Isend", record, after=process.now)
            process.pending.append((id, expected, request("mpi_isend_complete", id)))
        if lost != "receive":
            self._receive(target, sides[0].index(source), began + 3, fields)

    def _receive(self, rank, peer, sent, fields):
        thread, process = self._thread(rank), self.processes[rank]
        way, id = self.random.choice("bbbnnnnpmi"), self._free_id(process)
        probe = {"sender": peer, "communicator": fields["comm"], "msg_tag": fields["tag"]}
        if way in "pmi":
            record = "mpi_probe", probe | {"message_id": UNDEFINED64 if way == "p" else 7}
            name = self.random.choice(["MPI_Probe", "MPI_Iprobe"] if way == "p" else ["MPI_Mprobe", "MPI_Improbe"])
            self._call(thread, name, last=[record], until=sent, after=process.now)
        if way in "bp":
            self._call(thread, "MPI_Recv", last=[message("mpi_recv", peer, **fields)], until=sent)
        elif way == "m":
            self._call(thread, "MPI_Mrecv", last=[("mpi_mrecv", {"message_id": 7, "msg_length": fields["size"]})])
        elif way == "i":
            self._call(thread, "MPI_Imrecv", ("mpi_imrecv_request", {"message_id": 7, "request_id": id}))
            process.pending.append((id, sent, ("mpi_imrecv", {"request_id": id, "msg_length": fields["size"]})))
        else:
            self._call(thread, "MPI_Irecv", request("mpi_irecv_request", id), after=process.now)
            process.pending.append((id, sent, message("mpi_irecv", peer, request_id=id, **fields)))

    def _cancel(self):
        rank = self.random.randrange(len(self.rank))
        process, id = self.processes[rank], self._free_id(self.processes[rank])
        posts = [("MPI_Irecv", request("mpi_irecv_request", id)), ("MPI_Isend", message("mpi_isend", 0, request_id=id))]
        self._call(self._thread(rank), *self.random.choice(posts), after=process.now)
        process.pending.append((id, 0, request("mpi_request_cancelled", id)))

    def _complete(self, process=None):
        process = process or self.random.choice(self.processes)
        self.random.shuffle(process.pending)
        done = [process.pending.pop() for _ in range(min(self.random.randint(1, 3), len(process.pending)))]
        name = self.random.choice(["MPI_Wait", "MPI_Wait", "MPI_Test"]) + "all" * (len(done) > 1)
        thread, until = self._thread(self.processes.index(process)), max((time for _, time, _ in done), default=0)
        self._call(thread, name, last=[record for *_, record in done], until=until, after=process.now)

    def _collective(self):
        draw = self.random
        comm, sides = self._communicator()
        op = draw.choice([op for op in _OPERATIONS if len(sides) == 1 or "SCAN" not in op.name])
        root, blocks = draw.choice(sides[0]), draw.random() < 0.75
        members = [(rank, side) for side in sides for rank in side]
        until = max(self.processes[rank].now for rank, _ in members) + 20
        for rank, side in members:
            sent, received, named = draw.choice([0, 8, 8, 8]), draw.choice([0, 8, 8, 8]), ROOT_NONE
            if op in _FROM_ROOT + _TO_ROOT:
                apart = len(sides) == 2 and side is sides[0]
                named = sides[0].index(root) if not apart else ROOT_SELF if rank == root else ROOT_THIS_GROUP
                at_root, at_leaf = 8 * (rank == root), 0 if apart else sent
                sent, received = (at_root, at_leaf) if op in _FROM_ROOT else (at_leaf, at_root)
            fields = {"collective_op": op, "communicator": comm, "root": named}
            fields |= {"size_sent": sent, "size_received": received}
            thread, process = self._thread(rank), self.processes[rank]
            if blocks:
                begin, end = ("mpi_collective_begin", {}), ("mpi_collective_end", fields)
                self._call(thread, f"MPI_{op.name.capitalize()}", begin, last=[end], until=until, after=process.now)
            else:
                id = self._free_id(process)
                post = request("non_blocking_collective_request", id)
                self._call(thread, f"MPI_I{op.name.lower()}", post, after=process.now)
                process.pending.append((id, until, ("non_blocking_collective_complete", fields | {"request_id": id})))

    def _parallel(self):
        process, caller = self.random.choice(self.processes), self.random.choice(["solve", "exchange"])
        master, team = process.threads[0], process.threads[: self.random.randint(2, len(process.threads))]
        id = self.teams[len(team)]
        master.enter(self._tick(master, process.now), caller).add(self._tick(master), "thread_fork")
        forked = process.now
        for thread in team:
            thread.add(self._tick(thread, forked), "thread_team_begin", thread_team=id)
            thread.enter(self._tick(thread), "!$omp parallel")
        for barrier in ["!$omp barrier"] * self.random.randrange(3) + ["!$omp implicit barrier"]:
            released = 0
            for thread in self.random.sample(team, len(team)):
                self._work(thread)
                if self.random.random() < 0.6:
                    process.locks += 1
                    lock = {"model": Paradigm.OPENMP, "lock_id": 1, "acquisition_order": process.locks}
                    thread.enter(self._tick(thread), "!$omp critical")
                    thread.add(self._tick(thread, released), "thread_acquire_lock", **lock)
                    self._work(thread)
                    thread.add(self._tick(thread), "thread_release_lock", **lock)
                    released = self.clocks[thread.id]
                    thread.leave(self._tick(thread), "!$omp critical")
                thread.enter(self._tick(thread), barrier)
            last = process.now
            for thread in team:
                thread.leave(self._tick(thread, last), barrier)
        for thread in team:
            thread.leave(self._tick(thread), "!$omp parallel")
            thread.add(self._tick(thread), "thread_team_end", thread_team=id)
        master.add(self._tick(master, process.now), "thread_join").leave(self._tick(master), caller)
