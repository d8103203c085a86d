"""Runs commands, and measures their wall time and peak memory."""

import shlex
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]

# Stands in a command for a path on the scratch file system that does not exist yet.
OUTPUT = "{output}"


class BenchError(Exception):
    """A failure that leaves nothing to measure."""


@dataclass(frozen=True)
class Timing:
    rounds: Sequence[float]  # the seconds that one command took in each round
    bytes_written: int = 0

    @property
    def seconds(self) -> float:
        return statistics.median(self.rounds)


def median_ratio(numerators: Sequence[float], denominators: Sequence[float]) -> float:
    """Divides within each round, so that a slow spell of the machine cancels out, and gives the median quotient."""
    return statistics.median(a / b for a, b in zip(numerators, denominators, strict=True))


def run(command: Command) -> str:
    """Returns what the command prints. It must succeed."""
    result = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if result.returncode:
        raise BenchError(f"exit {result.returncode} from {shlex.join(map(str, command))}\n{result.stderr}".rstrip())
    return result.stdout


def bytes_under(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def _prepare(command: Command, folder: Path) -> Command:
    """Empties the folder, and points the command's output into it."""
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir()
    return [folder / "out" if word == OUTPUT else word for word in command]


def seconds_of(command: Command) -> float:
    start = time.perf_counter()
    run(command)
    return time.perf_counter() - start


def _time(command: Command, folder: Path) -> float:
    return seconds_of(_prepare(command, folder))


@dataclass(frozen=True)
class Meter:
    scratch: Path
    runs: int

    def race(self, *commands: Command) -> list[Timing]:
        """The times of each command. They take turns in rounds, so that a busy spell of the machine slows them alike.

        A virtual machine is slow to touch memory that it has not used lately. So the first round only warms up, and a
        command's last output is deleted just before it runs again, which hands it the same pages.
        """
        folders = [self.scratch / str(index) for index in range(len(commands))]
        rounds = [list(map(_time, commands, folders)) for _ in range(1 + self.runs)]
        columns = zip(*rounds[1:], strict=True)
        timings = [Timing(seconds, bytes_under(folder)) for seconds, folder in zip(columns, folders, strict=True)]
        for folder in folders:
            shutil.rmtree(folder)
        return timings

    def peak_mib(self, command: Command, open_files: int | None = None) -> float:
        """The command's maximum resident set size, with at most that many files open.

        GNU time starts it, because Linux would count this interpreter's memory towards the peak of a direct child.
        """
        folder = self.scratch / "memory"
        kibibytes = folder / "peak"
        limit = [] if open_files is None else ["prlimit", f"--nofile={open_files}"]
        run([*limit, "time", "--format=%M", f"--output={kibibytes}", *_prepare(command, folder)])
        peak = int(kibibytes.read_text()) / 1024
        shutil.rmtree(folder)
        return peak
