"""Locations that are read in another order than they share blocks in."""

import pytest

from support import byte_writer, recording
from support.builder import Builder
from support.compare import assert_same
from support.fault_injection import Scene
from support.program import info, run
from support.tmill_commands import PRINT, ROWS, assert_same_results, saved, to_tmill, window
from support.tmill_sections import blocks, join, split

BLOCKS, SHARERS = 20, 30


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """A trace whose neighbouring locations are in different blocks, and the same as `convert` stores it."""
    folder, trace = tmp_path_factory.mktemp("scattered").resolve(), Builder()
    for id in range(BLOCKS * SHARERS):
        start, own = 200 * id, trace.location(process=f"p{id % BLOCKS}", id=id)
        own.play(f"+a +b{id % 7} -b{id % 7} +c -c +c -c", start).add(start + 90, "mpi_send", msg_length=id)
        own.leave(start + 100 + id % 11, "a", [trace.attribute("size", 4, id)])
    tidy = to_tmill(byte_writer.write(trace, folder / "otf2"), folder)
    shared = [
        block
        for number in range(BLOCKS)
        for block in blocks(to_tmill(tidy, folder / f"part{number}", "--processes", f"p{number}").read_bytes())
    ]
    assert [len(block.segments) for block in shared] == [SHARERS] * BLOCKS
    return saved(join(split(tidy.read_bytes())[:2] + shared), folder / "scattered"), tidy


def test_the_results_are_the_same(files, fresh):
    assert_same_results(*files, fresh, [PRINT[0], "print --raw", "check -j 3", "profile --tree", ROWS])
    assert_same_results(*files, fresh, PRINT[:1], *window(50_020, 90_020))
    scattered, tidy = (info(file, "--structure") for file in files)
    assert scattered["events"] == tidy["events"]


@pytest.mark.parametrize("command", ["check -j 1", "print --raw"])
def test_a_block_is_read_a_few_times_and_not_for_each_location(files, tmp_path, command):
    (place := tmp_path.resolve() / "place").mkdir()
    scene = Scene([*command.split(), files[0]], files[0].parent, place).rehearse()
    assert BLOCKS <= sum(step.path == files[0] for step in scene.of_kind("read")) < 10 * BLOCKS


def test_the_structure_is_found_afresh_in_place_of_reading_a_block_again_and_again(files, tmp_path):
    program = recording.build("tests/programs/walk.c", tmp_path)
    scattered, tidy = (
        [line.split("\t") for line in run(file, 0, 99, 1, program=program).text.splitlines()] for file in files
    )
    assert_same(*([item[:7] + item[12:] for item in items] for items in (scattered, tidy)))  # all but the statistics
    counts = [int(item[8]) for item in scattered if item[2] == "loop"]
    assert (counts[0], counts[-1]) == (2 * SHARERS, 2)  # in the stored block, and in the location alone
