"""What each output of `profile` must hold for a call_tree.CallTree."""

import re
from collections import Counter, defaultdict

from .enums import Paradigm

_PARADIGMS = (
    "UNKNOWN USER COMPILER OPENMP MPI CUDA MEASUREMENT_SYSTEM PTHREAD HMPP OMPSS HARDWARE GASPI UPC SHMEM".split()
    + ["UNKNOWN"] * 8
)
_TRAFFIC = {
    "Messages": {"Bytes": ("met_p2pbytessend", "met_p2pbytesrecv"), "Count": ("met_p2psendcomm", "met_p2precvcomm")},
    "CollectiveOperations": {
        "Bytes": ("met_collopbytesout", "met_collopbytesin"),
        "Count": ("met_collopcomm_send", "met_collopcomm_recv"),
    },
}


def _paradigm_names(tree):
    """A function that names the paradigm of a path."""
    own = {fields["paradigm"]: fields["name"] for kind, fields, _ in tree.trace.definitions if kind == "paradigm"}

    def name(path):
        id = tree.names.regions.get(path[-1], {"paradigm": Paradigm.UNKNOWN})["paradigm"] if path else Paradigm.MPI
        return tree.names.strings[own[id]] if id in own else _PARADIGMS[id] if id < len(_PARADIGMS) else "COMPUTE"

    return name


def json_keys(tree):
    """The keys of otf-profiler that follow from the call tree."""
    paradigm, functions, totals = _paradigm_names(tree), defaultdict(Counter), Counter()
    for path, cells in tree.cells.items():
        visits, largest = sum(cell.visits for cell in cells.values()), max(cell.exclusive for cell in cells.values())
        functions[paradigm(path)].update(Count=visits, Time=largest)
        totals["ParallelRegionTime" if len(cells) > 1 else "SerialRegionTime"] += largest
        totals.update(TotalFunctions=1, TotalCalls=visits)
    keys = {key: totals[key] for key in ("ParallelRegionTime", "SerialRegionTime", "TotalFunctions", "TotalCalls")}
    keys["Functions"] = {name: dict(entry) for name, entry in functions.items()}
    for key, parts in _TRAFFIC.items():
        keys[key] = {name: {} for name in functions}
        for part, metrics in parts.items():
            for (path, _), amount in (item for metric in metrics for item in tree.traffic[metric].items()):
                entry = keys[key].setdefault(paradigm(path), {})
                if amount:
                    entry[part] = entry.get(part, 0) + amount
    return keys


def is_stream(tree, location):
    return tree.names.locations[location]["location_type"] == 2


def function_rows(tree):
    """The rows of the summary without their kinds, in no order."""
    paradigm, paths = _paradigm_names(tree), defaultdict(list)
    for path, cells in tree.cells.items():
        for location, cell in cells.items():
            paths[path[-1], is_stream(tree, location)].append((path, location, cell))
    for (region, _), found in paths.items():
        cells = [cell for *_, cell in found]
        outermost = [cell for path, _, cell in found if region not in path[:-1]]
        yield {
            "name": tree.names.region(region),
            "paradigm": paradigm((region,)),
            "calls": sum(cell.visits for cell in cells),
            "inclusive_ns": tree.nanoseconds(sum(cell.inclusive for cell in outermost)),
            "exclusive_ns": tree.nanoseconds(sum(cell.exclusive for cell in cells)),
            "min_ns": tree.nanoseconds(min(min(cell.durations) for cell in cells)),
            "max_ns": tree.nanoseconds(max(max(cell.durations) for cell in cells)),
            "locations": len({location for _, location, _ in found}),
        }


def frame(name):
    """A name in folded stacks."""
    return re.sub(r"[\x00-\x1f\x7f]", " ", name).replace(";", ":")


def folded(tree, only=None):
    stacks = Counter()
    for path, cells in tree.cells.items():
        ticks = sum(cell.exclusive for location, cell in cells.items() if only in (None, location))
        stacks[tuple(map(frame, tree.named(path)))] += tree.nanoseconds(ticks)
    return dict(+stacks)


def cube_values(tree):
    """By metric, as cube.Cube.values gives them."""
    names, values = tree.names, defaultdict(Counter)
    has_one_root = sum(len(path) == 1 for path in tree.cells) == 1
    outside = any(not path for amounts in tree.traffic.values() for path, _ in amounts)
    root = () if has_one_root and not outside else ("(all)",)

    def key(path, location):
        group = names.groups[names.locations[location]["location_group"]]
        return root + tree.named(path), names.strings[group["name"]], names.thread(location)

    for path, cells in tree.cells.items():
        for location, cell in cells.items():
            values["visits"][key(path, location)] += cell.visits
            values["time"][key(path, location)] += cell.exclusive / tree.clock.resolution
    for metric, amounts in tree.traffic.items():
        for (path, location), amount in amounts.items():
            values[metric][key(path, location)] += amount
    return {metric: dict(+found) for metric, found in values.items()}
