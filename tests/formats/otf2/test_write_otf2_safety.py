"""An OTF2 archive replaces only its own files."""

import pytest

from support import samples
from support.compare import assert_same_files
from support.mpi import mpirun
from support.paths import snapshot
from support.program import info, run


@pytest.fixture
def out(place):
    return place / "run.otf2"


@pytest.mark.parametrize("name", ["run.otf2", "a/b/with space.1.otf2"])
def test_the_anchor_names_the_other_files(anchor, out, name):
    result = run("convert", anchor, "-o", name, "--to", "otf2", cwd=out.parent)
    stem = name.removesuffix(".otf2")
    files = {name for name, content in snapshot(out.parent).items() if content is not None}
    assert files == {stem + ending for ending in (".otf2", ".def", "/0.evt", "/0.def", "/1.evt", "/1.def")}
    assert (result.stdout, result.stderr) == (b"", "")


def test_force_replaces_the_whole_earlier_archive_and_nothing_else(tmp_path, anchor, out):
    samples.every_record().write(out.parent, name="run")
    foreign = dict.fromkeys(["notes.txt", "other.def", "other.0.thumb", "run/notes.evt", "run/0.evt.bak"], b"mine")
    for name in [*foreign, "run/7.snap", "run.0.thumb", "run.1.thumb"]:
        (out.parent / name).write_bytes(b"mine")
    before = snapshot(out.parent)
    (error,) = run("convert", anchor, "-o", out, status=1).errors
    assert "--force" in error
    assert_same_files(snapshot(out.parent), before)
    run("convert", anchor, "-o", out, "--force")
    run("convert", anchor, "-o", tmp_path / "new" / out.name)
    assert_same_files(snapshot(out.parent), snapshot(tmp_path / "new") | foreign)


def test_output_beside_the_input(anchor):
    before = snapshot(anchor.parent)
    run("convert", anchor, "-o", anchor.with_name("copy.otf2"), "--force")
    assert before.items() < snapshot(anchor.parent).items()


@pytest.mark.parametrize("way", ["the anchor", "a renamed anchor", "a linked folder", "a linked file", "the folder"])
def test_no_file_of_the_input_is_replaced(tmp_path, anchor, out, way):
    folder = anchor.with_suffix("")
    if way == "the anchor":
        out = anchor
    elif way == "a renamed anchor":
        out, anchor = anchor, anchor.rename(anchor.with_suffix(".old"))
    elif way == "a linked folder":
        out.with_suffix("").symlink_to(folder)
    elif way == "a linked file":
        anchor.with_suffix(".def").symlink_to(anchor.with_suffix(".def").rename(out.with_suffix(".def")))
    else:
        out = folder / "0.otf2"
    before = snapshot(tmp_path)
    (error,) = run("convert", anchor, "-o", out, "--force", status=1).errors
    assert "the input" in error
    assert_same_files(snapshot(tmp_path), before)


def test_a_file_in_the_place_of_the_folder_is_kept(anchor, out):
    out.with_suffix("").write_text("mine")
    assert run("convert", anchor, "-o", out, "--force", status=1).errors
    assert snapshot(out.parent) == {"run": b"mine"}


@pytest.mark.parametrize("name", [".otf2", "..otf2", "...otf2"])
def test_an_anchor_needs_a_name(anchor, out, name):
    (error,) = run("convert", anchor, "-o", out.parent / name, status=1).errors
    assert "traces.otf2" in error
    assert snapshot(out.parent) == {}


def test_a_failure_keeps_the_earlier_archive(anchor, out):
    run("convert", anchor, "-o", out)
    before = snapshot(out.parent)
    (anchor.parent / "traces" / "1.evt").write_bytes(b"\3\x42")
    run("convert", anchor, "-o", out, "--force", status=1)
    assert_same_files(snapshot(out.parent), before)


def test_under_mpi_one_rank_writes_and_all_agree(anchor, out):
    mpirun(2, "convert", anchor, "-o", out)
    assert info(out)["events"] == info(anchor)["events"]
    assert len(mpirun(2, "convert", anchor, "-o", out, status=1).errors) == 1
