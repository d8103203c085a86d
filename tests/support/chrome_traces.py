"""Chrome's JSON as its writers lay it out, and the public samples."""

import gzip
import json
import subprocess

from . import needs
from .paths import cached_folder

ALLREDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*, unsigned long, ncclWork*)"


def sample(name):
    """The folder of a public sample, which is unpacked once and must not be changed."""
    packed = needs.shared("traces/chrome", f"{name}.tar.xz")
    return cached_folder(name, lambda draft: subprocess.run(["tar", "-xf", packed, "-C", draft], check=True)) / name


def event(ph, name, ts, pid=1, tid=1, **more):
    return {"ph": ph, "name": name, "ts": ts, "pid": pid, "tid": tid, **more}


def call(name, ts, dur, pid=1, tid=1, **more):
    return event("X", name, ts, pid, tid, dur=dur, **more)


def write(path, content):
    """Takes bytes, text, or what is to become JSON. A name that ends in .gz gets it gzipped."""
    content = content if isinstance(content, str | bytes) else json.dumps(content)
    content = content.encode() if isinstance(content, str) else content
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(gzip.compress(content) if path.suffix == ".gz" else content)
    return path


EVERY_PHASE = [
    event("M", "process_name", 0, args={"name": "server"}),
    event("E", "", 90, args={"status": 200}),
    call("query", 20, 10.5, cat="db", args={"rows": 3, "rate": 0.25, "sql": 'a "b"', "at": [1, {"x": 2}], "no": None}),
    event("B", "request", 10, args={"status": 0, "path": "/"}),
    event("i", "hit", 25, s="t"),
    event("C", "memory", 30, args={"used": 5, "free": "1.5"}),
    event("b", "load", 12, cat="io", id="0x1"),
    event("b", "load", 14, cat="io", id="0x2"),
    event("n", "half", 15, cat="io", id="0x1"),
    event("e", "load", 16, tid=2, cat="io", id="0x1"),
    event("e", "load", 40, cat="io", id="0x2"),
    event("S", "old", 50, cat="legacy", id=1),
    event("F", "old", 55, cat="legacy", id=1),
    event("s", "job", 22, cat="queue", id=7),
    call("work", "60", "5", "1", "2"),
    event("f", "job", 60, tid=2, cat="queue", id="7", bp="e"),
    event("O", "tree", 70, id="0xa", args={"snapshot": {"size": 1}}),
    event("M", "thread_name", 0, tid=2, args={"name": "worker"}),
]


def pytorch_rank(rank, size, slow=None, steps=3):
    """Each step runs a copy, a kernel of 100 us, or of 400 on the slow rank, and an allreduce that waits for all."""
    pid, events = 500 - rank, []
    group = {"Collective name": "allreduce", "In msg nelems": 256, "Out msg nelems": 256, "dtype": "Half"}
    group |= {"Process Group Name": "0", "Process Group Ranks": str(list(range(size)))}
    for step in range(steps):
        start = 1000 * step - rank * 10**6  # Each file has a base of its own.
        work, latest = 400 if rank == slow else 100, 100 if slow is None else 400
        launches = [
            ("cudaMemcpyAsync", "gpu_memcpy", "Memcpy HtoD", 30, 10, {"bytes": 4096}),
            ("cudaLaunchKernel", "kernel", "gemm", 50, work, {"grid": [8, 1, 1]}),
            ("cuLaunchKernel", "kernel", ALLREDUCE, 50 + work, latest - work + 20, group),
        ]
        events.append(call(f"ProfilerStep#{step}", start, 1000, pid, pid, cat="user_annotation"))
        for number, (api, category, name, begin, length, more) in enumerate(launches):
            ids = {"correlation": 10 * step + number}
            events.append(call(name, start + begin, length, rank, 7, cat=category, args=ids | more))
            events.append(event("f", "ac2g", start + begin, rank, 7, cat="ac2g", id=ids["correlation"], bp="e"))
            events.append(call(api, start + 10 * number, 5, pid, pid, cat="cuda_runtime", args=ids))
        events.append(call("forward", start + 30, 20 + work, rank, 7, cat="gpu_user_annotation"))
    events.append(call("PyTorch Profiler (0)", -rank * 10**6, 1000 * steps, "Spans", "PyTorch Profiler", cat="Trace"))
    about = {"distributedInfo": {"backend": "nccl", "rank": rank, "world_size": size}, "host_name": f"node{rank // 2}"}
    return about | {"traceEvents": events, "baseTimeNanoseconds": 17 * 10**17 + rank * 10**9}


def pytorch_run(folder, size, slow=None):
    """The names of the files are not in the order of their ranks."""
    for rank in range(size):
        write(folder / f"host_{size - rank}.pt.trace.json{'.gz' * (rank % 2)}", pytorch_rank(rank, size, slow))
    return folder


def rocprof():
    def row(name, pid, begin, **more):
        times = {"BeginNs": str(begin), "EndNs": str(begin + 1500), "pid": "40", "tid": "41"}
        return call(name, str(begin // 1000), "1", pid, "1", args=times | more)

    on_device = {"dev-id": "1", "queue-id": "0", "stream-id": "2"}
    rows = [row("hipLaunchKernel", "2", 1200), row("saxpy", "7", 3900, **on_device)]
    rows += [row("CopyDeviceToHost", "1", 6000, **on_device), event("t", "dep", 4, 7, 1, cat="DataFlow", id=2)]
    return {"traceEvents": [{}, *rows]}
