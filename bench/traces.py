"""The benchmark's input: real shapes, public archives and synthetic traces, each made on first use and then kept."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import pytorch_trace
from bench.measure import BenchError, run
from bench.stretch import stretch

# The ranks and time steps that make-trace is given.
SYNTHETIC = {
    "standard": (16, 1500),
    "long": (16, 15000),
    "wide": (10000, 2),
    "single": (1, 24000),
    "short": (16, 30),
}

# The real shapes: public archives, and how many times each is played to give about ten million events.
SHAPES = {
    "partdiff-16x1": 25,
    "sstmacro-nonblocking": 450,
    "cloverleaf-openacc": 70,
    "jacobi-cuda-cpu050": 35,
    "apex-als-4proc": 200,
    "lo2s-firestarter": 10,
    "roco2-power9-metrics": 7,
    "simple-mi300-example-run": 100,
}

# Public archives above 1 MB. The list is fixed, so that a mean over it compares between runs.
ORIGINALS = [
    "cloverleaf-openacc",
    "hpl-frontier-incomplete",
    "jacobi-cuda-cpu050",
    "lo2s-firestarter",
    "otf2-integrity-v1",
    "partdiff-16x1",
    "roco2-power9-metrics",
    "simple-mi300-example-run",
]


class MissingArchive(BenchError):
    """The public archives are not part of the repository. Only the sections that need them are left out."""


@contextmanager
def _making(folder: Path) -> Iterator[Path]:
    """Yields a folder to fill, which gets its final name only when it is whole."""
    print(f"Making {folder}", file=sys.stderr)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as temporary:
        draft = Path(temporary, folder.name)
        draft.mkdir()
        yield draft
        draft.rename(folder)


def is_incomplete(name: str) -> bool:
    return name.endswith("-incomplete")


def xz_bytes(folder: Path) -> int:
    """The size of a folder as tar + `xz -6`. That takes minutes, so it is kept beside the folder."""
    kept = folder.with_name(f"{folder.name}.xzsize")
    if not kept.exists():
        print(f"Making {kept}", file=sys.stderr)
        pipeline = 'tar --create --sort=name --directory "$1" "$2" | xz -6 --threads=1 | wc --bytes'
        folder = folder.resolve()  # of a link, tar would store only the link
        kept.write_text(run(["bash", "-o", "pipefail", "-c", pipeline, "bash", folder.parent, folder.name]))
    return int(kept.read_text())


@dataclass(frozen=True)
class Traces:
    make_trace: Path
    cache: Path
    archives: Path

    def synthetic(self, name: str) -> Path:
        """The anchor file of one of SYNTHETIC."""
        folder = self.cache / name
        if not folder.exists():
            with _making(folder) as draft:
                run([self.make_trace, draft, *map(str, SYNTHETIC[name])])
        return folder / "traces.otf2"

    def as_otf1(self, name: str, tracemill: Path) -> Path:
        """The master file of one of SYNTHETIC, written as plain OTF 1."""
        folder = self.cache / f"{name}-otf1"
        if not folder.exists():
            anchor = self.synthetic(name)
            with _making(folder) as draft:
                run([tracemill, "convert", anchor, "-o", draft / "trace.otf"])
        return folder / "trace.otf"

    def pytorch(self, megabytes: int) -> Path:
        """A file of about that size, as PyTorch's profiler writes them."""
        folder = self.cache / f"pytorch-{megabytes}"
        if not folder.exists():
            with _making(folder) as draft:
                pytorch_trace.write(draft / "trace.json", megabytes)
        return folder / "trace.json"

    def unpacked(self, archives: Path, name: str) -> Path:
        """The folder of a public trace."""
        folder, archive = self.cache / "real" / name, archives / f"{name}.tar.xz"
        if not folder.exists():
            if not archive.exists():
                raise MissingArchive(f"{archive} is missing")
            with _making(folder) as draft:
                run(["tar", "--extract", "--strip-components=1", "--file", archive, "--directory", draft])
        return folder

    def original(self, name: str) -> Path:
        """The anchor file of a public archive, as its tracer wrote it."""
        return next(self.unpacked(self.archives, name).glob("*.otf2"))

    def stretched(self, name: str, times: int) -> Path:
        """The anchor file of any public archive, played so many times."""
        folder = self.cache / (name if times == SHAPES.get(name) else f"{name}-x{times}")
        if not folder.exists():
            anchor = self.original(name)
            with _making(folder) as draft:
                stretch(anchor, draft, times)
        return next(folder.glob("*.otf2"))

    def shape(self, name: str, factor: float = 1) -> Path:
        """The anchor file of one of SHAPES, at its usual length or at a multiple of that."""
        return self.stretched(name, max(1, round(SHAPES[name] * factor)))

    def real(self, incomplete_too: bool = False) -> Iterator[tuple[str, Path]]:
        """The name and anchor file of each of the original archives that are measured as they are."""
        for name in ORIGINALS:
            if incomplete_too or not is_incomplete(name):
                yield name, self.original(name)
