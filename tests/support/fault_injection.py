"""Runs a command again and again, and steps in at exact points of its work. See tests/programs/fault_injection.c."""

import os
import shutil
import signal
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from .otf2_library import built
from .paths import snapshot
from .program import PROGRAM, finish, start

LONG_AGO = (10**9, 10**9)


class Step(NamedTuple):
    number: int
    kind: str
    path: Path


def spread(items, count):
    """The first, the last, and others evenly between them."""
    return items if len(items) <= count else [items[i * (len(items) - 1) // (count - 1)] for i in range(count)]


def restore(folder, files):
    shutil.rmtree(folder)
    folder.mkdir()
    for name, content in sorted(files.items()):
        (folder / name).mkdir() if content is None else (folder / name).write_bytes(content)


def _signal_at(step, number):
    return {"FAULT_AT": str(step.number), "FAULT_SIGNAL": str(int(number))}


class Scene:
    """A command that runs in `place`. `whole` is what it leaves there when nothing goes wrong."""

    def __init__(self, arguments, inputs, place):
        self.arguments, self.inputs, self.place, self.log = arguments, inputs, place, place.with_name("steps")
        self.earlier = snapshot(place)
        self.environment = os.environ | {
            "LD_PRELOAD": str(built("tests/programs/fault_injection.c", "-shared", "-fPIC")),
            "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
            "FAULT_LOG": str(self.log),
            "TMPDIR": str(place.parent),
        }

    def rehearse(self):
        """Takes what is in the place now as the earlier output of each later run."""
        self.earlier = snapshot(self.place)
        self.result = finish(self.start())
        self.whole, self.steps = snapshot(self.place), self.steps_taken()
        return self

    def steps_taken(self):
        lines = self.log.read_text().splitlines() if self.log.exists() else []
        return [Step(i, line.partition(" ")[0], Path(line.partition(" ")[2])) for i, line in enumerate(lines)]

    def of_kind(self, *kinds):
        return [step for step in self.steps if step.kind in kinds]

    def input_steps(self):
        """The openings and reads of input files that the program has looked at before."""
        first = {step.path: step.number for step in reversed(self.of_kind("look")) if self.inputs in step.path.parents}
        for path in first.keys() & set(map(Path, map(str, self.arguments))):  # reading its head only picks a reader
            opened = [step.number for step in self.of_kind("open") if step.path == path]
            first[path] = opened[1] - 1 if opened[1:] else first[path]
        return [step for step in self.of_kind("open", "read") if step.number > first.get(step.path, step.number)]

    def state(self):
        """With inodes, since earlier output may have the same bytes as what replaces it."""
        files = snapshot(self.place)
        return files, {name: (self.place / name).stat().st_ino for name in files}

    def reset(self):
        if snapshot(self.place) != self.earlier:
            restore(self.place, self.earlier)
        self.before = self.state()

    def is_untouched(self):
        return self.state() == self.before

    def is_whole(self):
        return snapshot(self.place) == self.whole

    def start(self, *flags, before=(), settings=None, **options):
        program, *arguments = *before, PROGRAM, *self.arguments, *flags
        return start(*arguments, program=program, cwd=self.place, env=self.environment | (settings or {}), **options)

    def run(self, *flags, **options):
        self.reset()
        return finish(self.start(*flags, **options), status=None)

    def run_until_full(self, step):
        return self.run(settings={"FAULT_FULL": str(step.number)})

    def run_with_signal(self, step, number):
        return self.run(settings=_signal_at(step, number))

    def run_with_pause(self, step, act, *flags):
        """Calls `act` with the process while that stands before the step."""
        self.reset()
        out = self.place.with_name("stdout")  # a pipe could fill up before the step
        with open(out, "wb") as file:
            process = self.start(*flags, settings=_signal_at(step, signal.SIGSTOP), stdout=file)
        try:
            assert os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code == os.CLD_STOPPED
            act(process)
        finally:
            process.send_signal(signal.SIGCONT)
            result = finish(process, status=None)
        result.stdout = out.read_bytes()
        return result


def _rewrite(path, content):
    with open(path, "r+b") as file:
        file.write(content[::-1])


def _replace(path, content):
    """By a file that differs in its content alone."""
    other = path.with_name("other")
    other.write_bytes(content[::-1])
    os.utime(other, LONG_AGO)
    other.rename(path)


CHANGES = {
    "cut": lambda path, content: os.truncate(path, len(content) // 2),
    "grown": lambda path, content: path.write_bytes(content * 2),
    "replaced": _replace,
    "removed": lambda path, content: path.unlink(),
    "rewritten": _rewrite,
}


@contextmanager
def changing(path, how):
    """Yields a function that changes the file, and puts the file back at the end."""
    content = path.read_bytes()
    os.utime(path, LONG_AGO)  # a file system's clock may tick too slowly to tell two writes apart
    try:
        yield lambda process: CHANGES[how](path, content)
    finally:
        path.write_bytes(content)


@contextmanager
def read_only(folders):
    """Yields the words that start a program which these folders refuse, even as root."""
    for folder in folders:
        folder.chmod(0o555)
    try:
        yield [] if os.geteuid() else ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
    finally:
        for folder in folders:
            folder.chmod(0o755)
