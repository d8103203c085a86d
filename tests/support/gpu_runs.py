"""Runs with GPUs that are small enough to work out by hand, and the public traces that have GPUs."""

from . import chrome_traces, profiler_files, real_traces
from .builder import Builder
from .enums import Paradigm, Type

MS = 10**6
STREAM, ACCELERATOR = 2, 2
ALLREDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"

PUBLIC = {
    "otf2": "cloverleaf-openacc cuda-simple-stray-files jacobi-cuda-cpu050 jacobi-cuda-gpu005 jacobi-xeonphi-tasks "
    "opencl-deps simple-mi300-example-run",
    "chrome": "hta-alexnet hta-amd-mi250 hta-event-sync-multi-stream hta-nccl hta-sampled-2ranks "
    "hta-trace-diff-control kineto-resnet50-2021 rocprof-memcpy tracelens-h100-bert tracelens-mi210-gpu-only",
    "nsys": "extrap-concurrent nsysai-h100-2gpu pipit-cloverleaf trixicuda",
    "nvprof": "gpu-computing ksched-2080ti",
    "rocpd": "batched-gemm",
    "perfetto": "rocprofv3-csc",
}
FORMAT_OF = {name: format for format, names in PUBLIC.items() for name in names.split()}


def public(name):
    if FORMAT_OF[name] == "otf2":
        return real_traces.anchor(name)
    return chrome_traces.sample(name) if FORMAT_OF[name] == "chrome" else profiler_files.sample(FORMAT_OF[name], name)


class GpuRun(Builder):
    """Times are milliseconds. Calls are (start, end, name), with a correlation id or a stream after that if any."""

    def __init__(self, ranks=1):
        super().__init__()
        self.hosts = self.ranks(range(ranks))
        self.communicator("MPI_COMM_WORLD", range(ranks))

    def stream(self, rank=0, device=0):
        creator = self.process(f"rank {rank}")
        group = self._once(
            "location_group",
            (rank, device),
            name=f"GPU {device}",
            location_group_type=ACCELERATOR,
            creating_location_group=creator,
        )
        return self.location(f"Stream {len(self.streams)}", group, 100 + len(self.streams), STREAM)

    def fill(self, timeline, *calls):
        """Calls may nest, and on a stream they may overlap."""
        edges = []
        for number, (start, end, name, *link) in enumerate(calls):
            on_gpu = name.startswith("cuda") or timeline.definition["location_type"] == STREAM
            region = self.region(name, paradigm=Paradigm.CUDA if on_gpu else Paradigm.COMPILER)
            attributes = [
                self.attribute("correlation_id", Type.UINT64, one)
                if isinstance(one, int)
                else self.attribute("CUDA_STREAM_REF", Type.LOCATION, one.id)
                for one in link
            ]
            edges += [(start, 1, number, region, attributes), (end, 0, -number, region, ())]
        for time, enters, _, region, attributes in sorted(edges):
            (timeline.enter if enters else timeline.leave)(round(time * MS), region, attributes)
        return self


def one_device(solve=40):
    """The host prepares for 20 ms, launches two kernels, works on beside them, waits for them, and writes for 18 ms."""
    run, end = GpuRun(), 42 + solve
    run.fill(
        run.hosts[0],
        (0, end + 18, "main"),
        (0, 20, "prepare"),
        (20, 22, "step"),
        (21, 22, "cudaLaunchKernel"),
        (22, 24, "finish"),
        (23, 24, "cudaLaunchKernel"),
        (24, 32, "overlap"),
        (32, end, "cudaDeviceSynchronize"),
        (end, end + 18, "write_results"),
    )
    return run.fill(run.stream(), (22, 22 + solve, "_Z5solvePfi"), (22 + solve, end, "reduce"))


def straggler():
    """Rank 1 loads for 40 ms longer, so rank 0's all-reduce, which holds no record, waits for it."""
    run = GpuRun(2)
    for rank, load in enumerate((9, 49)):
        launches = [(load, load + 1, "cudaLaunchKernel", 1), (load + 1, load + 2, "cudaLaunchKernel", 2)]
        run.fill(
            run.hosts[rank], (0, 100, "main"), (0, load, "load"), *launches, (load + 2, 100, "cudaStreamSynchronize")
        )
        run.fill(run.stream(rank), (load + 1, load + 21, "gemm", 1))
        run.fill(run.stream(rank), (load + 21, 100, ALLREDUCE, 2))
    return run
