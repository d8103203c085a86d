"""A .tmill file replaces only what it may."""

import pytest

from support.paths import snapshot
from support.program import info, run


@pytest.fixture
def out(place):
    return place / "run.tmill"


def test_one_file_appears_with_its_parents_and_follows_the_umask(anchor, out):
    file = out.parent / "a" / "any name"
    assert run("convert", anchor, "-o", file, "--to", "tmill", umask=0o027).stdout == b""
    assert set(snapshot(out.parent)) == {"a", "a/any name"}
    assert file.stat().st_mode & 0o777 == 0o640
    assert info(file)["format"] == "tmill"


def test_an_earlier_file_is_replaced_only_with_force(anchor, out):
    out.write_bytes(b"earlier")
    assert "--force" in run("convert", anchor, "-o", out, status=1).errors[0]
    assert snapshot(out.parent) == {out.name: b"earlier"}
    run("convert", anchor, "-o", out, "--force")
    assert (list(snapshot(out.parent)), info(out)["events"]) == ([out.name], 81)


def test_force_spares_a_folder(anchor, out):
    out.mkdir()
    (out / "mine").write_bytes(b"1")
    run("convert", anchor, "-o", out, "--force", status=1)
    assert snapshot(out.parent) == {out.name: None, f"{out.name}/mine": b"1"}


def test_force_spares_the_input(anchor, out):
    run("convert", anchor, "-o", out)
    before = snapshot(out.parent.parent)
    for source, target in [(out, out), (anchor, anchor), (anchor, anchor.parent / "traces" / "0.evt")]:
        assert run("convert", source, "-o", target, "--to", "tmill", "--force", "--max-error", "1s", status=1).errors
    assert snapshot(out.parent.parent) == before


def test_a_damaged_input_leaves_nothing(anchor, out):
    events = anchor.parent / "traces" / "1.evt"
    events.write_bytes(events.read_bytes()[:200])
    assert "1.evt" in run("convert", anchor, "-o", out, status=1).errors[0]
    assert snapshot(out.parent) == {}
