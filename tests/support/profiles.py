"""Writes a trace's profile in every form, and reads those back."""

import json
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest

from . import dot, expected_profile
from .builder import Builder
from .compare import assert_same
from .cube import Cube
from .program import Result, run

ALL_FORMS = ("--json", "--dot", "--cube", "--folded")


@dataclass
class Profile:
    prefix: Path
    result: Result

    def bytes(self, extension):
        return Path(f"{self.prefix}.{extension}").read_bytes()

    @cached_property
    def json(self):
        return json.loads(self.bytes("json").decode(), parse_constant=lambda word: pytest.fail(f"{word} in JSON"))

    @property
    def summary(self):
        return self.json["Summary"]

    @property
    def functions(self):
        return {row["name"]: row for row in self.summary["functions"]}

    @cached_property
    def cube(self):
        return Cube(f"{self.prefix}.cubex")

    @property
    def dot(self):
        return dot.parse(self.bytes("dot").decode())

    @property
    def folded(self):
        return parse_folded(self.bytes("folded"))


def parse_folded(data):
    """The nanoseconds of each stack that has any."""
    *lines, rest = data.decode().split("\n")
    assert rest == ""
    stacks = Counter()
    for line in lines:
        stack, _, nanoseconds = line.rpartition(" ")
        assert nanoseconds.isdigit()
        stacks[tuple(stack.split(";"))] += int(nanoseconds)
    return dict(+stacks)


def profile(trace, folder, *arguments, forms=ALL_FORMS, **options):
    """Profiles an archive, or a Builder's trace as libotf2 writes it, into `folder/run.*`."""
    anchor = trace.write(folder / "trace") if isinstance(trace, Builder) else trace
    folder.mkdir(exist_ok=True)
    return Profile(folder / "run", run("profile", anchor, *forms, "-o", folder / "run", *arguments, **options))


def _assert_kernels_only_moved(found, tree, kernels):
    """The call paths are the tree's, once each kernel is taken from under its launch."""

    def unlinked(values, known):
        sums = Counter()
        for (path, *place), value in values.items():
            path = tuple(name for name in path if name != "(all)")
            moved = known is not None and (path, *place) not in known and path[-1] in kernels
            sums[(path[-1:] if moved else path, *place)] += value
        return sums

    wanted = {(stack,): time for stack, time in expected_profile.folded(tree).items()}
    stacks = unlinked({(stack,): time for stack, time in found.folded.items()}, wanted)
    assert stacks == pytest.approx(wanted, abs=20)
    for metric, values in expected_profile.cube_values(tree).items():
        wanted = unlinked(values, None)
        assert unlinked(found.cube.values(metric), wanted) == pytest.approx(wanted, rel=1e-12), metric


def assert_agrees(found, tree, unexcluded=None):
    """The JSON, the folded stacks and the CUBE file hold the numbers of a call_tree.CallTree.

    The split by kind follows `unexcluded`, if the profile has exclusions."""
    keys = expected_profile.json_keys(tree)
    assert {key: found.json[key] for key in keys} == keys

    rows = list(expected_profile.function_rows(tree))
    columns = list(rows[0])
    assert_same(*(sorted([row[key] for key in columns] for row in side) for side in (found.summary["functions"], rows)))
    times = [row["exclusive_ns"] for row in found.summary["functions"]]
    assert times == sorted(times, reverse=True)
    assert found.summary["distinct_functions"] == len(rows)
    one, several = map(tree.nanoseconds, tree.wall_times())
    assert found.summary["wall_time_ns"] == {"one_thread_active": one, "several_threads_active": several}
    whole = unexcluded or tree
    on_streams = [
        (whole.named(path), cell.exclusive)
        for path, cells in whole.cells.items()
        for location, cell in cells.items()
        if expected_profile.is_stream(whole, location)
    ]
    total = tree.nanoseconds(sum(end - start for start, end in whole.busy) - sum(time for _, time in on_streams))
    assert found.summary["cpu_time_ns"]["total"] == pytest.approx(total, abs=0 if tree.clock.resolution == 1e9 else 5)

    if on_streams:
        _assert_kernels_only_moved(found, tree, {path[0] for path, _ in on_streams})
        return
    assert_same(sorted(found.folded.items()), sorted(expected_profile.folded(tree).items()))
    for metric, values in expected_profile.cube_values(tree).items():
        stored = found.cube.values(metric)
        assert_same(sorted(stored), sorted(values))
        np.testing.assert_allclose([stored[key] for key in values], list(values.values()), rtol=1e-12, err_msg=metric)
