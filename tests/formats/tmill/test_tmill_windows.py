"""Windows and summaries give what all the events would, and touch only the blocks that they need."""

import random

import pytest

from support import byte_writer, tmill_traces
from support.builder import Builder
from support.model import Record
from support.program import run
from support.tmill_commands import ROWS, SUMMARIES, assert_same_results, saved, to_tmill, window
from support.tmill_sections import blocks, spoiled

COMMANDS = ["print --raw", "info --json", "profile --json --folded -o OUT", ROWS]


@pytest.fixture(scope="module")
def old(tmp_path_factory):
    return byte_writer.write(tmill_traces.several_blocks(), tmp_path_factory.mktemp("otf2"))


@pytest.fixture(scope="module")
def new(old, tmp_path_factory):
    return to_tmill(old, tmp_path_factory.mktemp("tmill"))


def segments(file, location):
    return [part for block in blocks(file.read_bytes()) for part in block.segments if part.location == location]


def test_only_a_block_under_very_deep_calls_lacks_its_opening(new):
    assert [[part.pairing for part in segments(new, id)] for id in (0, 1)] == [[2, 2, 2, 2], [2, 0, 2, 2]]


@pytest.mark.parametrize("location", [0, 1])
@pytest.mark.parametrize("number", [0, 1, 2, 3])
def test_windows_at_the_end_of_a_block(fresh, old, new, location, number):
    edge = segments(new, location)[number].greatest
    for start, end in [(edge - 10**6, edge), (edge, edge), (edge + 1, edge + 10**6)]:
        assert_same_results(new, old, fresh, COMMANDS[:1] if start == end else COMMANDS, *window(start, end))


@pytest.mark.parametrize("seed", range(4))
def test_random_windows_with_other_filters(fresh, old, new, seed):
    rng = random.Random(seed)
    start = rng.randrange(segments(new, 0)[-1].greatest)
    others = [("--exclude", "f1*"), ("--processes", "first"), ("--exclude", "main", "-j", 1), ("-j", 5)][seed]
    assert_same_results(new, old, fresh, COMMANDS, *window(start, start + 10 ** rng.randrange(6, 10)), *others)


def test_the_whole_of_it(fresh, old, new):
    assert_same_results(new, old, fresh, [*SUMMARIES, ROWS, "check"])


@pytest.mark.parametrize("share", [0.1, 0.7, 0.95])
def test_a_window_touches_no_other_block(fresh, new, share):
    start = int(segments(new, 0)[-1].greatest * share)
    end, data = start + 10**6, new.read_bytes()
    needed = [b for b in blocks(data) if any(part.least <= end and part.greatest >= start for part in b.segments)]
    others = [block for block in blocks(data) if block not in needed]
    assert len(others) >= 5
    assert_same_results(saved(spoiled(data, others), fresh()), new, fresh, COMMANDS, *window(start, end))
    (error,) = run("info", saved(spoiled(data, needed[:1]), fresh()), *window(start, end), status=1).errors
    assert f"byte {needed[0].offset}: " in error


def test_summaries_touch_no_block(fresh, new):
    data = new.read_bytes()
    hollow = saved(spoiled(data, blocks(data)), fresh())
    assert_same_results(hollow, new, fresh, [*SUMMARIES, "profile --tree", "profile --rank 1", "print --definitions"])
    assert "corrupt" in run("info", hollow, "--recount", status=1).errors[0]


def test_a_time_far_ahead_holds_back_the_blocks_after_it(fresh):
    trace = Builder()
    call = [Record(kind, {"region": trace.region("a")}) for kind in ("enter", "leave")]
    trace.location().enter(0, "main").extend((200_000 if i == 500 else i, call[i % 2]) for i in range(260_000))
    old = byte_writer.write(trace, fresh())
    new = to_tmill(old, fresh())
    for start, end in [(400, 600), (130_000, 130_100), (199_999, 200_000), (200_001, 200_100), (250_000, 250_100)]:
        assert_same_results(new, old, fresh, COMMANDS[:3], *window(start, end))
