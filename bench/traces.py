"""The benchmark's input: synthetic traces and unpacked real ones, each made on first use and then kept."""

import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.measure import bytes_under, run

# The ranks and time steps that make-trace is given.
SHAPES = {
    "standard": (16, 1500),
    "long": (16, 15000),
    "wide": (10000, 2),
    "single": (1, 24000),
    "short": (16, 30),
}

# The time of a smaller trace is mostly that of starting the process.
SMALLEST_REAL_BYTES = 1_000_000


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
        kept.write_text(run(["bash", "-o", "pipefail", "-c", pipeline, "bash", folder.parent, folder.name]))
    return int(kept.read_text())


@dataclass(frozen=True)
class Traces:
    make_trace: Path
    cache: Path
    archives: Path

    def synthetic(self, name: str) -> Path:
        """The anchor file of one of SHAPES."""
        folder = self.cache / name
        if not folder.exists():
            with _making(folder) as draft:
                run([self.make_trace, draft, *map(str, SHAPES[name])])
        return folder / "traces.otf2"

    def as_otf1(self, name: str, tracemill: Path) -> Path:
        """The master file of one of SHAPES, written as plain OTF 1."""
        folder = self.cache / f"{name}-otf1"
        if not folder.exists():
            anchor = self.synthetic(name)
            with _making(folder) as draft:
                run([tracemill, "convert", anchor, "-o", draft / "trace.otf"])
        return folder / "trace.otf"

    def real(self, incomplete_too: bool = False) -> Iterator[tuple[str, Path]]:
        """The name and anchor file of each real trace that is large enough to time."""
        for archive in sorted(self.archives.glob("*.tar.xz")):
            name = archive.name.removesuffix(".tar.xz")
            if is_incomplete(name) and not incomplete_too:
                continue
            folder = self.cache / "real" / name
            if not folder.exists():
                with _making(folder) as draft:
                    run(["tar", "--extract", "--strip-components=1", "--file", archive, "--directory", draft])
            if bytes_under(folder) > SMALLEST_REAL_BYTES:
                yield name, next(folder.glob("*.otf2"))
