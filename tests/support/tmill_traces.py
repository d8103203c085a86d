"""Made-up traces that reach the corners of the .tmill coder."""

import random

from . import samples
from .builder import Builder
from .enums import Type
from .model import Record


def every_step(count=300):
    """Metrics whose columns between them take every step."""
    rng, trace = random.Random(1), Builder()
    metric = trace.metric("constant", "counter", "near it", "few", "pattern", "decimal", "binary", "outliers")
    timeline, counter = trace.location().play("+a +b -b", step=3).sample(9, trace.metric("once"), 1), 0
    few, pattern = [rng.getrandbits(40) for _ in range(5)], [rng.randrange(200) for _ in range(50)]
    for i in range(count):
        counter += rng.randrange(10**6)
        reals = rng.randrange(-999, 9999) / 100, rng.randrange(9999) / 1024
        outlier = 10**6 + rng.randrange(9) if i % 40 else 0
        values = 7, counter, counter + rng.randrange(3), rng.choice(few), pattern[i % 50], *reals, outlier
        timeline.sample(1000 * (i + 1) + rng.randrange(20), metric, *values)
    timeline.play("+b -b +b -b -a", start=1000 * (count + 2), step=7)
    return trace


def two_blocks():
    """A location that is too long for one block. A region, a calling context and a cut call are open throughout."""
    trace = Builder()
    context = trace.define("calling_context", region=trace.region("sampled"))
    timeline = trace.location().play("+main +outer +cut -outer", step=1)
    timeline.add(4, "calling_context_enter", calling_context=context)
    call = [Record(kind, {"region": trace.region("work")}) for kind in ("enter", "leave")]
    timeline.extend((10 + i // 5000, call[i % 2]) for i in range(125_000))
    timeline.leave(50, "cut").add(60, "calling_context_leave", calling_context=context).leave(70, "main")
    return trace


def _series(rng):
    """A source of the values of one column, of some random habit."""
    state, few = rng.getrandbits(rng.randrange(1, 65)), [samples.edge_value(rng, 64) for _ in range(rng.randint(1, 9))]
    bits, factor, habit = rng.randrange(65), rng.choice([1, 1, 3, 1000, 2**40]), rng.randrange(7)
    divisor = rng.choice([1, 10, 1000, 10**9, 2, 2**20])
    while True:
        state += factor * rng.getrandbits(bits)
        if rng.random() < 0.004 or habit == 0:
            yield samples.edge_value(rng, 64)
        elif habit < 3:
            yield (state if habit == 1 else factor * (rng.getrandbits(bits) - 2**bits // 2)) % 2**64
        elif habit < 5:
            yield few[rng.randrange(len(few)) if habit == 3 else state % len(few)]
        else:
            yield rng.choice([-1, 1, 1]) * ((state if habit == 5 else rng.getrandbits(bits)) % 2**40) / divisor


def _nested_loops(rng, regions, depth):
    body = []
    for _ in range(rng.randint(1, 3)):
        fields = {"region": rng.choice(regions)}
        inside = _nested_loops(rng, regions, depth - 1) if depth else []
        body += [Record("enter", fields), *inside, Record("leave", fields)] * rng.choice([1, 1, 2, 3, 9])
    return body[:3000]


def random_trace(seed):
    """A location of each sort: loops, untidy calls, calls that never repeat, samples, and any record at any time."""
    rng, trace = random.Random(seed), Builder(resolution=[10**9, 2_400_000_123, 1000][seed % 3], offset=seed * 400)
    regions = [trace.region(f"f{i}") for i in range(rng.randint(2, 12))]
    trace.attribute("note", Type.UINT64, 0)
    loops, untidy, unique, sampled, wild, _ = (trace.location(f"t{i}", f"p{i % 2}", id=7 * i) for i in range(6))
    time = 0
    loops.extend((time := time + rng.getrandbits(rng.randrange(14)), edge) for edge in _nested_loops(rng, regions, 3))
    calls = samples.random_calls(rng, regions, rng.randrange(1, 2000), untidiness=0.1)
    untidy.extend((time - (rng.randrange(900) if rng.random() < 0.05 else 0), edge) for time, edge in calls)
    for i in range(rng.randrange(300)):
        unique.call(1000 * i, 1000 * i + rng.randrange(1000), f"only {i}")
    metric, sources = trace.metric(*"abcdefgh"), [_series(rng) for _ in range(6)]
    for i in range(rng.choice([9, 70, 300, 700])):
        values = [next(source) for source in sources]
        sampled.sample(5000 * i + rng.randrange(9), metric, *values, values[0], values[1])
    samples.add_every_event(wild, rng, rounds=1)
    if seed % 2:
        wild.events[:] = [(samples.edge_value(rng, 64), record) for _, record in wild.events]
    return trace


def several_blocks():
    """Two locations of four blocks. The first is untidy and has calling contexts. The second one's calls are too deep
    for its second block to have an opening."""
    rng, trace = random.Random(1), Builder()
    regions = [trace.region(f"f{i}") for i in range(4)]
    edges = {}
    for region in regions[:2]:
        context = {"calling_context": trace.define("calling_context", region=region)}
        edges["enter", region] = Record("calling_context_enter", context | {"unwind_distance": 1})
        edges["leave", region] = Record("calling_context_leave", context)
    events = samples.random_calls(rng, regions, 400_000, untidiness=0.002)
    events = [(time, edges.get((record.kind, record.fields["region"]), record)) for time, record in events]
    for place in range(1000, len(events), 9973):
        events[place] = (events[place][0] - 900, events[place][1])
    trace.location("untidy", "first").enter(0, "main").extend(events)
    deep = trace.location("deep", "second").play("+deep " * 1100, step=0)
    deep.extend(samples.random_calls(rng, regions[:1], 150_000))
    deep.play("-deep " * 1097, start=deep.events[-1][0], step=0)
    deep.extend(samples.random_calls(rng, regions[:2], 250_000, start=deep.events[-1][0]))
    return trace
