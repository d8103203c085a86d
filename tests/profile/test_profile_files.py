"""Where a profile's outputs go, and that they appear whole or not at all."""

import pytest

from support.compare import assert_same_files
from support.paths import snapshot
from support.profile_samples import solver
from support.profiles import ALL_FORMS, profile
from support.program import run


def test_a_prefix_gets_a_file_for_each_form(anchor, place):
    found = profile(anchor, place, umask=0o027)
    assert found.result.stdout == b""
    modes = {path.name: path.stat().st_mode & 0o777 for path in place.iterdir()}
    assert modes == {f"run.{extension}": 0o640 for extension in ("json", "dot", "cubex", "folded")}


@pytest.mark.parametrize(
    ("forms", "printed", "files"),
    [
        ("--json", "json", []),
        ("--folded", "folded", []),
        ("--dot --folded", "dot", ["folded"]),
        ("--cube --json --dot", "json", ["cubex", "dot"]),
        ("--cube", None, ["cubex"]),
    ],
)
def test_without_a_prefix_one_text_goes_to_stdout(tmp_path, anchor, place, forms, printed, files):
    whole = profile(anchor, tmp_path / "whole")
    assert run("profile", anchor, *forms.split(), cwd=place).stdout == (whole.bytes(printed) if printed else b"")
    assert_same_files(snapshot(place), {f"result.{extension}": whole.bytes(extension) for extension in files})


def test_earlier_output_is_replaced_only_with_force(tmp_path, anchor, place):
    profile(solver().write(tmp_path / "other"), place, forms=["--folded"])
    before = snapshot(place)
    (error,) = profile(anchor, place, status=1).result.errors
    assert "--force" in error
    assert_same_files(snapshot(place), before)
    profile(anchor, place, "--force")
    assert_same_files(snapshot(place), snapshot(profile(anchor, tmp_path / "new").prefix.parent))


def test_other_files_of_the_prefix_are_left_alone(anchor, place):
    (place / "run.dot").write_text("mine")
    profile(anchor, place, forms=["--json"])
    profile(anchor, place, "--force", forms=["--json"])
    assert (place / "run.dot").read_text() == "mine"


def test_a_folder_in_the_way_is_kept(anchor, place):
    (place / "run.folded").mkdir()
    (place / "run.folded" / "notes").write_text("mine")
    before = snapshot(place)
    assert profile(anchor, place, "--force", status=1).result.errors
    assert_same_files(snapshot(place), before)


def test_damage_keeps_earlier_output_unless_it_is_salvaged(anchor, place):
    profile(anchor, place)
    before = snapshot(place)
    (anchor.parent / "traces" / "1.evt").write_bytes(b"\3\x42")
    (error,) = profile(anchor, place, "--force", status=1).result.errors
    assert "1.evt" in error
    assert "--salvage" in error
    assert_same_files(snapshot(place), before)
    salvaged = profile(anchor, place, "--force", "--salvage")
    assert (salvaged.json["TotalCalls"], len(salvaged.result.warnings)) == (7, 1)


@pytest.mark.parametrize(
    "options", ["--top x", "--top -1", "--filter 101", "--filter -1", "--filter nan", "--rank x", "--top", "--nosuch"]
)
def test_wrong_usage(anchor, place, options):
    result = run("profile", anchor, *ALL_FORMS, *options.split(), cwd=place, status=2)
    assert options.split()[0] in result.stderr
    assert (result.stdout, snapshot(place)) == (b"", {})


def test_a_rank_that_does_not_exist_is_refused(anchor, place):
    result = profile(anchor, place, "--rank", 4711, status=None).result
    assert result.status in (1, 2)
    assert "4711" in result.errors[0]
    assert snapshot(place) == {}
