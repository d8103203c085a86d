"""The Python package's reports and conversion beside the command's, its errors and warnings, and Ctrl-C."""

import json
import pickle
import pydoc
import sqlite3
import warnings
from contextlib import closing

import duckdb
import pyarrow as pa
import pytest

from support import long_traces, package, paths, samples
from support.builder import Builder
from support.program import run

tracemill = package.load()
pytestmark = pytest.mark.filterwarnings("ignore::tracemill.TraceWarning")
BUNDLED = paths.REPOSITORY / "examples/imbalance/trace/eztrace_log.otf2"


@pytest.mark.parametrize(
    ("command", "flags", "options"),
    [
        ("info", "--until 0.2s", {"end": "0.2s"}),
        ("profile", "--exclude-mpi", {"exclude_mpi": True}),
        ("analyze", "", {}),
        ("analyze", "--bins 7 --processes P#1", {"bins": 7, "processes": "P#1"}),
        ("analyze", "--clocks recorded --exclude-mpi", {"clocks": "recorded", "exclude_mpi": 1}),
        ("info", "--processes P#0,P#1", {"location": [536870911, 0]}),
    ],
)
def test_reports_are_the_commands(command, flags, options):
    report = getattr(tracemill.open_trace(BUNDLED), command)(**options)
    assert report.text == run(command, BUNDLED, *flags.split()).text
    assert report.data == dict(report) == json.loads(run(command, BUNDLED, "--json", *flags.split()).stdout)


def test_the_example_gives_no_warning():
    assert [run(command, BUNDLED).stderr for command in ("info", "profile", "analyze")] == [""] * 3


def test_a_diff_is_the_commands(anchor):
    trace = tracemill.open_trace(BUNDLED)
    diff = trace.diff(anchor, exclude="solve")
    assert diff.text == run("diff", BUNDLED, anchor, "--exclude", "solve").text
    assert diff.data == json.loads(run("diff", BUNDLED, anchor, "--exclude", "solve", "--json").stdout)
    assert list(diff.to_pandas()["name"]) == [function["name"] for function in diff.functions]
    assert {function["status"] for function in trace.diff(trace).functions} == {"same"}


def test_reports_give_tables():
    trace = tracemill.open_trace(tracemill.example_trace())
    assert trace.profile(tree=True).text == run("profile", BUNDLED, "--tree").text
    assert trace.profile().to_pandas().set_index("name").loc["solve", "calls"] == 200
    analysis = trace.analyze()
    assert analysis.to_pandas().loc[0, ["cause.rank", "cause.function"]].tolist() == [3, "assemble"]
    assert analysis.to_pandas("waits", "late_sender", "places")["total_ns"].sum() > 0.19e9
    assert analysis.findings[0]["text"] in repr(analysis)


def sqlite_release(path):
    """Of the library that wrote a database. A Python may bring its own, which lays out the pages differently."""
    return path.read_bytes()[96:100] if path.suffix in (".db", ".nvprof") else None


def statements(path):
    with closing(sqlite3.connect(path)) as database:
        return list(database.iterdump())


@pytest.mark.parametrize(
    ("name", "flags", "options"),
    [
        ("out", "--to csv --time-unit ns --with-ids", {"to": "csv", "time_unit": "ns", "with_ids": True}),
        ("out.parquet", "--layout threads --compression zstd", {"layout": "threads", "compression": "zstd"}),
        ("out.parquet", "--with-matches --from 3us", {"with_matches": True, "start": 3000}),
        ("out.db", "", {}),
        ("out.tmill", "--max-error 1us --encoding bits", {"max_error": "1us", "encoding": "bits"}),
        ("out.tmill", "--zstd-level 19 --max-loop-length 0", {"zstd_level": 19, "max_loop_length": 0}),
        ("out.otf", "--long-form --zlib-level 2", {"long_form": True, "zlib_level": 2}),
        ("out.vtf", "--binary", {"binary": True}),
        ("out.otf2", "", {}),
        ("out.pftrace", "", {}),
        ("out.nvprof", "", {}),
    ],
)
def test_conversion_writes_the_commands_bytes(anchor, fresh, name, flags, options):
    ours, theirs = fresh(), fresh()
    expected = run("convert", anchor, "-o", theirs / name, *flags.split()).warnings
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        assert tracemill.open_trace(anchor).convert(ours / name, **options) == ours / name
    if sqlite_release(ours / name) == sqlite_release(theirs / name):
        assert paths.snapshot(ours) == paths.snapshot(theirs) != {}
    else:
        assert statements(ours / name) == statements(theirs / name)
    assert [str(warning.message) for warning in said] == expected


def test_only_force_replaces_output_and_never_the_input(anchor, place):
    trace = tracemill.open_trace(anchor)
    (place / "out.tmill").write_text("earlier")
    with pytest.raises(FileExistsError, match="force=True") as error:
        trace.convert(place / "out.tmill")
    assert error.value.file == str(place / "out.tmill") and (place / "out.tmill").read_text() == "earlier"
    assert tracemill.open_trace(trace.convert(place / "out.tmill", force=True)).format == "tmill"
    with pytest.raises(tracemill.TraceError, match="input"):
        trace.convert(anchor, force=True)


@pytest.mark.parametrize(
    ("use", "kind", "words"),
    [
        (lambda trace: trace.calls(start="soon"), ValueError, "a time with a unit"),
        (lambda trace: trace.calls(start=1.5), TypeError, "1.5s"),
        (lambda trace: trace.calls(start="2s", end="1s"), ValueError, "starts after"),
        (lambda trace: trace.calls(until="2s"), TypeError, "there are start, end"),
        (lambda trace: trace.calls(processes=[]), ValueError, "is empty"),
        (lambda trace: trace.calls(exclude="a\0b"), ValueError, "null"),
        (lambda trace: trace.calls(location=77), ValueError, "id 77"),
        (lambda trace: trace.profile(jobs=0), ValueError, "from 1 to"),
        (lambda trace: trace.analyze(clocks="fast"), ValueError, "aligned"),
        (lambda trace: trace.analyze(bins=0), ValueError, "from 1 to"),
        (lambda trace: trace.convert("out"), ValueError, "parquet|csv"),
        (lambda trace: trace.convert("out.csv", binary=True), ValueError, "does not apply"),
        (lambda trace: tracemill.open_trace("absent"), OSError, "absent"),
        (lambda trace: tracemill.open_trace(__file__), tracemill.FormatError, "test_python_commands"),
    ],
)
def test_mistakes_are_named(anchor, place, monkeypatch, use, kind, words):
    monkeypatch.chdir(place)
    trace = tracemill.open_trace(anchor)
    with pytest.raises(kind, match=words):
        use(trace)
    assert paths.snapshot(place) == {} and trace.info()["calls"] == 14


def test_damage_is_an_exception_with_its_place_and_salvage_reads_the_rest(anchor, convert):
    events = anchor.with_suffix("") / "1.evt"
    events.write_bytes(events.read_bytes()[:300])
    (said,) = run("profile", anchor, status=1).errors
    trace = tracemill.open_trace(anchor)
    calls = trace.calls()
    for use in (calls.to_pandas, calls.to_arrow, trace.profile, lambda: list(trace), lambda: trace.threads[1].loops):
        with pytest.raises(tracemill.DamagedTraceError, match="salvage=True") as caught:
            use()
        error = pickle.loads(pickle.dumps(caught.value))
        assert error.file == str(events) and said.startswith(f"{events}: byte {error.offset}: ")
    for use, kind in ((lambda: pa.table(calls), OSError), (lambda: duckdb.from_arrow(calls).fetchall(), duckdb.Error)):
        with pytest.raises(kind, match=f"1.evt: byte {error.offset}"):
            use()
    with pytest.warns(tracemill.TraceWarning, match=f"1.evt: byte {error.offset}"):
        assert tracemill.open_trace(anchor, salvage=True).calls().to_dicts() == (
            convert(anchor, "--salvage").table("calls").to_pylist()
        )


def test_what_is_untidy_is_said_once_at_the_callers_line_and_an_idle_filter_each_time(tmp_path):
    builder = Builder()
    thread = builder.location("thread", "P#0")
    thread.call(1, 2, "f")
    thread.leave(3, "g")
    untidy = builder.write(tmp_path)
    trace, expected = tracemill.open_trace(untidy), run("profile", untidy).warnings
    calls = trace.calls()
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        calls.to_pandas(), trace.profile(), calls.to_numpy()
    assert [(str(warning.message), warning.filename) for warning in said] == [(line, __file__) for line in expected]
    assert calls.warnings == expected != []
    other = trace.calls()
    assert pa.table(other).num_rows == 1 and other.warnings == expected
    for use in (trace.calls, trace.profile) * 2:
        with pytest.warns(tracemill.TraceWarning, match='no process matches "P#9"; the trace has "P#0"'):
            use(processes="P#9")


INTERRUPTED = """
import os, signal, sys, threading, time
import pyarrow, tracemill

signal.signal(signal.SIGINT, signal.default_int_handler)
trace = tracemill.open_trace(sys.argv[1])
io = trace.io(jobs=1)
uses = [io.to_numpy, io.to_arrow, lambda: pyarrow.table(io), lambda: trace.profile(jobs=1)]
for use in [*uses, lambda: trace.convert(sys.argv[2], "csv", jobs=1)]:
    threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()  # which needs the GIL
    try:
        try:
            use()
            print("finished")
        except OSError:
            time.sleep(0)
    except KeyboardInterrupt:
        print("interrupted")
print(len(trace.calls().to_dicts(5)))
"""


def test_other_threads_run_while_it_reads_and_ctrl_c_stops_it(tmp_path, place):
    """The trace's last file is corrupt, so any reading that is not stopped early fails."""
    path = long_traces.endless(tmp_path / "trace")
    (path.with_suffix("") / "7999.evt").unlink()
    (path.with_suffix("") / "7999.evt").write_bytes(b"corrupt" * 10)
    assert package.script(INTERRUPTED, path, place / "out").split() == ["interrupted"] * 5 + ["5"]
    assert paths.snapshot(place) == {}


def test_no_other_library_is_needed_for_plain_data():
    text = """
import sys
sys.modules.update(dict.fromkeys("numpy pandas pyarrow polars duckdb matplotlib typing_extensions".split()))
import tracemill
trace = tracemill.open_trace(tracemill.example_trace())
print(len(trace.calls().to_dicts()), len(trace.archives), trace.analyze()["processes"])
"""
    assert package.script(text).split() == ["1408", "4", "4"]


def test_the_package_shows_only_its_own_names():
    shown = {name for name in dir(tracemill) if not name.startswith("_")}
    assert shown - {"structure", "pallas"} == set(tracemill.__all__)


def test_help_tells_the_filters_and_every_method():
    trace = tracemill.open_trace(BUNDLED)
    assert all(name in pydoc.render_doc(trace) for name in tracemill.Filters.__annotations__)
    for kind in (tracemill.Trace, tracemill.Table, tracemill.Thread):
        assert [name for name, item in vars(kind).items() if name[0] != "_" and not item.__doc__] == []
    assert run("--version").text.split()[-1] == tracemill.__version__


def test_text_from_a_trace_stays_text_in_jupyter(fresh):
    builder = samples.application()
    builder.location("<b>thread", "<b>process").call(1, 10**6, "<b>function")
    trace = tracemill.open_trace(builder.write(fresh()))
    for shown in (trace, trace.calls(location=2), trace.profile(), trace.diff(BUNDLED)):
        assert "&lt;b&gt;function" in shown._repr_html_() and "<b>" not in shown._repr_html_()
