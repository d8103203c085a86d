"""Profiles of very deep and very broad call trees."""

import tarfile

import numpy as np
import pytest

from support import byte_writer, long_traces
from support.builder import Builder
from support.model import Record
from support.profiles import profile
from support.program import run

DEPTH, FRAMES, BREADTH = 100_000, 2048, 1000
MIB = 2**20


def cube_nodes_and_visits(found):
    """Without pycubexr, which recurses, and is slow. Visits is the first metric."""
    with tarfile.open(f"{found.prefix}.cubex") as archive:
        nodes = archive.extractfile("anchor.xml").read().count(b"<cnode ")
        return nodes, np.frombuffer(archive.extractfile("0.data").read(), "<u8", offset=len("CUBEX.DATA")).sum()


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    trace = Builder()
    enter, leave = (Record(kind, {"region": trace.region("f")}) for kind in ("enter", "leave"))
    trace.location().extend(enumerate([enter] * DEPTH + [leave] * DEPTH))
    return byte_writer.write(trace, tmp_path_factory.mktemp("deep"))


def test_deep_recursion_in_files(tmp_path, deep):
    found, total = profile(deep, tmp_path, file_size=64 * MIB), 2 * DEPTH - 1
    assert found.json["TotalFunctions"] == found.json["TotalCalls"] == DEPTH
    assert found.functions["f"]["inclusive_ns"] == found.functions["f"]["exclusive_ns"] == total
    stacks = {len(stack): time for stack, time in found.folded.items()}
    assert stacks == dict.fromkeys(range(1, FRAMES), 2) | {FRAMES: total - 2 * (FRAMES - 1)}
    assert found.bytes("dot").count(b" -> ") == DEPTH - 1
    assert cube_nodes_and_visits(found) == (DEPTH, DEPTH)


def test_folded_stacks_are_not_cut_in_silence(tmp_path, deep):
    (warning,) = run("profile", deep, "--folded", "-o", tmp_path / "deep").warnings
    assert f"{DEPTH - FRAMES} (first: a call path below frame {FRAMES} of a folded stack" in warning


def test_deep_recursion_on_the_terminal_grows_with_the_depth_and_not_its_square(tmp_path, deep):
    with open(tmp_path / "tree", "wb") as file:
        run("profile", deep, "--tree", stdout=file, file_size=64 * MIB)
    assert (tmp_path / "tree").read_bytes().count(b" f\n") == DEPTH


def test_a_million_call_paths(tmp_path):
    trace = Builder()
    regions = [trace.region(f"f{index}") for index in range(BREADTH)]
    pairs = [[Record(kind, {"region": region}) for kind in ("enter", "leave")] for region in regions]
    timeline = trace.location()
    for time, (enter, leave) in enumerate(pairs):
        last = pairs[-1][1]
        inner = [(time, record) for pair in pairs for record in pair][:-1]
        timeline.extend([(time, enter), *inner, (time + 1, last), (time + 1, leave)])
    found = profile(byte_writer.write(trace, tmp_path / "trace"), tmp_path, "--top", 3, memory=2048 * MIB)
    paths = BREADTH + BREADTH**2
    assert found.json["TotalFunctions"] == found.json["TotalCalls"] == paths
    assert {row["calls"] for row in found.summary["functions"]} == {BREADTH + 1}
    assert found.folded == {(f"f{index}", f"f{BREADTH - 1}"): 1 for index in range(BREADTH)}
    assert len(found.dot) == 6
    assert cube_nodes_and_visits(found) == (paths + 1, paths)


def test_thousands_of_locations_need_few_open_files(tmp_path):
    anchor, trace = long_traces.repeated(tmp_path / "trace", locations=3000, events=40)
    found = profile(anchor, tmp_path, "-j", 4, open_files=64)
    calls = 3000 * len(trace.streams[0].events) // 2
    assert found.json["TotalCalls"] == cube_nodes_and_visits(found)[1] == calls
    assert found.summary["wall_time_ns"]["one_thread_active"] == 0
