"""Several runs of one program, side by side."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ._errors import warn
from ._options import Filters, encode
from ._reports import Report, Rows
from ._trace import Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from typing_extensions import Unpack


class Scaling(Report):
    """How a program scales. Its keys include runs, functions and waits."""

    _title = "Scaling"
    _main = ("runs",)

    @property
    def runs(self) -> Rows:
        """Each run's path, threads, duration_ns, speedup, parallel and more, by rising number of threads."""
        return list(self._at(self._main))

    def plot(self, ax: Axes | None = None) -> Axes:
        """The speed-up over the threads, beside the ideal. Plots need matplotlib: the extra `plots`."""
        from . import _plots

        return _plots.speedup(self.runs, self["mode"], ax)

    def plot_efficiency(self, ax: Axes | None = None) -> Axes:
        """The global efficiency over the threads, and its three factors."""
        from . import _plots

        return _plots.efficiency(self.runs, self["mode"], ax)


def scaling(
    *runs: Trace | str | os.PathLike[str] | Iterable[Trace | str | os.PathLike[str]],
    weak: bool = False,
    clocks: str | None = None,
    **filters: Unpack[Filters],
) -> Scaling:
    """How a program scales over two or more runs, as `tracemill scaling`. Give traces or paths, or a list of them.

    `weak` says that the problem grows with the threads. `clocks` is as for analyze(). The filters apply to each run.
    """
    given = [run for item in runs for run in ([item] if isinstance(item, Trace | str | os.PathLike) else item)]
    if len(given) < 2:
        raise ValueError(f"scaling needs two or more runs, and got {len(given)}")
    options = encode(filters, weak=bool(weak), clocks=clocks)
    with ExitStack() as stack:
        traces = [run if isinstance(run, Trace) else stack.enter_context(Trace(run)) for run in given]
        first, *others = (stack.enter_context(trace._source.job()) for trace in traces)
        text, data = first.report("scaling", options, *others)
    result = Scaling(text, json.loads(data))
    warn(result["warnings"])
    return result
