"""Runs commands, and measures their wall time and peak memory."""

import shlex
import shutil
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
    seconds: float
    bytes_written: int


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


def _time(command: Command, folder: Path) -> float:
    prepared = _prepare(command, folder)
    start = time.perf_counter()
    run(prepared)
    return time.perf_counter() - start


@dataclass(frozen=True)
class Meter:
    scratch: Path
    runs: int

    def race(self, *commands: Command) -> list[Timing]:
        """The best time of each command. They take turns, so that a busy spell of the machine slows them alike.

        A virtual machine is slow to touch memory that it has not used lately. So the first round only warms up, and a
        command's last output is deleted just before it runs again, which hands it the same pages.
        """
        folders = [self.scratch / str(index) for index in range(len(commands))]
        rounds = [list(map(_time, commands, folders)) for _ in range(1 + self.runs)]
        best = [min(seconds) for seconds in zip(*rounds[1:], strict=True)]
        timings = [Timing(seconds, bytes_under(folder)) for seconds, folder in zip(best, folders, strict=True)]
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
