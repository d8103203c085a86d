"""The public Chrome traces, beside Perfetto's trace processor and TraceLens."""

import csv
from collections import Counter

import pytest

from support import trace_processor
from support.chrome_traces import EVERY_PHASE, sample, write
from support.program import info

FILES = [
    "hta-sampled-2ranks/sampled_rank-0.json.gz",
    "hta-sampled-2ranks/sampled_rank-1.json.gz",
    "hta-trace-diff-control/*.gz",
    "hta-nccl/*.gz",
    "hta-alexnet/*.gz",
    "hta-event-sync-multi-stream/*.gz",
    "hta-amd-mi250/*.gz",
    "tracelens-h100-bert/*.gz",
    "tracelens-mi210-gpu-only/*.gz",
    "kineto-resnet50-2021/*.gz",
    "rocprof-memcpy/*.gz",
    "tensorflow1-timeline/*.json",
    "clang19-time-trace/main.json",
    "clang19-time-trace/BuildEvents.json",
]

# PyTorch draws a flow to only some of a stream's waits. If Perfetto drops a wait, its flow ends at another slice.
FLOWS_TO_WORK = """select count(*) from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
    where b.category is not 'cuda_sync'
    and extract_arg(a.arg_set_id, 'args.correlation') is extract_arg(b.arg_set_id, 'args.correlation')"""


def find(pattern):
    name, file = pattern.split("/")
    (path,) = sample(name).glob(file)
    return path


def unmatched(ours, theirs):
    """The slices that only we have, and those that only Perfetto has. It reads times as doubles, so a start may be a
    nanosecond off, and so may the first, which the others count from."""
    ours = Counter(ours)
    for shift in (0, 1, -1, 2, -2):
        moved = Counter((name, start + shift, length) for name, start, length in theirs)
        theirs = [(name, start - shift, length) for name, start, length in (moved - ours).elements()]
        ours -= moved
    return list(ours.elements()), theirs


def flows(found):
    """How many launches lead to a kernel or a copy, and how many other flows have a start and a later point."""
    locations = found.rows("locations", "location thread type")
    sides = {id: "host" if type == "cpu_thread" else "device" for id, name, type in locations if "waits" not in name}
    ids = {name: set() for name in ("host", "device", "flow_start", "flow_step", "flow_end")}
    for location, name, value in found.rows("attributes", "location name value_int"):
        if name == "correlation_id" and location in sides:
            ids[sides[location]].add(value)
        elif name.startswith("flow_"):
            ids[name].add(value)
    return len(ids["host"] & ids["device"]), len(ids["flow_start"] & (ids["flow_step"] | ids["flow_end"]))


@pytest.mark.parametrize("pattern", FILES)
def test_slices_and_flows_are_perfettos(pattern, convert):
    path = find(pattern)
    found = convert(path, "--with-ids")
    with trace_processor.load(path) as processor:
        dropped = processor.problems().get("slice_drop_overlapping_complete_event", 0)
        slices = processor.query("select name, ts, dur from slice")
        has_waits = processor.query("select 1 from slice where category = 'cuda_sync' limit 1")
        ((flow_count,),) = processor.query(FLOWS_TO_WORK if has_waits else "select count(*) from flow")
        if "rocprof" in pattern:  # We take the times in nanoseconds that its arguments have.
            begin, end = (f"cast(extract_arg(arg_set_id, 'args.{key}Ns') as int)" for key in ("Begin", "End"))
            slices = processor.query(f"select name, {begin}, {end} - {begin} from slice")
    first = min(start for _, start, _ in slices)
    only_ours, only_theirs = unmatched(
        found.rows("calls", "name start_time duration"), [(name, ts - first, dur) for name, ts, dur in slices]
    )
    # Perfetto drops a slice that overlaps another without nesting, and we give it a lane.
    assert len(only_ours) == dropped
    # It holds instants as slices. The span of PyTorch's profiler is an instant here, since it is no work.
    points = sum(name.startswith("flow_") for name in found.column("attributes", "name"))
    assert len(only_theirs) == info(path)["event_kinds"].get("generic", 0) - points
    assert {name for name, _, length in only_theirs if length} <= {"PyTorch Profiler (0)"}
    launches, others = flows(found)
    if "sampled" in pattern:  # Its flows were cut out, and its correlation ids were not.
        assert flow_count == 0 < launches
    elif "rocprof" in pattern:  # Its times in microseconds put the ends of both flows outside any slice.
        assert (flow_count, launches, others) == (0, 0, 2)
    else:
        assert launches + others == flow_count


def test_counters_are_perfettos(tmp_path, convert):
    """No public sample has any."""
    path = write(tmp_path / "t.json", EVERY_PHASE)
    with trace_processor.load(path) as processor:
        theirs = processor.query("select name, ts - 10000, value from counter join track t on t.id = track_id")
    assert sorted(convert(path).rows("metrics", "metric_name time value_real")) == sorted(theirs) != []


@pytest.mark.parametrize("name", ["tracelens-h100-bert", "tracelens-mi210-gpu-only"])
def test_device_times_are_tracelenss(name, tables):
    lines = (sample(name) / "gpu_timeline.csv").read_text().splitlines()
    theirs = {row["type"]: float(row["time ms"]) * 1e6 for row in csv.DictReader(lines)}
    ((kernels, copies, span),) = tables(sample(name))(
        """SELECT total(duration * (role = 'kernel')), total(duration * (role = 'data_transfer')),
                  max(end_time) - min(start_time)
           FROM calls JOIN regions USING (region) WHERE role IN ('kernel', 'data_transfer')"""
    )
    # TraceLens adds times as doubles, which are about a nanosecond apart there.
    wanted = [theirs[f"{kind}_time"] for kind in ("computation", "total_memcpy", "total", "idle")]
    assert [kernels, copies, span, span - kernels - copies] == pytest.approx(wanted, abs=60)


def test_nccl_kernels_are_collectives(tables):
    query = tables(sample("hta-nccl"))
    assert query("SELECT count(*), sum(duration) FROM collectives") == [(21, 46_876_493)]
    longest = "SELECT operation, communicator, bytes_sent FROM collectives ORDER BY duration DESC LIMIT 1"
    assert query(longest) == [("allreduce", "NCCL group 0 [0, 1]", 4 * 2_049_000)]
