"""A damaged Pallas trace gives a result or a located error, and --salvage reads what is sound."""

import random
import re
import shutil

import pytest

from support import needs
from support.pallas_writer import EVENT, LOOP, NONE, SEQUENCE, Loop, Token, Trace, call, enter, pack, send
from support.program import info, run

THREAD = "archive_0/thread_0"
LOCATED = re.compile(r"\.(pallas|dat): byte \d+: ")


def two_threads(folder, **settings):
    trace = Trace(**settings).regions("f").thread([Loop(1500, [send(0)])])
    return trace.thread(call(0), id=1, archive=1, own=True).write(folder)


def assert_damaged(trace, file, fault, sound_events):
    (error,) = run("info", trace, status=1, memory=2**30).errors
    assert error.startswith(f"{trace.parent / file}: byte ") and fault in error and "--salvage" in error
    assert info(trace, "--salvage")["events"] == sound_events


@pytest.mark.parametrize(
    ("bad", "fault"),
    [
        (Token(SEQUENCE, 99), "names nothing"),
        (Token(LOOP, 0), "names nothing"),
        (Token(0, 0), "names nothing"),
        (Token(EVENT, 0), "has no time left"),
        (Loop(0, [enter(5)]), "empty sequence or loop"),
        (Loop(NONE, [Loop(NONE, [])]), "empty sequence or loop"),
        (Loop(NONE, [Loop(NONE, [Token(EVENT, 0)])]), "has no time left"),
        ([Token(SEQUENCE, 1)], "holds itself"),
    ],
)
def test_a_grammar_that_cannot_be_followed_ends_its_thread(tmp_path, bad, fault):
    trace = Trace().thread([enter(0), bad, enter(1)]).thread(call(0), id=1).write(tmp_path)
    assert_damaged(trace, f"{THREAD}/thread.pallas", fault, 3)


def test_events_that_the_grammar_leaves_out_are_not_lost_silently(tmp_path):
    trace = two_threads(tmp_path)
    file = tmp_path / THREAD / "thread.pallas"
    file.write_bytes(file.read_bytes().replace(pack("IQ", 1500, 1), pack("IQ", 1400, 1)))
    assert_damaged(trace, f"{THREAD}/thread.pallas", "leaves out 100 events", 1402)


@pytest.mark.parametrize("compression", ["None", "ZSTD", "Histogram"])
def test_only_the_events_of_a_corrupt_block_are_lost(tmp_path, compression):
    trace = two_threads(tmp_path, compression=compression)
    file = tmp_path / THREAD / "event_durations.dat"
    file.write_bytes(file.read_bytes()[:8] + b"\xff" * 8 + file.read_bytes()[16:])
    assert_damaged(trace, f"{THREAD}/event_durations.dat", "its 1000 events are lost", 502)


def test_only_the_attributes_are_lost_with_a_corrupt_list(tmp_path):
    attributes = {0: [(0, b"\1")], 2: [(0, b"ten bytes!")]}
    trace = Trace().thread([Loop(3, call(0))], attributes=attributes).write(tmp_path)
    assert_damaged(trace, f"{THREAD}/thread.pallas", "an attribute has a size", 6)
    assert run("print", trace, "--salvage").text.count("@") == 1


@pytest.mark.parametrize(
    ("file", "sound_events"),
    [(f"{THREAD}/thread.pallas", 2), (f"{THREAD}/event_durations.dat", 2), ("archive_1/archive.pallas", 1502)],
)
def test_a_missing_file_is_named(tmp_path, file, sound_events):
    trace = two_threads(tmp_path)
    (tmp_path / file).unlink()
    assert_damaged(trace, file, "missing", sound_events)


def test_a_missing_archive_is_named(tmp_path):
    trace = two_threads(tmp_path)
    shutil.rmtree(tmp_path / "archive_1")
    assert_damaged(trace, "archive_1/archive.pallas", "missing", 1500)


def test_threads_are_found_by_their_folders_when_the_main_file_is_cut(tmp_path):
    trace = two_threads(tmp_path)
    trace.write_bytes(trace.read_bytes()[:60])
    assert_damaged(trace, "trace.pallas", "cannot hold", 1502)


def small_trace(folder, compression):
    trace = Trace(compression=compression, encoding="Masking").regions("f")
    trace.main.groups, trace.main.comms = {0: (1000, 5, 4, [0])}, {0: (1000, 0, NONE)}
    trace.archive(0).attributes, trace.archive(0).metadata = {0: (1000, 1000, 3)}, {"k": "v"}
    root = [Loop(5, call(0)), send(0)]
    return trace.thread(root, times=range(1, 9999, 99), attributes={2: [(0, b"1234")]}, own=True).write(folder)


@pytest.mark.parametrize(
    ("file", "compression"),
    [
        ("trace.pallas", "None"),
        ("archive_0/archive.pallas", "None"),
        (f"{THREAD}/thread.pallas", "ZSTD"),
        *((f"{THREAD}/event_durations.dat", name) for name in ("None", "ZSTD", "ZSTD_Histogram", "ZFP")),
    ],
)
def test_a_cut_or_changed_byte_gives_a_result_or_a_located_error(tmp_path, file, compression):
    trace = small_trace(tmp_path, compression)
    if "needs libzfp" in run("info", trace, status=None).stderr:
        needs.missing("a build with libzfp")
    sound, choices = (tmp_path / file).read_bytes(), random.Random(1)
    for at in range(len(sound)):
        (tmp_path / file).write_bytes(sound[:at])
        assert LOCATED.search(run("print", trace, status=1).stderr), at
        changed = sound[at] ^ choices.choice([1, 4, 0x80, 0xFF])
        (tmp_path / file).write_bytes(sound[:at] + bytes([changed]) + sound[at + 1 :])
        command = choices.choice(["print", "print --salvage", "check -j 1", "profile --salvage -j 1"])
        result = run(*command.split(), trace, status=None, memory=2**30)
        said = result.stderr + result.stdout.decode(errors="replace")
        assert result.status == 0 or (result.status == 1 and LOCATED.search(said)), (at, said)
        assert "out of memory" not in said, at
