"""Outputs that are pipes or private files, inputs that are links, and what other programs make of our text."""

import csv
import os
import stat
import tarfile
import time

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


def test_an_output_in_capitals(anchor, place):
    run("convert", anchor, "-o", place / "T.TMILL")
    assert info(place / "T.TMILL")["format"] == "tmill"


@pytest.mark.parametrize("layout", ["tables", "threads"])
def test_formulas_stay_text_in_csv(tmp_path, place, layout):
    formulas, others, thread = ["=1+2", "@SUM(1)", "+a,b", "-f()", "\t=1"], ["a=b", "-12"], Builder().location()
    for start, name in enumerate(formulas + others):
        thread.call(start, start + 1, name)
    result = run("convert", thread.builder.write(tmp_path / "t"), "--to", "csv", "--layout", layout, "-o", place)
    cells = {cell for path in place.rglob("*.csv") for row in csv.reader(path.read_text().splitlines()) for cell in row}
    assert cells >= {*others, *(f"'{name}" for name in formulas)} and not cells & set(formulas)
    assert ["formula" in warning for warning in result.warnings] == [True]


@pytest.mark.parametrize(("location_type", "version"), [(1, "4.4"), (2, "4.7")])
def test_cube_gets_named_entities_and_the_version_of_its_types(tmp_path, location_type, version):
    trace = Builder().location(location_type=location_type).call(1, 2, "v<'a'&\"b\">").builder
    run("profile", trace.write(tmp_path / "t"), "--cube", "-o", tmp_path / "p")
    with tarfile.open(tmp_path / "p.cubex") as archive:
        text = archive.extractfile("anchor.xml").read().decode()
    assert f'<cube version="{version}">' in text and "<name>v&lt;&apos;a&apos;&amp;&quot;b&quot;&gt;</name>" in text


def test_the_browser_gets_the_token_in_a_private_file(anchor, place):
    (place / "xdg-open").write_text(f'#!/bin/sh\nln -s "$1" {place}/opened\n')
    (place / "xdg-open").chmod(0o755)
    env = {name: value for name, value in os.environ.items() if name != "SSH_CONNECTION"}
    env |= {"DISPLAY": ":none", "PATH": f"{place}:{env['PATH']}"}
    process = program.start("view", anchor, "--port", 0, env=env, bufsize=0)
    try:
        address, deadline = process.stdout.readline().decode().strip(), time.monotonic() + program.HANG_SECONDS
        while not (place / "opened").is_symlink() and time.monotonic() < deadline:
            time.sleep(0.01)
        page = (place / "opened").readlink()
        assert f'content="0;url={address}"' in page.read_text() and address.partition("=")[2] not in str(page)
        assert stat.S_IMODE(page.stat().st_mode) == 0o600
    finally:
        process.terminate()
        program.finish(process)
    assert not page.parent.exists()
