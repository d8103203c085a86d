"""The groups of targets. Each module names its sections in SECTIONS, and has one row here."""

from collections.abc import Callable, Iterator, Mapping

from bench.context import Bench
from bench.groups import analysis, otf1, perfetto, profile, python, record, sqlite, tables, tmill, view
from bench.report import Row

GROUPS: dict[str, Mapping[str, Callable[[Bench], Iterator[Row]]]] = {
    "tables": tables.SECTIONS,
    "profile": profile.SECTIONS,
    "tmill": tmill.SECTIONS,
    "record": record.SECTIONS,
    "otf1": otf1.SECTIONS,
    "sqlite": sqlite.SECTIONS,
    "perfetto": perfetto.SECTIONS,
    "analysis": analysis.SECTIONS,
    "python": python.SECTIONS,
    "view": view.SECTIONS,
}
