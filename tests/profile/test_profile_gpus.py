"""CPU and GPU time apart, kernels under their launches, and the kernels' names."""

import gzip
import json
import re

import pytest

from support import chrome_traces, gpu_runs
from support.cube import Cube
from support.gpu_runs import MS, GpuRun
from support.profiles import profile
from support.program import run
from support.viewer import Server

LAUNCH = "cudaLaunchKernel"


def kernels(found):
    """The milliseconds of each stack below a launch, without the launch."""
    return {
        ";".join(name for name in stack if name != LAUNCH): time / MS
        for stack, time in found.folded.items()
        if stack[-1][0] == "k"
    }


def test_an_annotation_with_the_name_of_a_range_on_the_host_is_no_kernel(tmp_path):
    content = chrome_traces.pytorch_rank(0, 1)
    content["traceEvents"].insert(0, chrome_traces.call("forward", 1, 50, 500, 500, cat="user_annotation"))
    summary = json.loads(run("profile", chrome_traces.write(tmp_path / "t.json", content), "--json").stdout)["Summary"]
    assert summary["gpu_time_ns"] == {"total": 390_000, "kernel": 300_000, "communication": 60_000, "copy": 30_000}
    assert [row.get("gpu") for row in summary["functions"] if row["name"] == "forward"] == ["annotation", None]
    on_gpus = run("profile", tmp_path / "t.json").text.split("On GPUs\n")[1].splitlines()
    assert (on_gpus[0].split()[-1], on_gpus[-1].split()[-1]) == ("gemm", "forward")
    with Server(tmp_path / "t.json") as server:
        assert {"forward", "forward (on the GPU)"} <= set(server.names)


@pytest.mark.parametrize("name", ["hta-nccl", "hta-amd-mi250", "hta-trace-diff-control", "tracelens-h100-bert"])
def test_the_time_on_gpus_is_that_of_pytorchs_kernels_and_copies(name):
    (file,) = chrome_traces.sample(name).glob("*.json*")
    events = json.loads(gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes())
    work = [event for event in events["traceEvents"] if event.get("cat") in ("kernel", "gpu_memcpy", "gpu_memset")]
    found = json.loads(run("profile", file, "--json").stdout)["Summary"]["gpu_time_ns"]
    assert found["total"] == pytest.approx(1000 * sum(event["dur"] for event in work), abs=len(work))


def test_times_stand_apart(tmp_path):
    found = profile(gpu_runs.straggler(), tmp_path)
    host = found.summary["cpu_time_ns"]
    assert (host["total"], host["computation"], host["waiting"]) == (200 * MS, 62 * MS, 138 * MS)
    assert found.summary["gpu_time_ns"] == {"total": 140 * MS, "kernel": 40 * MS, "communication": 100 * MS, "copy": 0}
    kinds = {name: row["gpu"] for name, row in found.functions.items() if "gpu" in row}
    assert kinds == {"gemm": "kernel", gpu_runs.ALLREDUCE: "communication", "cudaStreamSynchronize": "waiting"}
    assert found.cube.by_path("gpu_kernel_time") == {f"main/{LAUNCH}/gemm": pytest.approx(0.04)}
    assert found.cube.by_path("gpu_wait_time") == {"main/cudaStreamSynchronize": pytest.approx(0.138)}
    assert re.search(r"GPU streams:\n.*\n  Communication +100.00 ms", run("profile", tmp_path / "trace").text)


def test_otf_profiler_keeps_kernels_as_they_are_stored(tmp_path):
    anchor = gpu_runs.one_device().write(tmp_path / "trace")
    run("as", "otf-profiler", "-i", anchor, "--cube", "-o", tmp_path / "run")
    assert ("(all)", "_Z5solvePfi") in Cube(tmp_path / "run.cubex").paths.values()


@pytest.mark.parametrize("by", ["correlation", "stream"])
def test_a_later_launch_may_run_first(tmp_path, by):
    trace = GpuRun()
    first, second = trace.stream(), trace.stream()
    ids = [[1], [2]] if by == "correlation" else [[], []]
    links = ids if by == "correlation" else [[first], [second]]
    trace.fill(trace.hosts[0], (0, 2, "a"), (1, 2, LAUNCH, *links[0]), (2, 4, "b"), (3, 4, LAUNCH, *links[1]))
    trace.fill(first, (20, 30, "k", *ids[0])).fill(second, (10, 15, "k", *ids[1]))
    assert kernels(profile(trace, tmp_path)) == {"a;k": 10, "b;k": 5}


def test_order_survives_a_missing_launch_and_a_missing_kernel(tmp_path):
    trace = GpuRun()
    calls = [(10, 12, "lost"), (11, 12, LAUNCH), (12, 13, "cudaDeviceSynchronize"), (20, 22, "a"), (21, 22, LAUNCH)]
    trace.fill(trace.hosts[0], *calls, (50, 52, "last"), (51, 52, LAUNCH))
    trace.fill(trace.stream(), (1, 2, "k0"), (30, 40, "k1"))
    assert kernels(profile(trace, tmp_path)) == {"k0": 1, "a;k1": 10}


def test_filters_keep_the_launch(tmp_path):
    found = profile(gpu_runs.one_device(), tmp_path, "--from", "70ms", "--exclude", "cuda*")
    assert found.folded["main", "finish", "reduce"] == 12 * MS


@pytest.mark.parametrize("name", ["cloverleaf-openacc", "jacobi-cuda-cpu050"])
def test_order_finds_the_launches_of_score_p(tmp_path, name):
    """The source of a kernel, or its stub, is named in the path of its launch."""
    stacks = [
        stack
        for stack in profile(gpu_runs.public(name), tmp_path, forms=["--folded"]).folded
        if "cuLaunchKernel" in stack[:-1] and stack[-1][:2] != "cu"
    ]
    assert len(stacks) >= 2
    for *launch, kernel in stacks:
        assert re.split(r"_\d+_gpu|_kernel", kernel)[0] in ";".join(launch).lower()


def test_short_names_keep_what_differs(tmp_path):
    template = (
        "void at::native::elementwise_kernel<128, 4, at::native::impl<" + "Wrapper<float>, " * 20 + "{}>>(int, {})"
    )
    names = [template.format(*parts) for parts in [("AddOp", "int"), ("MulOp", "int"), ("MulOp", "long")]]
    trace = GpuRun()
    trace.fill(trace.stream(), *((10 * i, 10 * i + 9 - i, name) for i, name in enumerate(names)))
    assert profile(trace, tmp_path).functions.keys() == set(names)
    shown = re.findall("elementwise_kernel.*", run("profile", tmp_path / "trace").text)
    assert all(part in name and len(name) < 64 for part, name in zip(("AddOp", "int)", "long)"), shown, strict=True))


def test_diff_has_kernels_under_their_launches(tmp_path):
    anchors = [gpu_runs.one_device(solve).write(tmp_path / str(solve)) for solve in (40, 60)]
    found = json.loads(run("diff", *anchors, "--json").text)
    assert found["b"]["gpu"] == {"kernel_ns": 80 * MS, "communication_ns": 0, "copy_ns": 0, "waiting_ns": 70 * MS}
    (slower,) = (path for path in found["call_paths"] if path.get("on_gpu") and path["change_ns"])
    assert (slower["name"], found["call_paths"][slower["parent"]]["name"]) == ("solve(float*, int)", LAUNCH)
