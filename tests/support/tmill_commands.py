"""Converts to .tmill, and compares what commands make of two traces."""

import json
import re

from .compare import assert_same, assert_same_files
from .paths import snapshot
from .program import run

PRINT = ["print --raw --by-location", "print --raw --definitions"]
SUMMARIES = ["info --json", "profile", "profile --json --dot --folded --cube -o OUT"]
TABLES = "convert --to parquet --with-ids -o OUT"
# For long locations and windows, where Parquet's row groups end as the input's blocks or chunks do.
ROWS = "convert --to csv --with-ids --time-unit ns -o OUT"
EVERY_COMMAND = [
    *PRINT,
    *SUMMARIES,
    TABLES,
    "print",
    "info --json --recount",
    "check",
    "profile --tree --top 9",
    "convert --to csv --layout threads -o OUT",
]
ALL, NONE = "", "(?!)"


def to_tmill(trace, folder, *arguments, **options):
    file = folder / "traces.tmill"
    run("convert", trace, "-o", file, *arguments, **options)
    return file


def saved(data, folder):
    folder.mkdir(parents=True, exist_ok=True)
    file = folder / "traces.tmill"
    file.unlink(missing_ok=True)  # some file systems sync a file that is overwritten
    file.write_bytes(data)
    return file


def outcome(trace, command, folder, *arguments):
    """What a command prints, warns and writes, less what tells the trace's format, size and path."""
    folder.mkdir()
    result = run(*command.split(), trace, *arguments, cwd=folder)
    text, files = result.stdout, snapshot(folder)
    if command.startswith("info"):
        about = {
            key: value for key, value in json.loads(text).items() if not re.match("format|bytes|events_verified", key)
        }
        if command == "info --json":  # Stored counts have no samples, so the kinds are compared with --recount.
            about["counters"] = [row | {"kind": None, "overruled": None} for row in about["counters"]]
        assert about.pop("warnings") == result.warnings
        text = json.dumps(about, indent=0).encode()
    if command == "check":  # only OTF2 has files of local definitions
        text = re.sub(rb"note: local copies of definitions.*\n", b"", text)
    if command.startswith("profile"):
        files = {name: data.replace(bytes(trace), b"TRACE") for name, data in files.items()}
    return text.replace(bytes(trace), b"TRACE"), result.warnings, files


def assert_same_results(new, old, fresh, commands, *arguments, warnings=ALL):
    """Of the warnings, those that match the pattern are compared."""
    for command in commands:
        ours, theirs = (outcome(trace, command, fresh(), *arguments) for trace in (new, old))
        try:
            assert_same(ours[0], theirs[0])
            assert_same_files(ours[2], theirs[2])
            assert_same(*([line for line in each[1] if re.match(warnings, line)] for each in (ours, theirs)))
        except AssertionError as error:
            raise AssertionError(f"{command} {arguments}: {error}") from None


def window(start, end):
    return "--from", f"{start}ns", "--until", f"{end}ns"
