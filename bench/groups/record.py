"""The targets for recording, through the writing API and with the tracer."""

import os
import resource
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench.context import Bench
from bench.measure import OUTPUT, Command, bytes_under, median_ratio, run
from bench.report import Row

MILLION = 1_000_000
WORKLOADS = {"calls": "nested calls", "requests": "a new request id on each message", "values": "random messages"}
MOST_CPU = 1.5
MOST_MIB = 16
MOST_SIZE = 1.25
THREADS = 8

MPI_CALLS = {"allreduce": "MPI_Allreduce", "messages": "MPI_Irecv, MPI_Send and MPI_Wait"}
MOST_OF_EZTRACE = {"with stacks": ([], 1.0), "without stacks": (["--no-stacks"], 0.5)}
MOST_LAMMPS = 1.03
LAMMPS_INPUT = Path("/usr/share/lammps/examples/melt/in.melt")
LAMMPS_STEPS = 3000
MPI_SETTINGS = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
}


def write(bench: Bench, library: str, workload: str, out: str | Path, events: int, threads: int = 1) -> Command:
    return [bench.build / "write-events", library, workload, out, str(events), str(threads)]


def cpu_ns(bench: Bench, library: str, workload: str, events: int) -> float:
    folder = bench.meter.scratch / "written"
    spent = float(run(write(bench, library, workload, folder, events)))
    shutil.rmtree(folder)
    return spent


def cpu_rows(bench: Bench, events: int) -> Iterator[Row]:
    for workload in ("calls", "requests"):
        rounds = [
            [cpu_ns(bench, name, workload, events) for name in ("tmill", "otf2")] for _ in range(bench.meter.runs)
        ]
        ours, theirs = zip(*rounds, strict=True)
        ratio = median_ratio(ours, theirs)
        yield Row(
            f"CPU per event over libotf2's, {events // MILLION} M events, {WORKLOADS[workload]}",
            f"{median(ours):.1f} ns against {median(theirs):.1f} ns",
            f"{ratio:.2f}×",
            f"at most {MOST_CPU}×",
            ratio <= MOST_CPU,
        )


def short(bench: Bench) -> Iterator[Row]:
    """CPU time beside libotf2's writer on the same events, closing included."""
    return cpu_rows(bench, MILLION)


def long(bench: Bench) -> Iterator[Row]:
    """The same on a hundred times as many."""
    return cpu_rows(bench, 100 * MILLION)


def memory(bench: Bench) -> Iterator[Row]:
    """What each thread adds to the peak of a run that records next to nothing."""
    for workload, label in WORKLOADS.items():
        idle = bench.meter.peak_mib(write(bench, "tmill", workload, OUTPUT, 1))
        busy = bench.meter.peak_mib(write(bench, "tmill", workload, OUTPUT, MILLION, THREADS))
        each = (busy - idle) / THREADS
        measured = f"peak RSS {busy:.1f} MiB with {THREADS} threads"
        yield Row(
            f"Memory per thread, {label}", measured, f"{each:.1f} MiB", f"at most {MOST_MIB} MiB", each <= MOST_MIB
        )


def size(bench: Bench) -> Iterator[Row]:
    """A recording beside what `convert` makes of it."""
    for workload, label in WORKLOADS.items():
        folder, joined = bench.meter.scratch / "recorded.tmill", bench.meter.scratch / "joined.tmill"
        run(write(bench, "tmill", workload, folder, 4 * MILLION))
        run(bench.tracemill("convert", folder, 1, "-o", str(joined)))
        ours, theirs = bytes_under(folder), joined.stat().st_size
        shutil.rmtree(folder)
        joined.unlink()
        yield Row(
            f"Size over `convert`'s, {label}",
            f"{ours:,} against {theirs:,} bytes",
            f"{ours / theirs:.2f}×",
            f"at most {MOST_SIZE}×",
            ours <= MOST_SIZE * theirs,
        )


def launch(bench: Bench, ranks: int, flags: list[str] | None, *program: str | Path) -> tuple[float, float, str]:
    """The wall and CPU seconds and the output of a run, which is recorded with the flags unless they are None."""
    folder = bench.meter.scratch / "traced.tmill"
    recorder = (
        [] if flags is None else [str(bench.build.resolve() / "tracemill"), "record", "-o", folder.name, *flags, "--"]
    )
    command = ["mpirun.openmpi", "-np", str(ranks), *recorder, *map(str, program)]
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(
        command, env=os.environ | MPI_SETTINGS, cwd=bench.meter.scratch, check=True, capture_output=True, text=True
    )
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    shutil.rmtree(folder, ignore_errors=True)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, done.stdout


def calls(bench: Bench) -> Iterator[Row]:
    """The CPU time that recording adds to an MPI call, writing included, beside what EZTrace adds."""
    program = (bench.meter.scratch / "mpi-calls").resolve()
    run(["mpicc.openmpi", "-O2", Path(__file__).parents[1] / "mpi-calls.c", "-o", program])

    def ns_per_call(kind: str, flags: list[str] | None) -> float:
        _, cpu, output = launch(bench, 1, flags, program, kind, str(2 * MILLION))
        return cpu * 1e9 / int(output.split()[0])

    tracers = [["--tracer", "eztrace"], *(flags for flags, _ in MOST_OF_EZTRACE.values())]
    for kind, label in MPI_CALLS.items():
        rounds = []
        for _ in range(bench.meter.runs):
            bare = ns_per_call(kind, None)
            rounds.append([ns_per_call(kind, flags) - bare for flags in tracers])
        theirs, *modes = zip(*rounds, strict=True)
        for ours, (mode, (_, most)) in zip(modes, MOST_OF_EZTRACE.items(), strict=True):
            ratio = median_ratio(ours, theirs)
            yield Row(
                f"CPU added to {label} over EZTrace's, {mode}",
                f"{median(ours):.0f} ns against {median(theirs):.0f} ns",
                f"{ratio:.2f}×",
                f"at most {most}×",
                ratio <= most,
            )


def lammps(bench: Bench) -> Iterator[Row]:
    """LAMMPS's melt example on 2 ranks, from the launch to its end, with the tracer's defaults and without it."""
    script = (bench.meter.scratch / "in.melt").resolve()
    setup = [line for line in LAMMPS_INPUT.read_text().splitlines() if not line.startswith("run")]
    script.write_text("\n".join([*setup, f"run {LAMMPS_STEPS}\n"]))
    modes: list[list[str] | None] = [[], None]
    rounds = [
        [launch(bench, 2, flags, "lmp", "-in", script, "-log", "none")[0] for flags in modes]
        for _ in range(bench.meter.runs)
    ]
    ours, bare = zip(*rounds, strict=True)
    ratio = median_ratio(ours, bare)
    yield Row(
        "LAMMPS on 2 ranks, recorded over not",
        f"{median(ours):.2f} s against {median(bare):.2f} s",
        f"{ratio:.3f}×",
        f"at most {MOST_LAMMPS}×",
        ratio <= MOST_LAMMPS,
    )


SECTIONS = {"short": short, "long": long, "memory": memory, "size": size, "calls": calls, "lammps": lammps}
