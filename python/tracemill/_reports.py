"""What info, profile, analyze and diff find."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from . import _html

if TYPE_CHECKING:
    import pandas

Rows = list[dict[str, Any]]
_DEEPEST_PATH = 100  # the innermost calls that a call path lists


class Report(Mapping[str, Any]):
    """A command's result. `text` is what it prints, and `data` what it gives with --json, in nanoseconds.

    It shows as the text, and `report[key]` is `report.data[key]`.
    """

    _title = "What is in the trace"
    _main: tuple[str, ...] = ()

    def __init__(self, text: str, data: dict[str, Any]) -> None:
        self.text, self.data = text, data

    def __getitem__(self, key: str) -> Any:
        return self.data[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.data)

    def __len__(self) -> int:
        return len(self.data)

    def _at(self, keys: tuple[str, ...]) -> Any:
        part: Any = self.data
        for key in keys:
            part = part[key]
        return part

    def to_pandas(self, *keys: str) -> pandas.DataFrame:
        """The main list as a table, or the one that the keys lead to, such as ("waits", "late_sender", "places").

        Inner objects become columns with names such as `cause.rank`.
        """
        import pandas

        return pandas.json_normalize(self._at(keys or self._main))

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str:
        return _html.text(self._title, repr(self))


class Profile(Report):
    """Where the time went."""

    _title = "Profile"
    _main = ("Summary", "functions")

    @property
    def functions(self) -> Rows:
        """Each function's name, calls, inclusive_ns, exclusive_ns and more, by falling exclusive time."""
        return list(self._at(self._main))

    def to_pandas(self, *keys: str) -> pandas.DataFrame:
        """The functions as a table, or the list that the keys lead to.

        Of profile(tree=True) it is the call tree: a row for each call path, each followed by those below it. `parent`
        is the index of the caller's row, `depth` starts at 0, and `call_path` is like "main;solve;MPI_Recv".
        """
        if keys or "call_paths" not in self["Summary"]:
            return super().to_pandas(*keys)
        import pandas

        rows, stack, paths = self["Summary"]["call_paths"], list[str](), []
        for row in rows:
            stack[row["depth"] :] = [row["name"]]
            paths.append(";".join(stack[-_DEEPEST_PATH:]))
        columns = ["name", "parent", "depth", "calls", "inclusive_ns", "exclusive_ns", "locations"]
        frame: pandas.DataFrame = pandas.DataFrame(rows, columns=columns).astype({"parent": "Int64"})
        frame["call_path"] = paths
        return frame

    @property
    def counters(self) -> Rows:
        """Each counter's name, unit, kind and figures for the run. A function has its own under "counters"."""
        return list(self._at(("Summary", "counters")))


class Analysis(Report):
    """Where time was lost, and why. Its keys include findings, waits, efficiency, critical_path and threads."""

    _title = "Analysis"
    _main = ("findings",)

    @property
    def findings(self) -> Rows:
        """The worst first, each with its text, function, total_ns, share and cause."""
        return list(self._at(self._main))


class Diff(Report):
    """What got slower or faster from run A to run B. Its keys include run_time, functions, efficiency and waits."""

    _title = "Changes from A to B"
    _main = ("functions",)

    @property
    def functions(self) -> Rows:
        """Each function's name, status, change_ns and numbers in a and b, the largest change first."""
        return list(self._at(self._main))
