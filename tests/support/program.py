"""Runs the program under test."""

import json
import os
import re
import subprocess
import threading
from dataclasses import dataclass
from functools import partial

from .paths import BUILD
from .resident import Resident

PROGRAM = BUILD / "tracemill"
SANITIZED = os.environ.get("TRACEMILL_SANITIZED") == "1"
HANG_SECONDS = 60

_SANITIZER_REPORT = re.compile(r"Sanitizer|runtime error:")


@dataclass
class Result:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self):
        return self.stdout.decode()

    @property
    def warnings(self):
        return re.findall(r"^tracemill: warning: (.*)", self.stderr, re.MULTILINE)

    @property
    def errors(self):
        return re.findall(r"^tracemill: error: (.*)", self.stderr, re.MULTILINE)


def start(*arguments, program=PROGRAM, open_files=None, file_size=None, memory=None, **options):
    """Starts the program under the limits given. Past `file_size`, writes fail as they do on a full disk."""
    limits = {"nofile": open_files, "fsize": file_size, "as": None if SANITIZED else memory}
    flags = [f"--{name}={value}" for name, value in limits.items() if value is not None]
    command = [*(["prlimit", *flags] if flags else []), program, *map(str, arguments)]
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    # Python ignores SIGXFSZ, and so does a child whose signals are not restored.
    return subprocess.Popen(command, restore_signals=file_size is None, **options)


def finish(process, status=0):
    """Waits for the process. Fails on a hang, a sanitizer's report, or a status other than the one given, if any."""
    try:
        stdout, stderr = process.communicate(timeout=HANG_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.communicate()
        raise
    return checked(process.args, status, process.returncode, stdout, stderr)


def checked(arguments, status, returned, stdout, stderr):
    result = Result(returned, stdout or b"", (stderr or b"").decode(errors="replace"))
    context = f"{' '.join(map(str, arguments))}\n{result.stderr}"
    assert not _SANITIZER_REPORT.search(result.stderr), context
    assert status in (None, result.status), f"exit {result.status} in place of {status}: {context}"
    return result


_residents = {}


def run(*arguments, status=0, **options):
    """Under the sanitizers, starting and ending a process costs far more than most commands do. So there the plain
    commands of one test share a process, which end_residents() ends."""
    plain = options.keys() <= {"cwd", "memory", "file_size"} and not {"record", "view"} & set(map(str, arguments[:1]))
    if not (SANITIZED and plain):
        return finish(start(*arguments, **options), status)
    key = options.get("file_size"), frozenset(os.environ.items()), threading.get_ident()
    if key not in _residents:
        _residents[key] = Resident(partial(start, program=BUILD / "many-commands", file_size=key[0]))
    outcome = _residents[key].run(options.get("cwd", "."), [PROGRAM, *arguments], HANG_SECONDS)
    return checked(arguments, status, *outcome)


def end_residents():
    """Fails if any of the commands leaked."""
    while _residents:
        finish(_residents.popitem()[1].release())


def info(trace, *arguments, **options):
    return json.loads(run("info", trace, "--json", *arguments, **options).stdout)
