"""The groups of targets. Each module names its sections in SECTIONS, and has one row here."""

from collections.abc import Mapping

from bench.context import Section
from bench.groups import analysis, chrome, otf1, perfetto, profile, python, record, shapes, sqlite, tables, tmill, view

GROUPS: dict[str, Mapping[str, Section]] = {
    "shapes": shapes.SECTIONS,
    "tables": tables.SECTIONS,
    "profile": profile.SECTIONS,
    "tmill": tmill.SECTIONS,
    "record": record.SECTIONS,
    "otf1": otf1.SECTIONS,
    "chrome": chrome.SECTIONS,
    "sqlite": sqlite.SECTIONS,
    "perfetto": perfetto.SECTIONS,
    "analysis": analysis.SECTIONS,
    "python": python.SECTIONS,
    "view": view.SECTIONS,
}
