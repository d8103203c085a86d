"""The targets for SQLite."""

SECTIONS = {}
