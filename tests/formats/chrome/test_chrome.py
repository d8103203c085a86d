"""Chrome's JSON as an input."""

import gzip
import json
import os
import random
import re

import pytest

from support import chrome_traces, same_calls
from support.chrome_traces import ALLREDUCE, EVERY_PHASE, call, event, pytorch_rank, pytorch_run, write
from support.program import info, run

CALLS = "SELECT thread, depth, name, start_time, end_time FROM calls ORDER BY location, start_time, depth"
VALUE = "coalesce(value_int, value_real, value_text)"


def test_every_phase(tmp_path, tables):
    path = write(tmp_path / "t.json", EVERY_PHASE)
    query = tables(path)
    assert query(CALLS) == [
        ("Thread 1", 1, "request", 0, 80_000),
        ("Thread 1", 2, "query", 10_000, 20_500),
        ("worker", 1, "work", 50_000, 55_000),
        ("Async io", 1, "load", 2000, 6000),
        ("Async io lane 2", 1, "load", 4000, 30_000),
        ("Async legacy", 1, "old", 40_000, 45_000),
    ]
    assert query('SELECT DISTINCT "group" FROM locations') == [("server",)]
    assert query("SELECT metric_name, time, value_real FROM metrics") == [
        ("memory used", 20_000, 5),
        ("memory free", 20_000, 1.5),
    ]
    assert query(f"SELECT name, {VALUE} FROM attributes ORDER BY time, rowid") == [
        *{"status": 200, "path": "/", "rows": 3, "rate": 0.25, "sql": 'a "b"', "at": '[1,{"x":2}]'}.items(),
        *{"flow_start": 7, "flow_end": 7, "phase": "O", "id": "0xa", "snapshot": '{"size":1}'}.items(),
    ]
    assert info(path)["event_kinds"]["generic"] == 5


@pytest.mark.parametrize(
    ("ts", "nanoseconds"),
    [
        ("1695835572943623.123", 1695835572943623123),
        ('"1695835572943623.001"', 1695835572943623001),
        ("1.6958355729436231235e15", 1695835572943623124),
        ("0.0004" + "9" * 60, 0),
        ("25E-4", 3),
    ],
)
def test_times_are_exact(tmp_path, tables, ts, nanoseconds):
    """As a duration and as a start. The first call is not at 0, which before such times would be a stray."""
    before = f'{{"ph":"X","ts":-1,"dur":{ts}}}'
    path = write(tmp_path / "t.json", f'[{before},{{"ph":"X","tid":1,"ts":{ts},"dur":0.001}}]')
    assert [row[3:] for row in tables(path)(CALLS)] == [(0, nanoseconds), (nanoseconds + 1000, nanoseconds + 1001)]


def test_numbers_in_arguments_are_those_that_python_reads(tmp_path, tables):
    rng = random.Random(1)
    numbers = [-(2**63), 2**63 - 1, 1e300, -0.0, float("inf"), 5e-324]
    numbers += [round(rng.uniform(-1, 1) * 10 ** rng.randrange(12), rng.randrange(20)) for _ in range(500)]
    path = write(tmp_path / "t.json", [call("f", 0, 1, args=dict(enumerate(numbers)))])
    assert [row[0] for row in tables(path)(f"SELECT {VALUE} FROM attributes")] == numbers


PLAIN = [call("outer", 0, 9, args={"text": "}, {"}), call("größe", 1, 2, args={"list": [{}, {}]})]
BARE = json.dumps(PLAIN, ensure_ascii=False)
SAVED = {
    "an object": json.dumps({"before": [{"a": "]"}, {}], "n": 1, "traceEvents": PLAIN, "after": [{"ph": "X"}, {}]}),
    "indented on Windows": "\ufeff" + json.dumps({"traceEvents": PLAIN}, indent=2).replace("\n", "\r\n") + "\r\n",
    "no bracket": BARE[:-1],
    "no bracket, after a comma": BARE[:-1] + ",\n",
    "spare commas": f"[{{}}\n,{BARE[1:-1]},]",
    "gzipped": gzip.compress(BARE.encode()),
    "gzipped twice over": gzip.compress(BARE.encode()[:30]) + gzip.compress(BARE.encode()[30:]),
}


@pytest.mark.parametrize("form", SAVED)
def test_as_writers_save_it(tmp_path, tables, form):
    query = tables(write(tmp_path / "no-extension", SAVED[form]))
    assert query(CALLS) == [("Thread 1", 1, "outer", 0, 9000), ("Thread 1", 2, "größe", 1000, 3000)]
    assert query.warnings == []


def test_names_that_their_writer_did_not_escape(tmp_path, tables):
    names = {b"C:\\dir\\x.py": "C:\\dir\\x.py", b"a\tb": "a b", b"caf\xe9": "caf\ufffd"}
    text = b"[" + b",".join(b'{"ph":"X","ts":%d,"dur":1,"name":"%s"}' % each for each in enumerate(names)) + b"]"
    assert [row[2] for row in tables(write(tmp_path / "t.json", text))(CALLS)] == list(names.values())


def test_a_file_may_end_anywhere(tmp_path):
    text = json.dumps({"traceEvents": PLAIN, "more": {"a": 1}})
    ends = [text.index(json.dumps(each)) + len(json.dumps(each)) for each in PLAIN]
    for size in range(text.index("[") + 1, len(text), 5):
        result = run("info", write(tmp_path / "t.json", text[:size]), "--json")
        assert json.loads(result.stdout)["calls"] == sum(end <= size for end in ends)
        assert "never closed" in result.warnings[0]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"ph": "X" "ts": 1}', "missing or out of place"),
        ('{"ph": "X", "ts": , "dur": 1}', "missing or out of place"),
        ('{"ph": "X", "ts": 1, "name": "a}', "never closed"),
        ('{"ph": "X", "ts": 1, "args": {}', "a quote or a bracket is never closed"),
        ('{"ph": "X", "dur": 1}', "has no time"),
        ('{"ph": "X", "ts": "soon"}', '"ts" is not a number'),
        ('{"ph": "X", "ts": 1, "dur": 1e30}', "past 146 years"),
        ('{"ts": 1}', "has no phase"),
        ('{"ph": "C", "ts": 1, "args": {"a": "many"}}', "value is not a number"),
        ('{"ph": "X", "ts": 1, "name": "\0\0"}', "zero bytes"),
        ("7, {}", "an event should start here"),
    ],
)
def test_damage_is_named_and_can_be_left_out(tmp_path, bad, cause):
    before = "[" + json.dumps(call("f", 0, 1)) + ",\n"
    path = write(tmp_path / "t.json", before + bad + (",\n" + json.dumps(call("g", 5, 1))) * 2)
    (error,) = run("info", path, status=1).errors
    assert error.startswith(f"{path}: byte {len(before)}: ") and cause in error and "--salvage" in error
    assert info(path, "--salvage")["calls"] == 3


def test_a_cut_gzip_file_is_damage(tmp_path):
    packed = gzip.compress(json.dumps([call("f", time, 1) for time in range(2000)]).encode())
    path = write(tmp_path / "t.json", packed[: len(packed) // 2])
    assert "the gzip file is cut short" in run("info", path, status=1).errors[0]
    assert 500 < info(path, "--salvage")["calls"] < 1500


REFUSED = {
    "other JSON": ('{"name": "model", "layers": [1, 2]}', "not a Chrome trace"),
    "empty": ("", "the file is empty"),
    "UTF-16": (BARE.encode("utf-16"), "save the file as UTF-8"),
    "two traces": (BARE + BARE, "more text follows"),
    "a long event": (json.dumps([call("f" * 2**24, 0, 1)]), "longer than 16 MiB"),
}


@pytest.mark.parametrize("form", REFUSED)
def test_a_file_that_cannot_be_read_gets_its_cause(tmp_path, form):
    content, cause = REFUSED[form]
    assert cause in run("info", write(tmp_path / "t.json", content), status=1).errors[0]


def test_halves_without_their_other_half(tmp_path, tables):
    events = [event("E", "", 0), event("B", "a", 1), event("B", "b", 1), call("last", 3, 4, tid=2)]
    query = tables(write(tmp_path / "t.json", events))
    assert [row[1:] for row in query(CALLS)] == [(1, "a", 1000, 7000), (2, "b", 1000, 7000), (1, "last", 3000, 7000)]
    assert [warning.split(":")[1].split()[0] for warning in query.warnings] == ["1", "2"]


def test_tangled_calls_keep_their_times_through_the_scratch_file(tmp_path, convert):
    """The arguments make the events outgrow the importer's memory several times."""
    rng, ballast = random.Random(2), json.dumps({f"{key}": -1 for key in range(100)})
    calls = [(rng.randrange(3), rng.randrange(50_000), rng.choice([0, 3, 40, 900])) for _ in range(16_000)]
    lines = (f'{{"ph":"X","tid":{t},"name":"{t}","ts":{ts},"dur":{dur},"args":{ballast}}}' for t, ts, dur in calls)
    path = write(tmp_path / "t.json", f"[{','.join(lines)}]")
    found, first = convert(path), min(start for _, start, _ in calls)
    assert found.result.warnings == []
    wanted = [(str(tid), 1000 * (start - first), 1000 * length) for tid, start, length in calls]
    assert sorted(found.rows("calls", "name start_time duration")) == sorted(wanted)
    absent = os.environ | {"TMPDIR": str(tmp_path / "absent")}
    assert "scratch file in TMPDIR" in run("info", path, status=1, env=absent).errors[0]


def test_our_own_json_reads_back(tmp_path, tables):
    original = same_calls.write_otf2(tmp_path / "otf2")
    run("convert", original, "-o", tmp_path / "t.json")
    sql = """SELECT "group", thread, depth, name, start_time - (SELECT min(start_time) FROM calls), duration
             FROM calls"""
    assert sorted(tables(tmp_path / "t.json")(sql)) == sorted(tables(original)(sql)) != []


WORK = """SELECT location_group_name, l.thread, type, c.name, paradigm, role, start_time, duration,
              (SELECT value_int FROM attributes a WHERE a.call_id = c.call_id AND a.name = 'correlation_id'),
              (SELECT value_int FROM attributes a WHERE a.call_id = c.call_id AND a.name = 'bytes')
          FROM calls c JOIN regions USING (region) JOIN locations l USING (location)
          ORDER BY location, start_time, depth"""


def test_pytorch_becomes_devices_streams_and_launches(tmp_path, tables):
    query = tables(write(tmp_path / "t.json", pytorch_rank(0, 1, steps=1)))
    host, stream = ("Rank 0", "Thread 500", "cpu_thread"), ("GPU 0", "Stream 7", "accelerator_stream")
    assert query(WORK) == [
        (*host, "ProfilerStep#0", "user", "function", 0, 10**6, None, None),
        (*host, "cudaMemcpyAsync", "cuda", "wrapper", 0, 5000, 0, None),
        (*host, "cudaLaunchKernel", "cuda", "wrapper", 10_000, 5000, 1, None),
        (*host, "cuLaunchKernel", "cuda", "wrapper", 20_000, 5000, 2, None),
        (*stream, "Memcpy HtoD", "cuda", "data_transfer", 30_000, 10_000, 0, 4096),
        (*stream, "gemm", "cuda", "kernel", 50_000, 100_000, 1, None),
        (*stream, ALLREDUCE, "cuda", "kernel", 150_000, 20_000, 2, None),
        ("GPU 0", "Stream 7 annotations", stream[2], "forward", "user", "artificial", 30_000, 120_000, None, None),
    ]
    assert query('SELECT DISTINCT "group" FROM locations') == [("Rank 0",)]


def test_rocprof_has_its_true_threads_and_times(tmp_path, tables):
    stream = ("GPU 1", "Stream 2", "accelerator_stream")
    query = tables(write(tmp_path / "t.json", chrome_traces.rocprof()))
    assert [row[:8] for row in query(WORK)] == [
        ("Process 40", "Thread 41", "cpu_thread", "hipLaunchKernel", "hip", "wrapper", 0, 1500),
        (*stream, "saxpy", "hip", "kernel", 2700, 1500),
        (*stream, "CopyDeviceToHost", "hip", "data_transfer", 4800, 1500),
    ]
    assert query("SELECT thread FROM attributes JOIN locations USING (location) WHERE name = 'flow_step'") == [
        ("Stream 2",)
    ]


def test_a_folder_of_ranks_is_one_trace(tmp_path, tables):
    folder = pytorch_run(tmp_path / "run", 4, slow=2)
    write(folder / "config.json", {"lr": 0.1})
    write(folder / "loss.csv", "step,loss\n1,0.5\n")
    query = tables(folder)
    sql = """SELECT "group", node, start_time, end_time, operation, communicator, bytes_sent
             FROM collectives JOIN locations USING (location) WHERE start_time < 1e6 ORDER BY location"""
    assert query(sql) == [
        (f"Rank {rank}", f"node{rank // 2}", start, 470_000, "allreduce", "NCCL group 0 [0, 1, 2, 3]", 512)
        for rank, start in enumerate([150_000, 150_000, 450_000, 150_000])
    ]
    assert query.warnings == []
    for threads in (1, 3):
        run("convert", folder, "-j", threads, "-o", tmp_path / f"{threads}.tmill")
    assert (tmp_path / "1.tmill").read_bytes() == (tmp_path / "3.tmill").read_bytes()


def test_the_analysis_names_the_straggler(tmp_path):
    text = run("analyze", pytorch_run(tmp_path / "run", 4, slow=2)).text
    assert re.search(r"rank 2\b.*\bgemm", text, re.IGNORECASE), text


def test_collectives_without_sizes_and_groups_still_match(tmp_path, tables):
    for rank in range(3):
        content = pytorch_rank(rank, 3, slow=1)
        for each in content["traceEvents"]:
            if each["name"] == ALLREDUCE:
                each["args"] = {"correlation": each["args"]["correlation"]}
        write(tmp_path / "run" / f"{rank}.json", content)
    sql = "SELECT DISTINCT communicator, bytes_sent, bytes_received FROM collectives"
    assert tables(tmp_path / "run")(sql) == [("NCCL allreduce", 0, 0)]
    assert re.search(r"rank 1\b.*\bgemm", run("analyze", tmp_path / "run").text, re.IGNORECASE)


def test_missing_and_repeated_ranks(tmp_path):
    folder = pytorch_run(tmp_path / "run", 4)
    (folder / "host_3.pt.trace.json.gz").unlink()
    assert run("info", folder).warnings[0].endswith("matched without them: 1 (first: rank 1 of 4)")
    write(folder / "later.json", pytorch_rank(2, 4))
    assert "later.json: this is rank 2, and so is host_2.pt.trace.json" in run("info", folder, status=1).errors[0]


def test_files_without_ranks_count_in_the_order_of_their_names(tmp_path, tables):
    for number in (10, 9):
        write(tmp_path / "run" / f"p{number}.json", [call(f"f{number}", 0, 1)])
    assert tables(tmp_path / "run")('SELECT "group", name FROM calls') == [("Rank 0", "f9"), ("Rank 1", "f10")]
