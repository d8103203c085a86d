"""The same few calls, written in each input format. Only the .tmill file is written by the program."""

from . import chrome_traces, pallas_writer, profiler_files, task_lists
from .builder import Builder
from .program import run

# Each thread's calls in the order they start: (name, start, end) in microseconds.
SOLVE = "solve<int, größe>"
THREADS = [
    [("main", 50, 900), (SOLVE, 100, 400), (SOLVE, 100, 300), ("MPI_Send", 200, 300), ("idle", 400, 400)],
    [("main", 60, 5_000_000_000), ("MPI_Recv", 70, 350)],
    [("worker", 500, 600), ("worker", 600, 700)],
]
NAMES = sorted({name for calls in THREADS for name, _, _ in calls})

# The same calls as tasks, of which those that overlap move to lanes.
LANES = [[call] for call in THREADS[0][:1] + THREADS[0][2:4] + THREADS[1]] + [THREADS[0][1::3], THREADS[2]]


def edges(calls):
    """(time, enters, index of the name), in the order they happen."""
    stack = []
    for name, start, end in [*calls, (None, 2**62, None)]:
        while stack and stack[-1][0] <= start:
            yield stack.pop()
        if name:
            yield start, True, NAMES.index(name)
            stack.append((end, False, NAMES.index(name)))


def write_otf2(folder):
    trace = Builder(resolution=2 * 10**6, offset=10**12)
    for thread, (id, process) in enumerate([(7, "rank 0"), (2**33, "rank 1"), (3, "rank 0")]):
        timeline = trace.location(f"thread {thread}", process, id)
        for time, enters, name in edges(THREADS[thread]):
            (timeline.enter if enters else timeline.leave)(10**12 + 2 * time, NAMES[name])
    return trace.write(folder)


def write_tmill(folder):
    run("convert", write_otf2(folder / "otf2"), "-o", folder / "trace.tmill")
    return folder / "trace.tmill"


def write_pallas(folder):
    trace = pallas_writer.Trace(compression="ZSTD").regions(*NAMES)
    for id, calls in enumerate(THREADS):
        events = [(pallas_writer.enter if enters else pallas_writer.leave)(name) for _, enters, name in edges(calls)]
        trace.thread(events, id, archive=id % 2, times=[1000 * time for time, _, _ in edges(calls)])
    return trace.write(folder)


def write_otf1(folder):
    definitions = ["DTRf4240", 'DP1NM"rank 0"', 'DP2NM"rank 1"', 'DP3NM"worker"PT1', 'DFG1NM"all"']
    definitions += [f'DF{id + 1:x}G1NM"{name}"' for id, name in enumerate(NAMES)]
    files = {"otf": ["1:1", "2:2", "3:3"], "0.def": definitions}
    for id, calls in enumerate(THREADS, 1):
        files[f"{id}.events"] = [
            f"{time:x}\n*{id}\n" + (f"E{name + 1:x}" if enters else "L") for time, enters, name in edges(calls)
        ]
    for ending, lines in files.items():
        (folder / f"trace.{ending}").write_text("".join(f"{line}\n" for line in lines))
    return folder / "trace.otf"


def write_chrome(folder):
    calls = [chrome_traces.call(n, a, b - a, id % 2, id) for id, calls in enumerate(THREADS) for n, a, b in calls]
    return chrome_traces.write(folder / "trace.json.gz", {"traceEvents": calls[::-1]})


def write_perfetto(folder):
    packets = [profiler_files.thread_track(id) for id in range(1, len(THREADS) + 1)]
    for id, calls in enumerate(THREADS, 1):
        for time, enters, name in edges(calls):
            kind = "SLICE_BEGIN" if enters else "SLICE_END"
            packets.append(profiler_files.event(1000 * time, kind, name=NAMES[name], track_uuid=id))
    (folder / "trace.pftrace").write_bytes(profiler_files.packets(*packets))
    return folder / "trace.pftrace"


def write_tasks(folder):
    tasks = [(n, "all", id, 1000 * a, id, 1000 * b) for id, calls in enumerate(THREADS) for n, a, b in calls]
    return task_lists.write(folder / "tasks.csv", tasks)
