"""A trace's path, and the jobs that read it."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from . import _core
from ._errors import warn
from ._options import Options


class Source:
    """A job does one thing at a time. One is kept open, and work that overlaps it opens the trace again."""

    def __init__(self, path: str | os.PathLike[str], options: Options) -> None:
        self.path = os.path.join(os.getcwd(), path)
        self.closed = False
        self._options = options
        self._known: set[str] = set()
        self._idle = [self.new_job()]

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_idle": []}

    def new_job(self) -> _core.Job:
        return _core.Job(os.fsencode(self.path), self._options)

    @contextmanager
    def job(self) -> Iterator[_core.Job]:
        try:
            job = self._idle.pop()
        except IndexError:
            job = self.new_job()
        try:
            yield job
        finally:
            self._idle = [] if self.closed else [job]

    def warn(self, lines: list[str], options: Options) -> None:
        """What is untidy in the whole trace is said once. What comes of a filter is said each time."""
        warn(line for line in lines if line not in self._known)
        if not options:
            self._known.update(lines)

    def report(self, name: str, options: Options, quiet: bool = False) -> tuple[str, dict[str, Any]]:
        """A command's text, and its JSON as data."""
        with self.job() as job:
            text, data = job.report(name, options)
            self.warn([] if quiet else job.outcome(), options)
        return text, json.loads(data)

    def close(self) -> None:
        self.closed, self._idle = True, []
