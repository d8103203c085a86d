"""Measures Tracemill against its targets, and prints the figures as Markdown. A missed target is not an error."""

import argparse
import sys
import tempfile
from pathlib import Path

from bench import report
from bench.context import Bench
from bench.groups import GROUPS
from bench.measure import BenchError, Meter
from bench.traces import MissingArchive, Traces

SECTIONS = {f"{group}.{name}": section for group, sections in GROUPS.items() for name, section in sections.items()}


def parse_options() -> argparse.Namespace:
    names = [*GROUPS, *SECTIONS]
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("only", nargs="*", metavar="NAME", help=f"measure only these: {', '.join(names)}")
    parser.add_argument("--build", type=Path, default="build", help="holds tracemill, make-trace and otf2-read")
    parser.add_argument("--traces", type=Path, default="build/bench", help="keeps the traces, and may hold ready ones")
    parser.add_argument("--disk", type=Path, help="a folder on a disk, to read from a cold cache (default: --build)")
    parser.add_argument("--archives", type=Path, default="../shared/traces/otf2", help="real traces, as NAME.tar.xz")
    parser.add_argument("--scratch", type=Path, default="/dev/shm", help="a tmpfs with 14 GB free, for the output")
    parser.add_argument("--runs", type=int, default=5, help="rounds of paired runs; the median ratio counts")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    for name in options.only:
        if name not in names:
            parser.error(f"no benchmark is called {name}; there are {', '.join(names)}")
    return options


def is_selected(section: str, only: list[str]) -> bool:
    return not only or section in only or section.partition(".")[0] in only


def main() -> None:
    options = parse_options()
    build = options.build.resolve()
    traces = Traces(build / "make-trace", options.traces, options.archives)
    with tempfile.TemporaryDirectory(prefix="tracemill-bench-", dir=options.scratch) as scratch:
        bench = Bench(build, traces, Meter(Path(scratch), options.runs), options.disk or build)
        print(report.heading(options.runs))
        for name, section in SECTIONS.items():
            if is_selected(name, options.only):
                print(f"\n### {name}", flush=True)
                try:
                    report.print_results(section(bench))
                except MissingArchive as missing:
                    print(f"\nNot measured: {missing}.")


if __name__ == "__main__":
    try:
        main()
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
