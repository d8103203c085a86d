"""--max-error keeps each time within its bound and events in their order, and changes nothing else."""

import itertools

import pytest

from support import byte_writer, long_traces, raw_text, samples, tmill_traces
from support.builder import Builder
from support.compare import assert_same
from support.program import info, run
from support.tmill_commands import PRINT, SUMMARIES, assert_same_results, saved, to_tmill
from support.tmill_sections import without_summaries


def events(trace):
    streams = raw_text.parse_events(run("print", trace, "--raw", "--by-location").stdout)
    return [(location, time, record) for location, stream in streams.items() for time, record in stream.events]


def moves(new, old):
    """Each time before and after, in ticks. All else must be the same."""
    pairs = []
    for (location, time, record), (own, moved, kept) in zip(events(old), events(new), strict=True):
        pairs.append((time, moved))
        if record.kind == "buffer_flush":
            pairs.append((record.fields["stop_time"], kept.fields["stop_time"]))
            kept = kept._replace(fields=record.fields)
        assert (own, kept) == (location, record)
    return pairs


@pytest.mark.parametrize(("seed", "bound"), list(enumerate([1, 1000, 3_000_000, 1000, 7, 10**12, 10**6, 2**61])))
def test_the_bound_and_the_order(fresh, seed, bound):
    old = byte_writer.write(tmill_traces.random_trace(seed), fresh())
    new = to_tmill(old, fresh(), "--max-error", f"{bound}ns")
    pairs, about = sorted(moves(new, old)), info(new)
    assert 0 < max(abs(after - before) for before, after in pairs) * 10**9 <= bound * about["ticks_per_second"]
    assert all(first[1] <= second[1] for first, second in itertools.pairwise(pairs))
    assert len(set(pairs)) == len(dict(pairs))
    assert about["max_error_ns"] == bound
    assert_same_results(new, saved(without_summaries(new.read_bytes()), fresh()), fresh, SUMMARIES)


def test_nanoseconds_in_tables_keep_the_bound(fresh, convert):
    trace = Builder(resolution=2_400_000_123, offset=500)
    timeline, metric = trace.location(), trace.metric("m")
    for time in range(1000):
        timeline.sample(time, metric, 1)
    old = trace.write(fresh())
    times = (convert(each).column("metrics", "time") for each in (old, to_tmill(old, fresh(), "--max-error", "5ns")))
    assert max(abs(a - b) for a, b in zip(*times, strict=True)) == 5


def test_a_bound_below_one_tick_changes_nothing(fresh):
    old = samples.application(resolution=1000).write(fresh())
    assert_same_results(to_tmill(old, fresh(), "--max-error", "999us"), old, fresh, PRINT)


def test_a_lossy_file_is_smaller_and_says_what_it_is(fresh):
    old = long_traces.repeated(fresh(), locations=1, events=20_000)[0]
    exact, lossy = to_tmill(old, fresh()), to_tmill(old, fresh(), "--max-error", "1ms")
    assert lossy.stat().st_size < 0.9 * exact.stat().st_size
    assert "within 1000000 ns" in run("info", lossy).text
    assert "within" not in run("info", exact).text


def test_recompression_keeps_the_bound_and_adds_a_new_one(fresh):
    old = byte_writer.write(tmill_traces.random_trace(0), fresh())
    once = to_tmill(old, fresh(), "--max-error", "100ns")
    again, twice = to_tmill(once, fresh(), "--encoding", "bits"), to_tmill(once, fresh(), "--max-error", "70ns")
    assert_same(events(again), events(once))
    assert (info(again)["max_error_ns"], info(twice)["max_error_ns"]) == (100, 170)
    assert 100 < max(abs(after - before) for before, after in moves(twice, old)) <= 170


def test_recompression_gives_what_the_original_would(fresh):
    old = byte_writer.write(tmill_traces.random_trace(2), fresh())
    plain, direct = to_tmill(old, fresh(), "--compression", "none"), to_tmill(old, fresh())
    assert plain.stat().st_size > direct.stat().st_size
    assert to_tmill(plain, fresh()).read_bytes() == direct.read_bytes()


def test_lossiness_is_said_where_it_could_mislead(tmp_path, anchor):
    (tmp_path / "settings").write_text("max-error = 2us")
    lossy = tmp_path / "lossy.tmill"
    (warning,) = run("convert", anchor, "-o", lossy, "--config", tmp_path / "settings").warnings
    assert "line 1: this makes the output lossy" in warning
    for words in (["analyze"], ["diff", anchor]):
        assert sum("off by 2000 ns" in line for line in run(*words, lossy).warnings) == 1
