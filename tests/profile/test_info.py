"""tracemill info."""

from collections import Counter

from support import samples
from support.builder import Builder
from support.program import info, run


def test_json(tmp_path):
    trace = samples.application(resolution=10**6, offset=400, creator=b"a producer")
    anchor = trace.write(tmp_path)
    summary = info(anchor)
    kinds = Counter(record.kind for stream in trace.streams.values() for _, record in stream.events)
    assert summary == {
        "schema_version": 1,
        "warnings": run("info", anchor).warnings,
        "format": "otf2",
        "format_version": "3.2.0",
        "creator": "a producer",
        "bytes": sum(path.stat().st_size for path in tmp_path.glob("traces/*.evt")),
        "processes": 2,
        "locations": 2,
        "events": kinds.total(),
        "calls": kinds["enter"],
        "start_ns": 600_000,
        "end_ns": 4_600_000,
        "duration_ns": 4_000_000,
        "ticks_per_second": 10**6,
        "max_error_ns": 0,
        "events_verified": True,
        "event_kinds": kinds,
        "counters": summary["counters"],
        "definition_kinds": Counter(record.kind for record in trace.definitions),
    }
    assert (summary["counters"][0]["name"], summary["counters"][0]["mode"]) == ("cycles", "accumulated_start")


def test_processes_that_share_a_name_count_apart(tmp_path):
    trace = Builder()
    for _ in range(2):
        process = trace.define("location_group", name="python", location_group_type=1)
        trace.location(process=process), trace.location(process=process)
    assert "Processes   2: python, python\n" in run("info", trace.write(tmp_path)).text


def test_json_is_valid_whatever_the_creator(tmp_path):
    trace = Builder(creator=b'a "b"\\\n\x01\xff ' + "ü".encode())
    trace.location()
    anchor = trace.write(tmp_path)
    summary = info(anchor)
    assert summary["creator"] == 'a "b"\\\n\x01\ufffd ü'
    assert (summary["events"], summary["duration_ns"], summary["event_kinds"]) == (0, 0, {})


def test_calling_contexts_count_as_calls(tmp_path):
    trace = Builder()
    trace.define("calling_context", region=trace.region("work"))
    trace.location().add(1, "calling_context_enter").add(2, "calling_context_sample").call(3, 4, "work")
    assert info(trace.write(tmp_path))["calls"] == 2


def test_text(tmp_path):
    trace = samples.application(creator=b"a producer")
    text = run("info", trace.write(tmp_path)).text
    for word in ("a producer", str(sum(len(stream.events) for stream in trace.streams.values())), "mpi_send"):
        assert word in text
    assert "\x1b" not in text
