"""Measures Tracemill against its speed and memory targets. `make bench` builds the programs and runs this package."""
