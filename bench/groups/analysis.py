"""The targets for the analysis."""

SECTIONS = {}
