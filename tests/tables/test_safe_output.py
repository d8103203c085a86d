"""Tables replace only what they may."""

import pytest

from support import samples
from support.compare import assert_same_files
from support.output import TABLES, convert
from support.paths import snapshot

LAYOUTS = ["tables", "threads"]


@pytest.fixture
def anchor(tmp_path):
    return samples.application(steps=100).write(tmp_path / "trace")


@pytest.fixture
def out(tmp_path):
    """An output path in a folder of its own, where anything left over shows."""
    (tmp_path / "place").mkdir()
    return tmp_path / "place" / "out"


def test_missing_parents_are_created_and_nothing_else(anchor, out):
    tables = convert(anchor, f"{out}/a/b/")
    assert tables.result.stdout == b""
    wanted = {"out", "out/a", "out/a/b"} | {
        f"out/a/b/{name}{part}" for name in TABLES for part in ("", "/part-00000.parquet")
    }
    assert set(snapshot(out.parent)) == wanted


def test_permissions_follow_the_umask(anchor, out):
    convert(anchor, out, umask=0o027)
    assert {path.stat().st_mode & 0o777 for path in [out, *out.rglob("*")]} == {0o750, 0o640}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_earlier_output_is_replaced_only_with_force(tmp_path, anchor, out, layout):
    other = samples.application(steps=1).write(tmp_path / "other")
    convert(other, out, "--layout", layout)
    before = snapshot(out.parent)
    (error,) = convert(anchor, out, "--layout", layout, status=1).result.errors
    assert "--force" in error
    assert_same_files(snapshot(out.parent), before)
    convert(anchor, out, "--layout", layout, "--force")
    assert_same_files(snapshot(out), snapshot(convert(anchor, tmp_path / "new", "--layout", layout).folder))


def test_a_folder_with_other_files_needs_no_force(anchor, out):
    out.mkdir()
    (out / "notes.txt").write_text("mine")
    assert convert(anchor, out).table("calls").num_rows > 0
    assert (out / "notes.txt").read_text() == "mine"


def test_force_removes_stale_parts_and_keeps_foreign_files(tmp_path, anchor, out):
    convert(anchor, out, "--with-ids", to="csv")
    (out / "calls" / "part-00007.parquet").write_text("stale")
    foreign = {"notes.txt": b"1", "calls/notes.txt": b"2", "calls/part-of-mine.csv": b"3", "mine/part-00000.csv": b"4"}
    (out / "mine").mkdir()
    for name, content in foreign.items():
        (out / name).write_bytes(content)
    convert(anchor, out, "--force")
    wanted = snapshot(convert(anchor, tmp_path / "new").folder) | foreign | {"mine": None}
    assert_same_files(snapshot(out), wanted)


def test_output_beside_the_input_leaves_the_input_alone(anchor):
    before = snapshot(anchor.parent)
    convert(anchor, anchor.parent, "--force")
    convert(anchor, anchor, "--force", status=1)
    assert before.items() < snapshot(anchor.parent).items()


@pytest.mark.parametrize("name", ["out", "out/metrics"])
def test_a_foreign_file_in_the_way_is_kept(anchor, out, name):
    obstacle = out.parent / name
    obstacle.parent.mkdir(exist_ok=True)
    obstacle.write_text("mine")
    before = snapshot(out.parent)
    assert convert(anchor, out, "--force", status=1).result.errors
    assert_same_files(snapshot(out.parent), before)


def test_a_failure_keeps_earlier_output(anchor, out):
    convert(anchor, out)
    before = snapshot(out.parent)
    (anchor.parent / "traces" / "1.evt").write_bytes(b"\3\x42")
    convert(anchor, out, "--force", status=1)
    assert_same_files(snapshot(out.parent), before)
