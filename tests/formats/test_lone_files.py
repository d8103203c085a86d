"""Perfetto and VTF3 files replace only their own kind."""

import pytest

from support.paths import snapshot
from support.program import run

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


def test_other_json_is_never_replaced(anchor, place):
    (place / "colours.json").write_text('{"main": "red"}')
    assert "never replaced" in run("convert", anchor, "-o", place / "colours.json", "--force", status=1).errors[0]
    assert (place / "colours.json").read_text() == '{"main": "red"}'


@pytest.mark.parametrize("name", NAMES)
def test_damage_leaves_nothing_unless_it_is_salvaged(anchor, place, name):
    events = anchor.parent / "traces" / "1.evt"
    events.write_bytes(events.read_bytes()[:300])
    assert "--salvage" in run("convert", anchor, "-o", place / name, status=1).errors[0]
    assert snapshot(place) == {}
    warnings = run("convert", anchor, "-o", place / name, "--salvage").warnings
    assert sum("salvaged" in line for line in warnings) == 1
    assert b"MPI_Sendrecv" in (place / name).read_bytes()
