"""Made-up traces that several suites use."""

import math
import random
import re

from .builder import Builder
from .enums import Collective, IoMode, Type, wire_of
from .model import Record, double_bits, sample_value
from .records import ADDED_IN_3_2, BITS, DEFINITIONS, EVENTS

AWKWARD_NAMES = [
    b"plain",
    b'say "hi"',
    b'"',
    b"a,b",
    b"two\nlines",
    b"carriage\rreturn",
    b" padded ",
    b"back\\slash\ttab",
    "größe_関数_🚀".encode(),
    b"bad\xffbyte",
    b"cut\xc3",
    b"overlong\xc0\xaf",
    b"surrogate\xed\xa0\x80",
    b"std::map<int, long>::at" * 400,
]


def readable(name):
    """A name as text, with one U+FFFD for each run of bytes that are not UTF-8; how many a run gives is open."""
    return re.sub("\ufffd+", "\ufffd", name.decode(errors="replace") if isinstance(name, bytes) else name)


def edge_value(rng, width):
    """A number of any stored size, often at the edge of that size."""
    size = rng.randrange(0, width + 1, 8)
    return rng.choice([2**size - 1, max(2**size - 2, 0), 2**size // 2, rng.getrandbits(size)])


def _made_up(fields, draw, rng, value_types):
    values = {}
    for field in fields:
        if field.items:
            types = [Type.UINT64, Type.INT64, Type.DOUBLE] if field.name == "values" else value_types
            items = [tuple(_made_up(field.items, draw, rng, types).values()) for _ in range(rng.randrange(4))]
            values[field.name] = items if len(field.items) > 1 else [item for (item,) in items]
        elif field.name in ("type", "value_type"):
            values[field.name] = rng.choice(value_types)
        elif field.wire == "str":
            values[field.name] = rng.choice(AWKWARD_NAMES)
        else:
            values[field.name] = draw(rng, BITS[wire_of(values["type"]) if field.wire == "value" else field.wire])
    return values


def add_every_event(timeline, rng, draw=edge_value, rounds=8, kinds=None):
    """Each kind of event (by default, each that OTF2 3.0 has) with fields from `draw`, and each type of attribute."""
    time = 1000
    for _ in range(rounds):
        for kind in kinds or [kind for kind in EVENTS if kind not in ADDED_IN_3_2]:
            types = list(Type) if kind == "enter" else rng.sample(list(Type), rng.choice([0, 0, 1, 3]))
            attributes = [(id, type, draw(rng, BITS[wire_of(type)])) for id, type in enumerate(types)]
            time += rng.choice([0, 1, 300])
            timeline.add(time, kind, attributes, **_made_up(EVENTS[kind].fields, draw, rng, list(Type)))


def every_record(seed=1, draw=edge_value):
    """Each kind of definition, marker and event of OTF2 3.0, with fields that mean nothing."""
    rng = random.Random(seed)
    trace = Builder(machine=b"big iron", creator=b'a "test"', description="größe\n".encode())
    trace.properties = {b"TEST::FIRST": b"true", b"TEST::SECOND": b"two words"}
    for id in (2**40 + 1, 0, 7):
        add_every_event(trace.location(f"thread {id}", id=id), rng, draw)
    for round in range(4):
        for kind, layout in DEFINITIONS.items():
            if kind not in ("clock_properties", "location"):
                fields = _made_up(layout.current_fields, draw, rng, list(Type))
                fields.pop("self", None)
                trace.define(kind, **fields)
        trace.mark("marker_definition", self=round, group=f"group {round}", category='a "b"', severity=round)
    for index, text in enumerate([b"", *AWKWARD_NAMES]):
        times = {"time": draw(rng, 64), "duration": draw(rng, 64)}
        trace.mark("marker", **times, marker=index % 4, scope_type=index % 6, scope=draw(rng, 64), text=text)
    return trace


def random_calls(rng, regions, count, untidiness=0.0, start=1000):
    """About `count` enters and leaves. A share of the leaves name any region; without those, all calls are left."""
    enters = {region: Record("enter", {"region": region}) for region in regions}
    leaves = {region: Record("leave", {"region": region}) for region in regions}
    steps, events, stack, time, chance = (0, 0, 1, 7, 90, 1300, 70_000), [], [], start, rng.random
    for step, region in zip(rng.choices(steps, k=count), rng.choices(regions, k=count), strict=True):
        time += step
        if untidiness and chance() < untidiness:
            events.append((time, leaves[region]))
        elif chance() * 12 >= len(stack):
            stack.append(region)
            events.append((time, enters[region]))
        else:
            events.append((time, leaves[stack.pop()]))
    return events if untidiness else events + [(time, leaves[region]) for region in reversed(stack)]


def application(steps=3, **options):
    """Two MPI ranks whose events fill every table. Rank 1 never leaves main."""
    trace = Builder(**options)
    ranks = trace.ranks([0, 1])
    world = trace.communicator("world", [0, 1])
    window = trace.define("rma_win", name="halo", comm=world)
    counters = trace.metric("cycles", "power", unit="#")
    posix = trace.define("io_paradigm", identification="POSIX", name="POSIX")
    file = trace.define("io_regular_file", name="result.dat")
    handle = trace.define("io_handle", name="fd", file=file, io_paradigm=posix)
    for rank, timeline in enumerate(ranks):
        timeline.enter(1000 + rank, "main")
        for step in range(steps):
            time = 2000 + 1000 * step + rank
            load = trace.attribute("load", Type.DOUBLE, double_bits(step / 3))
            timeline.enter(time, "solve", [load]).sample(time + 10, counters, 100 * step, 0.1 * step - rank)
            timeline.enter(time + 100, "MPI_Sendrecv")
            timeline.add(time + 110, "mpi_send", receiver=1 - rank, communicator=world, msg_tag=step, msg_length=64)
            timeline.add(time + 120, "mpi_recv", sender=1 - rank, communicator=world, msg_tag=step, msg_length=64)
            timeline.leave(time + 200, "MPI_Sendrecv").add(time + 300, "mpi_collective_begin")
            timeline.add(time + 350, "mpi_collective_end", collective_op=Collective.BCAST, communicator=world, root=1)
            timeline.add(time + 400, "rma_put", win=window, remote=1 - rank, bytes=512, matching_id=step)
            timeline.add(time + 450, "rma_op_complete_blocking", win=window, matching_id=step)
            timeline.add(time + 500, "io_operation_begin", handle=handle, mode=IoMode.WRITE, bytes_request=9)
            timeline.add(time + 550, "io_operation_complete", handle=handle, bytes_result=8)
            timeline.leave(time + 900, "solve")
    ranks[0].leave(2000 + 1000 * steps, "main")
    return trace


def awkward_names():
    """Each of AWKWARD_NAMES as the name of a process, a thread, a region and a metric."""
    trace = Builder()
    for name in AWKWARD_NAMES:
        trace.location(name, name).call(1, 2, name).sample(3, trace.metric(name, unit=name, description=""), 1)
    return trace


def extreme_values(seed=1):
    """Samples and messages whose neighbours differ by every number of bits, and the oddest doubles."""
    rng, trace = random.Random(seed), Builder()
    integers, reals = trace.metric("integer"), trace.metric("real")
    timeline = trace.location(id=2**64 - 2)
    values = [0, 2**63 - 1, -(2**63), 2**63 - 1, -1, -(2**63), 0]
    values += [rng.getrandbits(bits) - 2**bits // 2 for bits in range(65) for _ in range(130)]
    for value in values:
        timeline.sample(5, integers, value)
    for value in values[::5]:
        timeline.add(5, "mpi_send", msg_length=value % (2**64 - 1), msg_tag=value % 2**31)
    oddest = [0.0, -0.0, 5e-324, 1.7976931348623157e308, math.inf, -math.inf, math.nan, 0.1, 1e22, 1e-7, 123456.0]
    for value in oddest + [sample_value(Type.DOUBLE, rng.getrandbits(64)) for _ in range(300)]:
        timeline.sample(6, reals, value)
    trace.location(id=1).sample(2**62 - 1, integers, 1).add(2**62 - 1, "mpi_send")
    return trace
