"""FastOTF2Converter's command line."""

import random
import re

import pyarrow.parquet as pq
import pytest

from support import samples
from support.builder import Builder
from support.compare import assert_same_files
from support.fastotf2 import assert_csv_files, converter, file_names, lines
from support.output import parse_csv
from support.paths import snapshot
from support.program import PROGRAM, run

FILES = ["rank 0_main_callgraph", "rank 0_metrics", "rank 1_main_callgraph", "rank 1_metrics"]


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_the_default_is_csv_in_the_current_folder(anchor, out):
    out.mkdir()
    converter(anchor, cwd=out)
    assert_csv_files(out, samples.application())


def test_the_default_trace_is_the_bundled_one(tmp_path):
    converter(cwd=tmp_path)
    assert any(name.endswith("_callgraph.csv") for name in file_names(tmp_path))


def test_a_link_with_the_tools_name_acts_as_the_tool(tmp_path, anchor, out):
    link = tmp_path / "FastOTF2Converter"
    link.symlink_to(PROGRAM)
    run(anchor, f"--outputDir={out}", program=link)
    assert_csv_files(out, samples.application())


@pytest.mark.parametrize(
    "flags", [["--format=CSV"], ["--format", "csv"], ["--format=PARQUET"], ["--format", "ParQuet"]]
)
def test_formats_in_any_letter_case(anchor, out, flags):
    converter(*flags, anchor, "--outputDir", out)
    assert file_names(out) == [f"{name}.{flags[-1].split('=')[-1].lower()}" for name in FILES]


def test_existing_files_are_overwritten_and_others_kept(anchor, out):
    out.mkdir()
    (out / "rank 0_metrics.csv").write_text("old\n" * 1000)
    (out / "other run_metrics.csv").write_text("mine")
    converter(anchor, "--outputDir", out)
    assert (out / "other run_metrics.csv").read_text() == "mine"
    (out / "other run_metrics.csv").unlink()
    assert_csv_files(out, samples.application())


def test_lists_are_trimmed_and_limit_both_kinds_of_file(anchor, out):
    result = converter(anchor, "--outputDir", out, "--processes= rank 1 ,rank", "--metrics", "nosuch, power ")
    assert file_names(out) == ["rank 1_main_callgraph.csv", "rank 1_metrics.csv"]
    assert {line.split(",")[1] for line in lines(out / "rank 1_metrics.csv")[1:]} == {"power"}
    assert re.search(r"^\[WARN\] .*nosuch", result.text, re.MULTILINE)


def test_empty_lists_select_everything(anchor, out):
    converter(anchor, "--outputDir", out, "--processes=", "--metrics", "")
    assert_csv_files(out, samples.application())


@pytest.mark.parametrize("prefixes", [["mpi"], ["hip"], ["mpi", "hip"]])
def test_exclusion_goes_by_the_first_three_letters(tmp_path, out, prefixes):
    trace = Builder()
    names = ["main", "MPI_Send", "mpi_helper", "PMPI_Send", "hipblasDgemm", "__hipPushCallConfiguration", "HIP", "hi"]
    trace.location().extend(samples.random_calls(random.Random(1), [trace.region(name) for name in names], 400))
    trace.location("only MPI").call(1, 2, "MPI_Send").sample(3, trace.metric("mpi_bytes"), 1)
    converter(trace.write(tmp_path / "trace"), "--outputDir", out, *(f"--exclude{name.upper()}" for name in prefixes))
    assert_csv_files(out, trace, exclude=lambda name: name[:3].lower() in prefixes)


@pytest.mark.parametrize(
    "flags",
    [
        *([f"--strategy={name}"] for name in ("serial", "loc_block", "locgroup_block", "locgroup_dist_block")),
        ["-nl", "4"],
        ["--memTrack"],
        ["-j", "3"],
    ],
    ids=" ".join,
)
def test_flags_that_leave_the_files_as_they_are(tmp_path, anchor, out, flags):
    converter(anchor, "--outputDir", tmp_path / "plain")
    converter(anchor, "--outputDir", out, *flags)
    assert_same_files(snapshot(out), snapshot(tmp_path / "plain"))


def test_compression(anchor, out):
    converter(anchor, "--outputDir", out, "--format=parquet", "--compression", "zstd")
    assert pq.read_metadata(out / f"{FILES[0]}.parquet").row_group(0).column(0).compression == "ZSTD"


@pytest.mark.parametrize(
    "flags",
    [
        ["--format=JSON"],
        ["--strategy=fastest"],
        ["--log=info"],
        ["--log=LOUD"],
        ["--nosuch"],
        ["--format"],
        ["-nl", "x"],
        ["--numLocales=x"],
    ],
    ids=" ".join,
)
def test_wrong_flags_are_fatal(anchor, out, flags):
    assert converter(anchor, "--outputDir", out, *flags, status=2).stderr
    assert not out.exists()


def test_a_missing_trace_is_fatal(tmp_path, out):
    assert "absent.otf2" in converter(tmp_path / "absent.otf2", "--outputDir", out, status=1).stderr
    assert not out.exists()


@pytest.mark.parametrize(
    ("level", "shown"),
    [
        (None, {"WARN", "INFO"}),
        ("NONE", set()),
        ("ERROR", set()),
        ("WARN", {"WARN"}),
        ("INFO", {"WARN", "INFO"}),
        ("DEBUG", {"WARN", "INFO"}),
        ("TRACE", {"WARN", "INFO"}),
    ],
)
def test_log_lines_go_to_stdout_without_colour(anchor, out, level, shown):
    """The trace has a call that is never left, which is worth a warning."""
    result = converter(anchor, "--outputDir", out, *([f"--log={level}"] if level else []))
    levels = {re.fullmatch(r"\[([A-Z]+)\] [^\x1b]+", line)[1] for line in result.text.splitlines()}
    assert levels - ({"DEBUG", "TRACE"} if level in ("DEBUG", "TRACE") else set()) == shown
    assert result.stderr == ""


def test_timings_are_printed(anchor, out):
    assert re.search(r"events", converter(anchor, "--outputDir", out, "--log=NONE", "--timings").text, re.IGNORECASE)


def test_timing_files(tmp_path, anchor, out):
    folder = tmp_path / "deep" / "timings"
    converter(anchor, "--outputDir", out, "--timings-csv", folder, "--strategy=serial")
    phases, summary, tasks = sorted(folder.iterdir())
    stamp = re.fullmatch(r"run_(\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d\.\d{6})\.csv", summary.name)[1]
    assert (phases.name, tasks.name) == (f"phases_{stamp}.csv", f"tasks_{stamp}.csv")
    header, _ = lines(summary)
    assert header == "timestamp,strategy,numLocales,tracePath,totalTime,throughput"
    assert parse_csv(summary.read_bytes())[1][1:4] == ("serial", "1", str(anchor))
    assert lines(phases)[0] == "phase,time,pctTotal"
    assert len(lines(phases)) > 1
    events = sum(len(stream.events) for stream in samples.application().streams.values())
    assert lines(tasks) == ["Task,Locale,Locations,Events", f"0,0,2,{events}"]
