"""Runs `tracemill as FastOTF2Converter` and compares its files with what its rules give."""

from . import expected, expected_threads
from .compare import assert_same
from .output import read_parquet, rows_of
from .program import run


def converter(*arguments, **options):
    return run("as", "FastOTF2Converter", *arguments, **options)


def file_names(folder):
    return sorted(path.name for path in folder.iterdir())


def lines(path):
    text = path.read_bytes().decode()
    assert text.endswith("\n")
    return text.split("\n")[:-1]


def _expectations(folder, extension, trace, exclude):
    calls, metrics = expected_threads.callgraphs(trace, exclude), expected_threads.metrics(trace)
    assert file_names(folder) == sorted(f"{name}.{extension}" for name in calls | metrics)
    return expected.Clock(trace), calls, metrics


def assert_csv_files(folder, trace, exclude=lambda name: False, sort=False):
    clock, calls, metrics = _expectations(folder, "csv", trace, exclude)
    for name, rows in calls.items():
        rows = expected_threads.sorted_calls(rows, clock.seconds) if sort else rows
        assert_same(lines(folder / f"{name}.csv"), expected_threads.call_lines(rows, clock))
    for name, rows in metrics.items():
        header, *found = lines(folder / f"{name}.csv")
        assert header == expected_threads.METRIC_HEADER
        found = expected_threads.by_metric(found, lambda line: line.split(",")[1])
        assert_same(found, expected_threads.metric_lines(rows, clock))


def assert_parquet_files(folder, trace, unit="ns", sort=False):
    clock, calls, metrics = _expectations(folder, "parquet", trace, lambda name: False)
    timed = expected_threads.calls_in_nanoseconds if unit == "ns" else expected_threads.calls_in_seconds
    time = clock.nanoseconds if unit == "ns" else clock.seconds
    for name, rows in calls.items():
        rows = expected_threads.sorted_calls(rows, time) if sort else rows
        assert_same(rows_of(read_parquet(folder / f"{name}.parquet")), list(timed(rows, clock)))
    for name, rows in metrics.items():
        found = expected_threads.by_metric(rows_of(read_parquet(folder / f"{name}.parquet")), lambda row: row[1])
        wanted = [
            (group, metric, time(ticks), *((0, value) if isinstance(value, float) else (value, 0.0)))
            for group, metric, ticks, value in rows
        ]
        assert_same(found, wanted)
