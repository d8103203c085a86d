"""Each device's times, from the events of a trace's copy in OTF2 as libotf2 reads them."""

import re
from collections import Counter, defaultdict
from copy import copy
from itertools import pairwise

from .call_tree import CallTree

_STREAM, _ACCELERATOR, _ARTIFICIAL, _DATA_TRANSFER = 2, 2, 31, 30


def _work(names, events):
    """Yields (start, end, kind) in ticks."""
    opened, copies = defaultdict(list), []
    for time, (kind, fields, _) in events:
        if kind == "enter":
            opened[fields["region"]].append(time)
        elif kind == "leave":
            start, role = opened[fields["region"]].pop(), names.regions[fields["region"]]["region_role"]
            name = names.region(fields["region"])
            if role != _ARTIFICIAL and "offloading flush" not in name:
                nccl = re.match("(void )?[nr]ccl", name)
                yield start, time, "communication" if nccl else "copy" if role == _DATA_TRANSFER else "kernel"
        elif kind in ("rma_put", "rma_get"):
            copies.append(time)
        elif kind == "rma_op_complete_blocking":
            yield copies.pop(0), time, "copy"


def _times(work):
    """Counts what is under way between each two edges."""
    changes, active, times = defaultdict(Counter), Counter(), Counter()
    for start, end, kind in work:
        changes[start][kind] += 1
        changes[end][kind] -= 1
    for time, following in pairwise(sorted(changes)):
        active.update(changes[time])
        kinds = set(+active)
        keys = [f"{kind}_ns" for kind in kinds] + ["busy_ns"] * bool(kinds)
        keys += ["hidden_communication_ns"] * (kinds >= {"kernel", "communication"})
        keys += ["hidden_copy_ns"] * (kinds > {"copy"})
        times.update(dict.fromkeys(keys, following - time))
    return times


def devices(trace):
    """For each device with work, its nanoseconds by key, and how many intervals they come from."""
    empty = copy(trace)
    empty.streams = {}
    tree = CallTree(empty)
    names, work = tree.names, defaultdict(list)
    for id, stream in trace.streams.items():
        location = names.locations[id]
        if location["location_type"] == _STREAM:
            has_group = names.groups[location["location_group"]]["location_group_type"] == _ACCELERATOR
            number = not has_group and re.findall(r"\[(\d+):", names.thread(id))
            work[location["location_group"], str(number)] += _work(names, stream.events)
    return [
        ({key: tree.nanoseconds(ticks) for key, ticks in _times(found).items()}, len(found))
        for found in work.values()
        if found
    ]
