"""The targets for OTF 1."""

SECTIONS = {}
