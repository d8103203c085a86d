"""The account of each device, its idle time, and the waits and the critical path through kernels."""

import csv
import json
from collections import Counter

import pytest

from support import chrome_traces, expected_devices, gpu_runs, judge
from support.builder import Builder
from support.gpu_runs import ALLREDUCE, MS, GpuRun
from support.program import run

KEYS = ("kernel_ns", "communication_ns", "hidden_communication_ns", "copy_ns", "hidden_copy_ns")


def analyze(trace, folder=None, *flags):
    anchor = trace.write(folder / "trace") if isinstance(trace, Builder) else trace
    return json.loads(run("analyze", anchor, "--json", *flags).text)


def by_function(places):
    """In milliseconds."""
    times = Counter()
    for place in places:
        times[place["function"]] += place["total_ns"] / MS
    return pytest.approx(dict(times))


def critical(report):
    return by_function(report["critical_path"]["call_paths"])


def test_one_device_by_hand(tmp_path):
    report = analyze(gpu_runs.one_device(), tmp_path)
    (device,) = report["devices"]
    assert [device[key] for key in ("name", "rank", "kernels", "kernel_ns", "idle_ns")] == [
        "GPU 0",
        0,
        2,
        60 * MS,
        40 * MS,
    ]
    assert by_function(device["idle_causes"]) == {"prepare": 20, "write_results": 18, "step": 1, "cudaLaunchKernel": 1}
    waiting, idle = report["findings"]
    assert waiting["text"] == (
        "50% of the run is spent waiting in cudaDeviceSynchronize under main; GPU 0 is busy with solve(float*, int)"
    )
    assert waiting["cause"]["call_path"] == ["main", "step", "cudaLaunchKernel", "solve(float*, int)"]
    assert idle["text"].startswith("GPU 0 is idle 40% of the run, most of all while main is in prepare")
    assert critical(report) == {
        **{"prepare": 20, "step": 1, "cudaLaunchKernel": 1},
        **{"solve(float*, int)": 40, "reduce": 20, "write_results": 18},
    }
    assert len(report["threads"]) == 1
    assert (report["lost"]["waits_ns"], report["efficiency"]["offload_ns"]) == (50 * MS, 52 * MS)
    assert report["efficiency"]["parallel"] == report["efficiency"]["offload"] == pytest.approx(0.48)
    assert report["efficiency"]["devices"] == pytest.approx(
        {"parallel": 0.6, "load_balance": 1, "communication": 1, "orchestration": 0.6}
    )


def test_a_window_cuts_the_account(tmp_path):
    (device,) = analyze(gpu_runs.one_device(), tmp_path, "--from", "10ms", "--until", "30ms")["devices"]
    assert (device["kernel_ns"], device["idle_ns"]) == (8 * MS, 12 * MS)
    assert by_function(device["idle_causes"]) == {"prepare": 10, "step": 1, "cudaLaunchKernel": 1}


def test_streams_are_merged_and_idle_ones_are_nothing(tmp_path):
    trace = GpuRun()
    trace.fill(trace.hosts[0], (0, 100, "main"))
    trace.fill(trace.stream(), (10, 40, "a"), (30, 50, "b"))
    trace.fill(trace.stream(), (20, 25, "c"), (45, 70, ALLREDUCE))
    trace.fill(trace.stream(), (60, 80, "Memcpy HtoD"))
    trace.fill(trace.stream(device=1), (90, 110, "late"))
    trace.stream()
    anchor = trace.write(tmp_path / "trace")
    report = analyze(anchor)
    first, second = report["devices"]
    assert [first[key] / MS for key in (*KEYS, "idle_ns")] == [40, 25, 5, 20, 10, 40]
    assert (second["name"], second["idle_ns"], len(report["threads"])) == ("GPU 1", 90 * MS, 1)
    assert {row["function"] for row in report["functions"]} >= {"a", "b", "late"}
    assert critical(report) == {"main": 90, "late": 20}
    assert not run("analyze", anchor).warnings


def test_idle_time_is_exact_where_a_function_comes_again(tmp_path):
    trace = GpuRun()
    trace.fill(trace.hosts[0], (0, 10, "a"), (10, 30, "b"), (30, 40, "a"), (40, 45, "b"))
    trace.fill(trace.stream(), (5, 25, "kernel"), (35, 42, "kernel"))
    assert by_function(analyze(trace, tmp_path)["devices"][0]["idle_causes"]) == {"a": 10, "b": 8}


def test_a_straggler_is_followed_through_kernels_to_its_host(tmp_path):
    report = analyze(gpu_runs.straggler(), tmp_path)
    (nccl,) = (finding for finding in report["findings"] if finding["state"] == "wait_nxn")
    assert (nccl["total_ns"], nccl["inferred"]) == (40 * MS, True)
    assert (nccl["cause"]["rank"], nccl["cause"]["function"]) == (1, "load")
    assert critical(report) == {"load": 49, "cudaLaunchKernel": 1, "gemm": 20, ALLREDUCE: 30}
    assert (report["root_causes"][0]["rank"], report["root_causes"][0]["function"]) == (1, "load")


def test_kernels_that_end_apart_are_no_collective(tmp_path):
    trace = GpuRun(2)
    for rank, span in enumerate([(10, 50), (40, 90)]):
        trace.fill(trace.hosts[rank], (0, 100, "main")).fill(trace.stream(rank), (*span, "ncclDevKernel_SendRecv"))
    assert analyze(trace, tmp_path)["waits"]["wait_nxn"]["total_ns"] == 0


def test_recorded_collectives_name_the_slow_kernel(tmp_path):
    report = analyze(chrome_traces.pytorch_run(tmp_path / "run", 4, slow=2))
    assert report["waits"]["wait_nxn"]["total_ns"] == 3 * 3 * 300_000
    causes = {
        (one["cause"]["rank"], one["cause"]["function"]) for one in report["findings"] if one["state"] == "wait_nxn"
    }
    assert causes == {(2, "gemm")}


def test_the_critical_path_follows_the_thread_that_launches(tmp_path):
    trace = GpuRun()
    launch = "cudaLaunchKernel"
    trace.fill(
        trace.hosts[0], (0, 29, "forward"), (29, 30, launch), (30, 70, "join"), (70, 71, launch), (71, 100, "update")
    )
    trace.fill(trace.location("autograd", "rank 0", 7), (30, 69, "backward"), (69, 70, launch))
    trace.fill(trace.stream(), (30, 31, "k"), (70, 71, "k"), (71, 72, "k"))
    report = analyze(trace, tmp_path)
    assert critical(report) == {"forward": 29, "backward": 39, "update": 29, launch: 3}
    assert by_function(report["devices"][0]["idle_causes"]) == {"forward": 29, "backward": 38, "update": 28, launch: 2}


def screen(trace, folder):
    return run("analyze", trace.write(folder / "trace")).text


def fix_first(text):
    return [line.split("  ")[-1] for line in text.split("Fix this first")[1].split("\n\n")[0].splitlines()[1:]]


def test_untraced_code_is_placed_between_its_calls(tmp_path):
    trace = GpuRun()
    for at in (0, 30, 60):
        trace.fill(trace.hosts[0], (at, at + 1, "cudaMalloc"), (at + 21, at + 22, "cudaLaunchKernel"))
    trace.fill(trace.stream(), (22, 28, "k"), (52, 58, "k"), (82, 88, "k"))
    (finding,) = analyze(trace, tmp_path)["findings"]
    assert finding["text"] == (
        "GPU 0 is idle 80% of the run, mostly while main runs untraced code (91% of the idle time): "
        "60.00 ms in 3 stretches between cudaMalloc and cudaLaunchKernel"
    )
    assert "NVTX" in finding["advice"]


def test_pytorch_steps_are_one_call_path(tmp_path):
    trace = GpuRun()
    for step, at in enumerate((0, 30, 60)):
        calls = (
            (at, at + 19, "load"),
            (at + 19, at + 20, "cudaLaunchKernel"),
            (at + 20, at + 30, "cudaDeviceSynchronize"),
        )
        trace.fill(trace.hosts[0], (at, at + 30, f"ProfilerStep#{step}"), *calls)
    trace.fill(trace.stream(), (20, 30, "k"), (50, 60, "k"), (80, 90, "k"))
    idle, waiting = analyze(trace, tmp_path)["findings"]
    assert (idle["cause"]["call_path"], idle["cause"]["total_ns"]) == (["ProfilerStep#*", "load"], 57 * MS)
    assert (waiting["count"], waiting["total_ns"]) == (3, 30 * MS)


def test_causes_in_one_function_are_told_apart(tmp_path):
    trace = GpuRun()
    calls = (0, 50, "read"), (0, 50, "parse"), (50, 90, "check"), (50, 90, "parse")
    trace.fill(trace.hosts[0], *calls).fill(trace.stream(), (90, 100, "k"))
    assert "Causes: 56% parse under read on main, 44% parse under check on main." in screen(trace, tmp_path)


def test_a_device_that_idles_for_another_blames_its_kernel(tmp_path):
    trace, launch, sync = GpuRun(), "cudaLaunchKernel", "cudaDeviceSynchronize"
    trace.fill(trace.hosts[0], (0, 1, launch), (1, 70, sync), (70, 71, launch), (71, 100, sync))
    trace.fill(trace.stream(), (1, 70, "heavy")).fill(trace.stream(device=1), (71, 100, "light"))
    report = analyze(trace, tmp_path)
    assert by_function(report["devices"][1]["idle_causes"]) == {sync: 69, launch: 2}
    assert by_function(report["root_causes"]) == {"heavy": 2 * 69, "light": 2 * 29, launch: 4}
    assert report["findings"][1]["advice"].startswith("The host waits for another GPU")


def test_a_slow_start_is_not_blamed_for_streams_that_take_turns(tmp_path):
    trace, launch = GpuRun(), "cudaLaunchKernel"
    calls = (0, 50, "cudaStreamCreate"), (50, 51, launch, 1), (51, 52, launch, 2), (52, 100, "cudaDeviceSynchronize")
    trace.fill(trace.hosts[0], *calls)
    trace.fill(trace.stream(), (51, 80, "first", 1)).fill(trace.stream(), (80, 100, "second", 2))
    (waiting,) = (one for one in analyze(trace, tmp_path)["findings"] if one["state"] == "wait_device")
    assert by_function(waiting["causes"]) == {"first": 28, "second": 20}


def test_the_start_of_mpi_is_nothing_to_fix(tmp_path):
    trace = GpuRun()
    trace.fill(trace.hosts[0], (0, 60, "MPI_Init_thread"), (60, 90, "load")).fill(trace.stream(), (90, 100, "k"))
    assert fix_first(screen(trace, tmp_path)) == ["load on main"]


def test_one_thread_is_not_said_to_communicate(tmp_path):
    text = screen(gpu_runs.one_device(), tmp_path)
    assert "Offload   48.0%" in text
    assert "x communication" not in text


def test_the_screen_says_why_the_run_is_shorter_than_the_trace():
    text = run("analyze", gpu_runs.public("hta-sampled-2ranks")).text
    assert "The trace lasts 2.09 s, but the run is only from the program's first call at 0.852545 s" in text


def test_idle_time_has_rows_in_the_table_of_waits(tmp_path):
    anchor = gpu_runs.one_device().write(tmp_path / "trace")
    run("convert", anchor, "--to", "csv", "--with-waits", "-o", tmp_path / "out")
    (table,) = (path for path in (tmp_path / "out").rglob("*.csv") if "waits" in str(path.relative_to(tmp_path)))
    rows = [row for row in csv.DictReader(table.read_text().splitlines()) if row["state"] == "idle_device"]
    assert [(float(row["start"]), float(row["duration"])) for row in rows] == [(0, 0.022), (0.082, 0.018)]
    assert rows[0]["late_function"] == "cudaLaunchKernel"


def test_the_names_of_apex(tmp_path):
    """APEX has a location for each kind of activity on a stream, all in the process's group, and marks no region."""
    trace = GpuRun()

    def fill(timeline, *calls):
        for start, end, name in calls:
            timeline.enter(start * MS, trace.region(name))
            timeline.leave(end * MS, trace.region(name))

    fill(trace.hosts[0], (0, 10, "cudaMemcpy"), (10, 11, "cudaLaunchKernel"), (11, 100, "cudaDeviceSynchronize"))
    activities = [
        ("CUDA [0:1:00007]", (1, 10, "GPU: Memcpy HtoD")),
        ("CUDA [0:1:00007]", (11, 60, "GPU: solve(float*)")),
        ("CUDA [0:1:00007]", (11, 100, "GPU: Context Synchronize")),
        ("CUDA [1:2:00014]", (60, 100, f"GPU: {ALLREDUCE}")),
    ]
    for number, (name, call) in enumerate(activities):
        fill(trace.location(name, "rank 0", 100 + number, gpu_runs.STREAM), call)
    keys = ("kernel_ns", "communication_ns", "copy_ns", "idle_ns")
    found = {device["name"]: [device[key] / MS for key in keys] for device in analyze(trace, tmp_path)["devices"]}
    assert found == {"GPU 0": [49, 0, 9, 42], "GPU 1": [0, 40, 0, 60]}


@pytest.mark.parametrize("by_id", [True, False], ids=["ids", "order"])
def test_links_through_the_scratch_file(tmp_path, by_id):
    """There are more events than a batch holds, and without memory, more ids than one bucket."""
    trace, count = GpuRun(2), 1500
    for rank in range(2):
        host, kernels = [], []
        for i in range(count):
            link = [i * 7919 % count] if by_id else []
            host += [(10 * i, 10 * i + 2, f"caller {i % 3}"), (10 * i + 1, 10 * i + 2, "cudaLaunchKernel", *link)]
            kernels.append((10 * i + 2, 10 * i + 10, f"kernel {i % 3}", *link))
        host.append((10 * count - 8, 10 * count, "cudaDeviceSynchronize"))
        trace.fill(trace.hosts[rank], *host).fill(trace.stream(rank), *kernels)
    anchor = trace.write(tmp_path / "trace")
    spilled = run("analyze", anchor, "--json", "-j", "2", env={"TRACEMILL_MATCH_MEMORY": "0"}).text
    assert spilled == run("analyze", anchor, "--json", "-j", "1").text
    assert [device["idle_ns"] for device in json.loads(spilled)["devices"]] == [2 * count * MS] * 2
    folded = run("profile", anchor, "--folded", env={"TRACEMILL_MATCH_MEMORY": "0"}).text
    paths = {line.rsplit(" ", 1)[0] for line in folded.splitlines() if "kernel" in line}
    assert paths == {f"caller {i};cudaLaunchKernel;kernel {i}" for i in range(3)}


@pytest.mark.parametrize("name", gpu_runs.FORMAT_OF)
def test_public_traces(tmp_path, name):
    trace = gpu_runs.public(name)
    report = analyze(trace)
    if gpu_runs.FORMAT_OF[name] != "otf2":
        run("convert", trace, "-o", trace := tmp_path / "copy" / "traces.otf2")
    kinds = ["enter", "leave", "rma_put", "rma_get", "rma_op_complete_blocking"]
    wanted = sorted(expected_devices.devices(judge.read(trace, kinds)), key=lambda device: device[0]["busy_ns"])
    for device, (times, count) in zip(sorted(report["devices"], key=lambda one: -one["idle_ns"]), wanted, strict=True):
        found = {key: device[key] for key in KEYS} | {"busy_ns": report["duration_ns"] - device["idle_ns"]}
        rounding = count if gpu_runs.FORMAT_OF[name] == "otf2" else 0
        assert found == pytest.approx({key: times.get(key, 0) for key in found}, rel=0, abs=rounding)
        assert sum(cause["total_ns"] for cause in device["idle_causes"]) == device["idle_ns"]
    assert report["findings"][0]["state"] in ("idle_device", "wait_device")
    assert report["findings"][0]["advice"]
    assert report["critical_path"]["total_ns"] == report["duration_ns"]


@pytest.mark.parametrize("name", ["tracelens-h100-bert", "tracelens-mi210-gpu-only"])
def test_tracelens_figures(name):
    """TraceLens holds times as floating-point microseconds, which rounds each by up to half a nanosecond."""
    folder = gpu_runs.public(name)
    rows = csv.DictReader((folder / "gpu_timeline.csv").read_text().splitlines())
    theirs = {row["type"]: float(row["time ms"]) * MS for row in rows}
    (device,) = analyze(folder)["devices"]
    ours = {
        "computation_time": device["kernel_ns"],
        "exposed_comm_time": device["communication_ns"] - device["hidden_communication_ns"],
        "exposed_memcpy_time": device["copy_ns"] - device["hidden_copy_ns"],
        "idle_time": device["active"]["idle_ns"],
        "total_time": device["active"]["duration_ns"],
    }
    assert ours == pytest.approx({key: theirs[key] for key in ours}, rel=0, abs=device["kernels"] / 2)


def test_threads_that_only_call_the_system_are_no_threads():
    report = analyze(gpu_runs.public("pipit-cloverleaf"))
    assert len(report["threads"]) == 1
    on_gpu = sum(path["total_ns"] for path in report["critical_path"]["call_paths"] if "_kernel<" in path["function"])
    assert on_gpu > 0.9 * report["devices"][0]["kernel_ns"]


def test_two_public_ranks_name_the_straggler():
    findings = analyze(gpu_runs.public("hta-sampled-2ranks"))["findings"]
    worst = next(finding for finding in findings if finding["state"] == "wait_nxn")
    assert (worst["worst"]["rank"], worst["worst"]["duration_ns"], worst["cause"]["rank"]) == (0, 22_328_000, 1)
