"""The files of tests/samples, which every release must read. `python -m support.tmill_samples` adds missing ones."""

import lzma
import subprocess
import tempfile
from pathlib import Path

from . import byte_writer, otf1, recording, samples, tmill_traces
from .builder import Builder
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
FROM_OTF1, RECORDED = "from-otf1", "recorded"  # the second is a folder of two processes
PARITY = "parity"
TRACED = "traced"  # `record` on tests/tracer/programs/hybrid.c, with rank 1 on a clock that is 1,000 s ahead


def parity_events():
    """The fewest events that get a parity. They stand for the sample's text, which would be larger than the sample."""
    return [(step * 10 + step % 7, "leave" if step % 2 else "enter") for step in range(64_000)]


def path(name):
    return FOLDER / f"v1-{name}.tmill"


def printed(trace):
    """The definitions, an empty line, and the events."""
    return b"\n".join(run("print", trace, "--raw", part).stdout for part in ("--definitions", "--by-location"))


def expected(name):
    return lzma.decompress(path(name).with_suffix(".txt.xz").read_bytes())


def _store(name, folder):
    """Makes a sample. Gives the trace that its text comes from: the original, unless it is lossy or has none."""
    if name == RECORDED:
        script = recording.build("tests/programs/record_script.c", folder)
        subprocess.run([script, path(name)], input=recording.TWO_PROCESSES.replace(";", "\n"), text=True, check=True)
        return path(name)
    if name == FROM_OTF1:
        original, arguments = otf1.write(folder, otf1.EVERY_RECORD), []
    else:
        make, arguments = RECIPES[name]
        original = byte_writer.write(make(), folder / "otf2")
    run("convert", original, "-o", path(name), *arguments)
    return path(name) if "--max-error" in arguments else original


def _make(name, folder):
    folder.mkdir()
    text = printed(_store(name, folder))
    path(name).with_suffix(".txt.xz").write_bytes(lzma.compress(text))


def _make_with_parity(folder):
    timeline = Builder().location()
    for time, kind in parity_events():
        timeline.add(time, kind, region=timeline.builder.region("work"))
    run("convert", byte_writer.write(timeline.builder, folder), "-o", path(PARITY))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for name in (*RECIPES, FROM_OTF1, RECORDED):
            if not path(name).exists():
                _make(name, Path(scratch, name))
        if not path(PARITY).exists():
            _make_with_parity(Path(scratch, PARITY))
