"""The OTF2-compatible library has libotf2's writing interface, and records what libotf2 does."""

import pickle
import re
import shutil
import subprocess
import sys

import pytest

from support import otf2_library, raw_text, samples
from support.compare import assert_same
from support.enums import Mapping
from support.otf2_library import LIBRARY, built, environment, link_flags
from support.paths import REPOSITORY
from support.program import info, run
from support.tmill_sections import split

REPLAY = """
import ctypes, pathlib, pickle, sys
from support import libotf2_writer
libotf2_writer._library = ctypes.CDLL(sys.argv[1])
libotf2_writer.write(pickle.load(sys.stdin.buffer), pathlib.Path(sys.argv[2]))
"""


def output_of(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=True, **options).stdout


def assert_same_trace(ours, theirs):
    """Only the archive's own records, with the trace's random id, may differ and stand elsewhere."""
    events, definitions = [], []
    for trace in (ours, theirs):
        events.append(run("print", trace, "--raw", "--by-location").stdout)
        records = raw_text.parse_definitions(run("print", trace, "--raw", "--definitions").stdout)
        for record in records:
            record.fields.pop("trace_id", None)
        definitions.append(sorted(records, key=lambda record: not record.kind.startswith("archive")))
    assert events[1]
    assert_same(*events)
    assert_same(*definitions)


def calls(folder, mode, **options):
    return run(folder, mode, program=built("tests/programs/otf2_calls.c", *link_flags()), env=environment(), **options)


def test_every_writing_function_is_exported_and_nothing_else():
    headers = output_of("cc", "-E", "-P", "-", input="#include <otf2/otf2.h>")
    declared = set(re.findall(r"\b(OTF2_[A-Za-z]+_[A-Z]\w+)\s*\((?!\s*\*)", headers))
    writing = {name for name in declared if not re.search("Reader|Estimator", name)}
    exported = {line.split()[-1] for line in output_of("nm", "-D", "--defined-only", LIBRARY).splitlines()}
    assert len(writing) > 400
    assert writing - exported == set()
    assert exported - writing == {f"OTF2_EvtWriter_Mpi{name}" for name in ("Probe", "Mrecv", "ImrecvRequest", "Imrecv")}


@pytest.mark.parametrize("mapped", [False, True])
def test_every_record_kind_equals_that_of_libotf2(tmp_path, mapped):
    trace = samples.every_record(draw=(lambda rng, _: rng.randrange(6)) if mapped else samples.edge_value)
    for stream, table in zip(trace.streams.values(), [[9, 8, 7], {1: 70_000, 5: 3}] if mapped else [], strict=False):
        stream.mappings = dict.fromkeys(Mapping, table)
        stream.clock_offsets = [(2000, -700), (40_000, 300)]
    command = [sys.executable, "-c", REPLAY, LIBRARY, tmp_path / "ours"]
    subprocess.run(command, input=pickle.dumps(trace), cwd=REPOSITORY / "tests", env=environment(), check=True)
    assert [path.name for path in (tmp_path / "ours").iterdir()] == ["traces.tmill"]
    assert_same_trace(tmp_path / "ours/traces.tmill", trace.write(tmp_path / "theirs"))


def test_the_definitions_that_all_parts_share_are_repaired(tmp_path):
    run(tmp_path, 1, 1, program=built("bench/make-trace.c", *link_flags()), env=environment())
    (part,) = tmp_path.glob("*.tmill/*")
    sound, data = run("print", part.parent).stdout, bytearray(part.read_bytes())
    assert info(part.parent)["events"] <= 8000
    data[next(section for section in split(bytes(data)) if section.tag == b"DEFS").end - 1] ^= 1
    part.write_bytes(data)
    assert run("print", part.parent, "--salvage").stdout == sound


@pytest.mark.parametrize("way", ["preloaded", "linked"])
def test_the_benchmark_writer_unchanged(tmp_path, way):
    plain = built("bench/make-trace.c", "-lotf2")
    program = plain if way == "preloaded" else built("bench/make-trace.c", *link_flags())
    theirs = run(tmp_path / "theirs", 3, 200, program=plain)
    ours = run(tmp_path / "ours", 3, 200, program=program, env=environment(preload=way == "preloaded"))
    assert (ours.stdout, ours.stderr) == (theirs.stdout, "")
    assert_same_trace(tmp_path / "ours/traces.tmill", tmp_path / "theirs")


def test_lists_maps_properties_and_codes_behave_as_in_libotf2(tmp_path):
    theirs = run(tmp_path / "theirs", "helpers", program=built("tests/programs/otf2_calls.c", "-lotf2"))
    assert_same(calls(tmp_path / "ours", "helpers").stdout, theirs.stdout)


def test_a_location_may_be_named_after_its_first_events(tmp_path):
    calls(tmp_path, "late")
    streams = raw_text.parse_events(run("print", tmp_path / "run.tmill", "--raw", "--by-location").stdout)
    assert {location: len(stream.events) for location, stream in streams.items()} == {42: 10_002}


def test_an_exit_without_closing_finishes_the_file_while_threads_write(tmp_path):
    calls(tmp_path, "unclosed")
    assert info(tmp_path / "run.tmill")["events"] >= 4000


def test_a_full_disk_gives_one_message_and_no_failed_call(tmp_path):
    result = calls(tmp_path, "long", file_size=20_000)
    assert len(result.errors) == len(result.stderr.splitlines()) == 1
    assert "run.tmill" in result.stderr


def test_an_earlier_recording_is_kept(tmp_path):
    calls(tmp_path, "late")
    assert "earlier recording" in calls(tmp_path, "long", status=17).errors[0]
    assert info(tmp_path / "run.tmill")["events"] == 10_002


def test_otf2_config_follows_a_move(tmp_path):
    moved = shutil.copy(otf2_library.CONFIG, tmp_path)
    assert link_flags(moved)[-3:] == [f"-L{tmp_path}", f"-Wl,-rpath,{tmp_path}", "-ltracemill-otf2"]
    assert "Usage" in run("--unknown", program=moved, status=2).stderr
