"""The files of tests/samples, which every release must read. `python -m support.tmill_samples` adds missing ones."""

import lzma
import tempfile
from pathlib import Path

from . import byte_writer, samples, tmill_traces
from .paths import REPOSITORY
from .program import run

FOLDER = REPOSITORY / "tests" / "samples"
RECIPES = {
    "application": (samples.application, []),
    "application-plain": (samples.application, ["--compression", "none", "--encoding", "bytes"]),
    "application-lossy": (lambda: samples.application(steps=30), ["--max-error", "20ns"]),
    "every-record": (lambda: samples.every_record(draw=lambda rng, width: rng.choice([0, 1, 2**width - 1])), []),
    "every-step": (tmill_traces.every_step, []),
    "two-blocks": (tmill_traces.two_blocks, []),
}


def path(name):
    return FOLDER / f"v1-{name}.tmill"


def printed(trace):
    """The definitions, an empty line, and the events."""
    return b"\n".join(run("print", trace, "--raw", part).stdout for part in ("--definitions", "--by-location"))


def expected(name):
    return lzma.decompress(path(name).with_suffix(".txt.xz").read_bytes())


def _make(name, folder):
    """The text comes from the OTF2 original, unless the sample is lossy."""
    make, arguments = RECIPES[name]
    anchor = byte_writer.write(make(), folder)
    run("convert", anchor, "-o", path(name), *arguments)
    text = printed(path(name) if "--max-error" in arguments else anchor)
    path(name).with_suffix(".txt.xz").write_bytes(lzma.compress(text))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in RECIPES:
            if not path(name).exists():
                _make(name, Path(scratch, name))
