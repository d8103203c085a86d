"""Made-up traces for the tests of profiles and of MPI."""

import random

from . import samples
from .builder import Builder
from .enums import Collective, IoMode, Paradigm, Type

STRICT, SYNCHRONOUS, ASYNCHRONOUS = range(3)
ABSTRACT, CPU = 1, 2

# The kinds of metric mode, and the timings that are added to them.
ACCUMULATED, ABSOLUTE, RELATIVE = range(3)
START, POINT, LAST, NEXT = range(0, 64, 16)


def counter(trace, name, mode=ACCUMULATED, value_type=Type.UINT64, occurrence=STRICT, recorder=CPU, unit="#"):
    """A metric class of one member."""
    member = trace.define("metric_member", name=name, metric_mode=mode, value_type=value_type, unit=unit)
    return trace.define("metric_class", metrics=[member], metric_occurrence=occurrence, recorder_kind=recorder)


def solver():
    """Two ranks and 1000 ms in all. Exclusive milliseconds of ranks 0 and 1, with the nodes' positions in the tree:

    0 main 10, 40;  1 main/solve 20, 20;  2 main/solve/kernel 400, 200;  3 main/solve/MPI_Wait 50, 240;
    4 main/report 5, -;  5 main/report/fwrite 15, -
    """
    trace = Builder(resolution=1000)
    first, second = trace.ranks([0, 1])
    first.enter(0, "main").enter(10, "solve").call(20, 120, "kernel").call(120, 420, "kernel")
    first.call(420, 470, "MPI_Wait").leave(480, "solve")
    first.enter(480, "report").call(485, 500, "fwrite").leave(500, "report").leave(500, "main")
    second.enter(0, "main").enter(40, "solve").call(50, 250, "kernel").call(250, 490, "MPI_Wait")
    second.leave(500, "solve").leave(500, "main")
    return trace


def cluster(seed, locations=7, events=300, untidiness=0.08):
    """Random calls with messages, collectives, I/O and counters, on locations of growing size, two to a process.

    Write it with byte_writer, since an untidy one has times that run backwards.
    """
    rng = random.Random(seed)
    trace = Builder(resolution=rng.choice([10**9, 10**6, 2_095_197_216]), offset=500)
    paradigms = [Paradigm.USER, Paradigm.COMPILER, Paradigm.MPI, Paradigm.OPENMP, 18, 22]
    ids = rng.sample(range(50), len(paradigms))
    regions = [trace.define("region", id, name=f"f{id}", paradigm=one) for id, one in zip(ids, paradigms, strict=True)]
    counters = [
        counter(trace, f"c{mode}", mode, Type.DOUBLE) for mode in (ACCUMULATED, ABSOLUTE + POINT, RELATIVE + LAST)
    ]
    posix = trace.define("io_paradigm", identification="POSIX", name="POSIX")
    for index in range(locations):
        timeline = trace.location(f"thread {index}", f"rank {index // 2}", id=(index * 37) % 101)
        handle = trace.define("io_handle", name=f"file {index % 3}", io_paradigm=posix)
        for time, record in samples.random_calls(rng, regions, events + index * events // 4, untidiness):
            time -= 400 * (rng.random() < untidiness / 4)
            for metric in counters:
                timeline.sample(time, metric, time * rng.uniform(0.9, 1.1))
            timeline.extend([(time, record)])
            size, other = rng.choice([0, 8, 2**33]), rng.choice([0, 24])
            match rng.randrange(12):
                case 0:
                    timeline.add(time, rng.choice(["mpi_send", "mpi_isend", "mpi_recv", "mpi_irecv"]), msg_length=size)
                case 1:
                    sizes = {"size_sent": size, "size_received": other}
                    timeline.add(time, "mpi_collective_begin")
                    timeline.add(time, "mpi_collective_end", collective_op=Collective.GATHER, **sizes)
                case 2:
                    timeline.add(time, "io_operation_begin", handle=handle, mode=IoMode(index % 2), bytes_request=size)
                    timeline.add(time, "io_operation_complete", handle=handle, bytes_result=size)
        timeline.add(time + 77, "thread_join")
    return trace
