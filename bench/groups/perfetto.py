"""The targets for Perfetto."""

SECTIONS = {}
