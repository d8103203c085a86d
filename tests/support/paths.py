"""Where things are, and a cache that parallel test processes share."""

import fcntl
import os
import shutil
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TRACEMILL_BUILD", REPOSITORY / "build")).resolve()
SHARED = REPOSITORY.parent / "shared"


def cached_folder(name, fill):
    """The folder of this name in the build's cache. `fill(folder)` makes its content, once."""
    folder = BUILD / "test-cache" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            draft = Path(f"{folder}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            fill(draft)
            draft.rename(folder)
    return folder


def snapshot(folder):
    """Everything under a folder, hidden entries included: a file's bytes, or None for a folder, by relative path."""
    return {
        str(path.relative_to(folder)): None if path.is_dir() else path.read_bytes() for path in Path(folder).rglob("*")
    }
