"""Outputs that are pipes or private files, inputs that are links, and what other programs make of our text."""

import csv
import os
import stat

import pytest

from support import program, samples
from support.builder import Builder
from support.program import info, run


@pytest.fixture
def anchor(tmp_path):
    return samples.application().write(tmp_path / "trace")


@pytest.mark.parametrize("words", [["convert", "--to", "perfetto"], ["profile", "--json"]], ids=["convert", "profile"])
def test_a_link_to_standard_output_or_to_a_pipe_is_written_through(anchor, place, words):
    run(*words, anchor, "-o", place / "plain")
    (wanted,) = [path.read_bytes() for path in place.iterdir()]
    (place / "stdout").symlink_to("/proc/self/fd/1")
    assert program.finish(program.start(*words, anchor, "-o", place / "stdout")).stdout == wanted
    os.mkfifo(place / "pipe")
    (place / "link").symlink_to("pipe")
    with open(os.open(place / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        run(*words, anchor, "-o", place / "link", "--force")
        assert reader.read() == wanted and (place / "link").is_fifo()


def test_a_replaced_file_keeps_its_permissions(anchor, place):
    run("convert", anchor, "-o", place / "t.tmill")
    (place / "t.tmill").chmod(0o600)
    run("convert", anchor, "-o", place / "t.tmill", "--force")
    assert stat.S_IMODE((place / "t.tmill").stat().st_mode) == 0o600


@pytest.mark.parametrize("extension", ["otf2", "otf", "tmill"])
def test_a_link_to_the_main_file_and_an_extension_in_capitals(anchor, place, extension):
    main = place / "real" / f"t.{extension}"
    run("convert", anchor, "-o", main)
    wanted = run("print", main).stdout
    (place / f"link.{extension}").symlink_to(main)
    assert run("print", place / f"link.{extension}").stdout == wanted
    main.rename(main.with_suffix(f".{extension.upper()}"))
    assert run("print", main.parent).stdout == wanted


@pytest.mark.parametrize("extension", ["otf2", "otf", "tmill"])
def test_an_output_in_capitals(anchor, place, extension):
    small, capital = place / f"T.{extension}", place / f"T.{extension.upper()}"
    run("convert", anchor, "-o", small)
    wanted = run("print", small).stdout
    result = run("convert", anchor, "-o", capital, "--force")
    assert info(capital)["format"] == extension and run("print", capital).stdout == wanted
    assert small.exists() == (extension == "tmill") == all("lower case" not in line for line in result.warnings)
    run("convert", anchor, "-o", capital, "--force")
    assert run("print", capital).stdout == wanted


def test_otfmerge_follows_a_link_to_the_master_file(anchor, place):
    main = place / "real" / "t.otf"
    run("convert", anchor, "-o", main)
    (place / "link.otf").symlink_to(main)
    run("as", "otfmerge", "-o", place / "linked", place / "link.otf")
    run("as", "otfmerge", "-o", place / "direct", main)
    assert run("print", place / "linked.otf").stdout == run("print", place / "direct.otf").stdout != b""


@pytest.mark.parametrize("layout", ["tables", "threads"])
def test_formulas_stay_text_in_csv(tmp_path, place, layout):
    formulas, others, thread = ["=1+2", "@SUM(1)", "+a,b", "-f()", "\t=1"], ["a=b", "-12"], Builder().location()
    for start, name in enumerate(formulas + others):
        thread.call(start, start + 1, name)
    result = run("convert", thread.builder.write(tmp_path / "t"), "--to", "csv", "--layout", layout, "-o", place)
    cells = {cell for path in place.rglob("*.csv") for row in csv.reader(path.read_text().splitlines()) for cell in row}
    assert cells >= {*others, *(f"'{name}" for name in formulas)} and not cells & set(formulas)
    assert ["formula" in warning for warning in result.warnings] == [True]
