"""Filters, lossy times and salvage are part of a result in every form."""

import contextlib
import json
import sqlite3
import subprocess
import tarfile
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest

from support import samples, tools, trace_processor
from support.builder import Builder
from support.program import info, run
from support.tmill_commands import saved, to_tmill
from support.tmill_sections import split, spoiled

KEY = "tracemill.coverage"
FILTERS = ("--from", "10ns", "--until", "1s", "--location", 0, "--exclude", "MPI_*")
PART = "this covers part of the trace: from 10 ns; until 1000000000 ns; 1 of 2 locations (0); "
PART += 'without the calls "MPI_*"'
LOSSY = "the trace is lossy: each time may be off by 2 ns"
SALVAGED = "the trace is damaged, and this covers what --salvage could read"
COPY = "the trace is a filtered copy: "
LINES = [PART, LOSSY, SALVAGED]


@pytest.fixture(scope="module")
def lossy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lossy")
    return to_tmill(samples.application().write(folder / "otf2"), folder, "--max-error", "2ns")


@pytest.fixture
def partial(lossy, fresh):
    """The arguments that give all three lines."""
    data = lossy.read_bytes()
    return saved(spoiled(data, split(data)[-1:]), fresh()), "--salvage", *FILTERS


@pytest.mark.parametrize("command", ["info", "profile", "analyze"])
def test_text_and_json(partial, anchor, command):
    assert run(command, *partial).text.splitlines()[:3] == [f"Note: {line}" for line in LINES]
    assert json.loads(run(command, *partial, "--json").stdout)["coverage"] == LINES
    assert not run(command, anchor, "--salvage").text.startswith("Note")
    assert "coverage" not in json.loads(run(command, anchor, "--json").stdout)


def test_a_diff_says_which_trace(lossy, anchor):
    assert json.loads(run("diff", anchor, lossy, "--json").stdout)["coverage"] == [f"{lossy}: {LOSSY}"]


def test_dot_and_cube(partial, tmp_path):
    assert run("profile", *partial, "--dot").text.splitlines()[:3] == [f"// {line}" for line in LINES]
    for command in ("profile", "analyze"):
        run(command, *partial, "--cube", "-o", tmp_path / command)
        with tarfile.open(tmp_path / f"{command}.cubex") as archive:
            root = ElementTree.parse(archive.extractfile("anchor.xml"))
        assert root.find(f"attr[@key='{KEY}']").get("value").split(" | ") == LINES


@pytest.mark.parametrize("layout", ["tables", "threads"])
def test_parquet(partial, tmp_path, layout):
    run("convert", *partial, "--to", "parquet", "--layout", layout, "-o", tmp_path / "out")
    (text,) = {pq.read_metadata(file).metadata[KEY.encode()] for file in (tmp_path / "out").rglob("*.parquet")}
    assert text.decode().splitlines()[:2] == LINES[:2]
    assert "--salvage" in text.decode().splitlines()[2]


@pytest.mark.parametrize("layout", ["tables", "threads"])
def test_csv_has_it_in_a_file_of_its_own(partial, anchor, tmp_path, layout):
    writing = ("--to", "csv", "--layout", layout, "-o", tmp_path / "out")
    run("convert", *partial, *writing)
    assert (tmp_path / "out" / "_coverage.txt").read_text().splitlines() == LINES
    run("convert", anchor, *writing, "--force")
    assert not (tmp_path / "out" / "_coverage.txt").exists()


def test_fastotf2converter_gains_that_file_only_for_an_input_that_needs_it(lossy, anchor, fresh):
    run("convert", lossy, "-o", copy := fresh() / "traces.otf2")
    for trace, expected in [(anchor, []), (copy, [LOSSY])]:
        run("as", "FastOTF2Converter", trace, "--excludeMPI", "--outputDir", out := fresh())
        assert [file.read_text().splitlines()[-1] for file in out.iterdir() if file.suffix != ".csv"] == expected


def test_sqlite(partial, tmp_path):
    run("convert", *partial, "-o", tmp_path / "out.db")
    with contextlib.closing(sqlite3.connect(tmp_path / "out.db")) as database:
        assert database.execute("SELECT * FROM metadata").fetchall() == [(KEY, "\n".join(LINES))]


def test_perfetto(partial, tmp_path):
    for name in ("out.json", "out.pftrace"):
        run("convert", *partial, "-o", tmp_path / name)
        with trace_processor.load(tmp_path / name) as processor:
            assert processor.problems() == {}
            found = processor.query(f"select str_value from metadata where name like '%{KEY}'")
    assert found == [("\n".join(LINES),)]
    assert json.loads((tmp_path / "out.json").read_text())["metadata"] == {KEY: "\n".join(LINES)}


def test_the_report_has_the_filters_and_the_commands_warnings(partial, tmp_path):
    warnings = run("report", *partial, "-o", tmp_path / "report.html").warnings
    page = (tmp_path / "report.html").read_text()
    listed, _ = json.JSONDecoder().raw_decode(page[page.index('"warnings":') + len('"warnings":') :])
    assert listed == warnings
    coverage, _ = json.JSONDecoder().raw_decode(page[page.index('"coverage":') + len('"coverage":') :])
    assert coverage == [PART, LOSSY, SALVAGED]
    assert warnings[0] == LOSSY
    assert warnings[1].startswith("salvaged: ")


@pytest.mark.parametrize("command", ["print", "check", "convert --to csv -o out", "convert -o out.otf"])
def test_every_command_warns_of_lossy_times(lossy, tmp_path, command):
    assert LOSSY in run(*command.split(), lossy, cwd=tmp_path).warnings


def test_a_lossy_setting_is_announced_wherever_it_came_from(anchor, tmp_path, monkeypatch):
    (warning,) = run("convert", anchor, "-o", tmp_path / "a.tmill", "--max-error", "1us").warnings
    assert "this makes the output lossy" in warning
    monkeypatch.setenv("TRACEMILL_MAX_ERROR", "1us")
    (warning,) = run("convert", anchor, "-o", tmp_path / "b.tmill").warnings
    assert warning == "TRACEMILL_MAX_ERROR: this makes the output lossy"


def test_the_bound_survives_otf2(lossy, fresh):
    copy = fresh() / "copy.otf2"
    run("convert", lossy, "-o", copy)
    shown = subprocess.run([tools.required("otf2-print"), "-I", copy], capture_output=True, text=True, check=True)
    assert "TRACEMILL::MAX_ERROR_NS" in shown.stdout
    assert info(copy)["coverage"] == [LOSSY]
    assert info(to_tmill(copy, fresh(), "--max-error", "3ns"))["max_error_ns"] == 5


def test_folded_stacks_have_it_in_a_file_beside_them(partial, anchor, tmp_path):
    run("profile", *partial, "--folded", "-o", tmp_path / "run")
    assert (tmp_path / "run.coverage.txt").read_text().splitlines() == LINES
    assert all(line.rsplit(" ", 1)[1].isdigit() for line in (tmp_path / "run.folded").read_text().splitlines())
    run("profile", anchor, "--folded", "-o", tmp_path / "run", "--force")
    assert not (tmp_path / "run.coverage.txt").exists()


@pytest.mark.parametrize("ending", [".otf2", ".tmill", ".otf"])
def test_a_copy_says_how_it_was_made(lossy, fresh, ending):
    first, second = (fresh() / f"copy{ending}" for _ in range(2))
    data = lossy.read_bytes()
    run("convert", saved(spoiled(data, split(data)[-1:]), fresh()), "--salvage", "--from=10ns", "-o", first)
    lines = [f"{COPY}from 10 ns", "the trace is a copy of what --salvage could read of a damaged one"]
    assert info(first)["coverage"] == [*lines, LOSSY]
    assert run("profile", first).text.startswith(f"Note: {lines[0]}\n")
    assert run("profile", first, "--folded").warnings[:3] == [LOSSY, *lines]
    run("convert", first, "--until=1s", "-o", second)
    assert info(second)["coverage"] == [*lines, f"{COPY}until 1000000000 ns", LOSSY]
    for onward in (".otf2", ".tmill", ".otf"):
        run("convert", second, "-o", third := fresh() / f"copy{onward}")
        assert info(third)["coverage"] == info(second)["coverage"]
    if ending == ".otf2":
        shown = subprocess.run([tools.required("otf2-print"), "-I", second], capture_output=True, text=True, check=True)
        assert lines[0] in shown.stdout


def test_vtf3_has_it_in_comments(lossy, tmp_path):
    run("convert", lossy, "--from=10ns", "-o", tmp_path / "copy.vtf")
    text = (tmp_path / "copy.vtf").read_text()
    assert f"{COPY}from 10 ns" in text
    assert "TRACEMILL::MAX_ERROR_NS=2" in text


@pytest.mark.parametrize("ending", [".otf2", ".tmill"])
def test_a_copy_never_takes_excluded_communication_for_computation(tmp_path, ending):
    trace = Builder()
    for rank in trace.ranks([0, 1]):
        rank.enter(0, "main").call(0, 1, "MPI_Comm_rank").call(1, 100, "work").call(100, 500, "MPI_Barrier")
        rank.enter(500, "MPI_File_write").call(500, 1000, "pwrite").leave(1000, "MPI_File_write").leave(1000, "main")
    anchor = trace.write(tmp_path / "trace")

    def times_of_copy(name, pattern):
        run("convert", anchor, "--exclude", pattern, "-o", copy := tmp_path / f"{name}{ending}")
        return copy, json.loads(run("profile", copy, "--json").stdout)["Summary"]["cpu_time_ns"]

    copy, times = times_of_copy("without", "MPI_*")
    assert times == {"total": 2000, "computation": None, "communication": None, "io": None}
    assert "90% of the time would change its kind" in run("profile", copy).text
    assert "Computation" not in run("profile", copy).text
    assert "No verdict: this copy lacks calls" in run("analyze", copy).text
    assert json.loads(run("analyze", copy, "--json").stdout)["efficiency"]["parallel"] is None
    for name, pattern in [("slight", "MPI_Comm_rank"), ("alike", "work")]:
        copy, times = times_of_copy(name, pattern)
        assert times["communication"]["total"] >= 800
        assert len(info(copy)["coverage"]) == 1
        assert "Efficiency over the whole copy" in run("analyze", copy).text


def test_info_says_when_it_has_not_read_the_events(anchor, tmp_path):
    file = to_tmill(anchor, tmp_path)
    assert [info(*words)["events_verified"] for words in ([file], [file, "--recount"], [anchor])] == [False, True, True]
    assert "Verified    no" in run("info", file).text
    assert "Verified" not in run("info", file, "--recount").text
