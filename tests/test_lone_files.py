"""Perfetto and VTF3 files appear whole or not at all, and replace only their own kind."""

import signal

import pytest

from support import long_traces
from support.databases import stop_when
from support.paths import snapshot
from support.program import run, start

NAMES = ["out.pftrace", "out.json", "out.vtf"]


@pytest.mark.parametrize("name", NAMES)
def test_earlier_output_is_replaced_only_with_force(anchor, place, name):
    out = place / "new" / name
    run("convert", anchor, "-o", out, "--until", "2us")
    before = snapshot(place)
    assert "--force" in run("convert", anchor, "-o", out, status=1).errors[0]
    assert snapshot(place) == before
    run("convert", anchor, "-o", out, "--force")
    assert snapshot(place).keys() == before.keys() and snapshot(place) != before


@pytest.mark.parametrize("to", ["perfetto", "vtf3", "vtf3 --binary"])
def test_under_another_name_only_the_same_kind_is_replaced(anchor, place, to):
    for _ in range(2):
        run("convert", anchor, "-o", place / "out", "--force", "--to", *to.split())
    before = snapshot(anchor.parent)
    for part in (anchor, anchor.parent / "traces" / "0.evt"):
        (error,) = run("convert", anchor, "-o", part, "--force", "--to", *to.split(), status=1).errors
        assert "never replaced" in error
    assert snapshot(anchor.parent) == before


@pytest.mark.parametrize("name", NAMES)
def test_a_full_disk_leaves_nothing(anchor, tmp_path, place, name):
    run("convert", anchor, "-o", tmp_path / name)
    size = (tmp_path / name).stat().st_size
    for room in (0, size // 2, size - 1):
        assert run("convert", anchor, "-o", place / name, file_size=room, status=1).errors
        assert snapshot(place) == {}


@pytest.mark.parametrize("name", NAMES)
def test_damage_leaves_nothing_unless_it_is_salvaged(anchor, place, name):
    events = anchor.parent / "traces" / "1.evt"
    events.write_bytes(events.read_bytes()[:300])
    assert "--salvage" in run("convert", anchor, "-o", place / name, status=1).errors[0]
    assert snapshot(place) == {}
    warnings = run("convert", anchor, "-o", place / name, "--salvage").warnings
    assert sum("salvaged" in line for line in warnings) == 1
    assert b"MPI_Sendrecv" in (place / name).read_bytes()


@pytest.fixture(scope="module")
def endless(tmp_path_factory):
    return long_traces.repeated(tmp_path_factory.mktemp("endless"), locations=1000, events=50_000)[0]


@pytest.mark.parametrize("name", NAMES)
def test_an_interrupted_run_leaves_nothing(endless, place, name):
    stop_when(start("convert", endless, "-o", place / name), signal.SIGINT, lambda: any(place.rglob(name)))
    assert snapshot(place) == {}
