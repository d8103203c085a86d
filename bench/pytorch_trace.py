"""Writes a trace laid out as PyTorch's profiler does: `python -m bench.pytorch_trace FILE MEGABYTES`.

Each step runs a model's layers forwards on the main thread and backwards on a second one. Operators nest, launch
kernels and copies through the runtime, and end in an allreduce. Times, lengths and some arguments are random, and the
kinds of event stand in separate parts of the file, so a reader has to sort them.
"""

import random
import shutil
import sys
import tempfile
from pathlib import Path
from typing import TextIO

PID, LAYERS = 2910249, 200
OPERATORS = ["conv2d", "batch_norm", "relu_", "add_", "linear", "layer_norm", "softmax", "bmm", "dropout", "copy_"]
KERNEL = (
    "void at::native::vectorized_elementwise_kernel<4, at::native::{0}Functor<float>, at::detail::Array<char*, {1}> >"
    "(int, at::native::{0}Functor<float>, at::detail::Array<char*, {1}>)"
)
ALLREDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevComm*, unsigned long, ncclWork*)"
GROUP = (
    '"Collective name": "allreduce", "In msg nelems": 6637568, "Out msg nelems": 6637568, "Group size": 1, '
    '"dtype": "Float", "Process Group Name": "0", "Process Group Ranks": "[0]"'
)


def microseconds(nanoseconds: int) -> str:
    return f"{nanoseconds // 1000}.{nanoseconds % 1000:03}"


def call(category: str, name: str, pid: int, tid: int, start: int, end: int, arguments: str) -> str:
    return (
        f'  {{\n    "ph": "X", "cat": "{category}", "name": "{name}", "pid": {pid}, "tid": {tid},\n'
        f'    "ts": {microseconds(start)}, "dur": {microseconds(end - start)},\n'
        f'    "args": {{\n      {arguments}\n    }}\n  }},\n'
    )


def flow(phase: str, correlation: int, pid: int, tid: int, time: int) -> str:
    binding = ', "bp": "e"' if phase == "f" else ""
    return (
        f'  {{\n    "ph": "{phase}", "id": {correlation}, "pid": {pid}, "tid": {tid}, "ts": {microseconds(time)},\n'
        f'    "cat": "ac2g", "name": "ac2g"{binding}\n  }},\n'
    )


class Run:
    def __init__(self, operators: TextIO, activities: TextIO) -> None:
        self.operators, self.activities = operators, activities
        self.random = random.Random(1)
        self.host = self.device = 4458676416788066
        self.index = self.correlation = self.size = 0

    def later(self, most: int) -> int:
        self.host += 200 + int(self.random.random() * most)
        return self.host

    def launch(self, tid: int, api: str, category: str, name: str, arguments: str) -> None:
        self.correlation += 1 + int(self.random.random() * 9)
        ids = f'"External id": {self.index}, "correlation": {self.correlation}'
        start, end = self.later(3000), self.later(9000)
        begin = max(self.device, end) + 1000
        self.device = begin + 2000 + int(self.random.random() * 60000)
        on_device = f'{ids}, "device": 0, "context": 1, "stream": 7,\n      {arguments}'
        self.size += self.activities.write(
            call(category, name, 0, 7, begin, self.device, on_device)
            + flow("f", self.correlation, 0, 7, begin)
            + call("cuda_runtime", api, PID, tid, start, end, f'{ids}, "cbid": 211')
            + flow("s", self.correlation, PID, tid, start)
        )

    def layer(self, number: int, tid: int) -> None:
        name, width = OPERATORS[number % len(OPERATORS)], 64 << number % 7
        starts = [self.later(2000) for _ in range(4)]
        if name == "copy_":
            rate = f'"bytes": {width * 4000}, "memory bandwidth (GB/s)": {self.random.random() * 900}'
            self.launch(tid, "cudaMemcpyAsync", "gpu_memcpy", "Memcpy DtoD (Device -> Device)", rate)
        else:
            shape = (
                f'"queued": 0, "registers per thread": {16 + number % 9}, "shared memory": 0,\n      '
                f'"blocks per SM": {width / 108:.6f}, "warps per SM": {width / 27:.6f}, "grid": [{width}, 1, 1], '
                '"block": [128, 1, 1], "est. achieved occupancy %": 75'
            )
            self.launch(tid, "cudaLaunchKernel", "kernel", KERNEL.format(name, number % 3), shape)
        ends = [self.later(4000) for _ in starts]
        inputs = f'"Input type": ["float", "float"], "Input Dims": [[32, {width}, 56, 56], [{width}]]'
        for depth, (start, end) in enumerate(zip(starts, reversed(ends), strict=True)):
            self.index += 1
            arguments = f'"External id": {self.index}, "Record function id": 0, {inputs}, "Ev Idx": {self.index - 1}'
            self.size += self.operators.write(
                call("cpu_op", f"aten::{'_' * depth}{name}", PID, tid, start, end, arguments)
            )

    def step(self, number: int) -> None:
        start = self.later(1000)
        for layer in range(2 * LAYERS):
            self.layer(layer % LAYERS, PID + (layer >= LAYERS))
        self.launch(PID, "cuLaunchKernelEx", "kernel", ALLREDUCE, GROUP)
        self.host = self.device
        self.operators.write(call("user_annotation", f"ProfilerStep#{number}", PID, PID, start, self.later(1000), ""))


def write(path: Path, megabytes: int) -> None:
    with path.open("w") as file, tempfile.TemporaryFile("w+", dir=path.parent) as activities:
        file.write('{\n  "schemaVersion": 1,\n  "distributedInfo": {"rank": 0, "world_size": 1},\n  "traceEvents": [\n')
        run, steps = Run(file, activities), 0
        while run.size < megabytes * 10**6:
            run.step(steps)
            steps += 1
        activities.seek(0)
        shutil.copyfileobj(activities, file)
        file.write(f'  {{"name": "process_name", "ph": "M", "pid": {PID}, "args": {{"name": "python"}}}}\n  ],\n')
        file.write('  "baseTimeNanoseconds": 1711964646000000000\n}\n')


if __name__ == "__main__":
    write(Path(sys.argv[1]), int(sys.argv[2]))
