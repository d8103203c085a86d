"""The groups of targets. Each module names its sections in SECTIONS, and has one row here."""

from bench.groups import profile, record, tables, tmill

GROUPS = {
    "tables": tables.SECTIONS,
    "profile": profile.SECTIONS,
    "tmill": tmill.SECTIONS,
    "record": record.SECTIONS,
}
