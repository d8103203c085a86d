"""Help, wrong usage and exit statuses."""

import pytest

from support import samples
from support.program import run

CONVERT = "convert TRACE -o out --to csv"


def test_help_lists_the_commands():
    result = run("--help")
    assert all(command in result.text for command in ("info", "print", "check", "convert", "config", "as"))
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("info", "--json --salvage"),
        ("print", "--by-location --definitions --raw"),
        ("check", "-j"),
        ("convert", "--to --layout --compression --time-unit --with-ids --force --processes --exclude --from --log"),
        ("config", "--json --max-error --compression --zstd-level --encoding --max-loop-length --config"),
        ("as FastOTF2Converter", "--outputDir --sortCallgraph --excludeMPI"),
    ],
)
def test_help_lists_a_commands_options(command, options):
    text = run(*command.split(), "--help").text
    assert [option for option in options.split() if option not in text] == []


@pytest.mark.parametrize(
    "line",
    [
        "",
        "nosuch",
        "info",
        "info TRACE TRACE",
        "info TRACE --nosuch",
        "info TRACE --with-ids",
        "as",
        "as nosuch TRACE",
        "convert TRACE --to csv",
        "convert TRACE -o out",
        "convert TRACE --to csv -o",
        "convert TRACE -o out --to nosuch",
        "convert TRACE -o out --to otf2",
        "convert TRACE -o out/ --to tmill",
        "convert TRACE -o out.otf2 --max-error 1us",
        "convert TRACE -o out.otf2 --compression zstd",
        "convert TRACE -o out.tmill --with-ids",
        "convert TRACE -o out.tmill --zstd-level 23",
        "config TRACE",
        f"{CONVERT} --max-loop-length 5",
        f"{CONVERT} --layout nosuch",
        f"{CONVERT} --compression gzip",
        f"{CONVERT} --time-unit ms",
        f"{CONVERT} --log loud",
        f"{CONVERT} -j 0",
        f"{CONVERT} -j -1",
        f"{CONVERT} -j 2x",
        f"{CONVERT} --from 5",
        f"{CONVERT} --until 5days",
        f"{CONVERT} --from nans",
        f"{CONVERT} --from 2s --until 1s",
        f"{CONVERT} --clock-resolution 0",
        f"{CONVERT} --clock-resolution 99999999999999999999999",
    ],
)
def test_wrong_usage_exits_with_2_and_writes_nothing(tmp_path, anchor, line):
    result = run(*(anchor if word == "TRACE" else word for word in line.split()), status=2, cwd=tmp_path)
    assert result.stderr
    assert result.stdout == b""
    assert [path.name for path in tmp_path.iterdir()] == ["trace"]


@pytest.mark.parametrize("extension", ["parquet", "csv"])
def test_the_extension_gives_the_format(tmp_path, anchor, extension):
    run("convert", "-o", tmp_path / f"out.{extension}", anchor)
    assert (tmp_path / f"out.{extension}" / "calls" / f"part-00000.{extension}").is_file()


@pytest.mark.parametrize("name", ["absent.otf2", "empty", "notes.txt", "text.otf2"])
def test_what_is_not_a_trace_is_a_failure_that_names_it(tmp_path, name):
    (tmp_path / "empty").mkdir()
    for file in ("notes.txt", "text.otf2"):
        (tmp_path / file).write_text("These are words, and not the anchor of an archive.\n" * 5)
    (error,) = run("info", tmp_path / name, status=1).errors
    assert name in error


def test_a_folder_with_two_traces_is_not_guessed_at(tmp_path):
    for name in ("one", "two"):
        samples.application().write(tmp_path, name=name)
    assert run("info", tmp_path, status=1).errors


def test_log_levels(anchor, convert):
    """The trace has a call that is never left, which is worth a warning."""
    levels = ("none", "error", "warn", "info", "debug")
    results = [convert(anchor, "--log", level).result for level in levels]
    assert [len(result.warnings) for result in results] == [0, 0, 1, 1, 1]
    assert results[0].stderr == results[1].stderr == ""
    assert results[2].stderr == convert(anchor).result.stderr
    assert all(result.stdout == b"" for result in results)


@pytest.mark.parametrize("command", ["info", "info --structure", "profile", "analyze", "diff TRACE"])
@pytest.mark.parametrize("name", ["run", "run.json"])
def test_json_goes_to_the_file_that_is_named(anchor, place, command, name):
    words = [anchor if word == "TRACE" else word for word in f"{command} TRACE --json".split()]
    assert not run(*words, "-o", place / name).stdout
    assert [(path.name, path.read_bytes()) for path in place.iterdir()] == [("run.json", run(*words).stdout)]
    assert "--force" in run(*words, "-o", place / name, status=1).errors[0]


@pytest.mark.parametrize(("output", "hint"), [("-", "stdout"), ("~/out", "$HOME")])
def test_an_output_that_nobody_means_is_refused(anchor, place, output, hint):
    assert hint in run("profile", anchor, "--json", f"--output={output}", cwd=place, status=2).errors[0]
    assert not list(place.iterdir())


def test_the_folder_of_the_events_stands_for_its_archive(anchor):
    assert run("info", f"{anchor.with_suffix('')}/").text == run("info", anchor).text
