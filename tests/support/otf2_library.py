"""Runs programs on our OTF2-compatible library."""

import os
import subprocess

from .paths import BUILD, REPOSITORY, cached_folder
from .program import SANITIZED, run

LIBRARY = BUILD / "otf2" / "libtracemill-otf2.so"
CONFIG = LIBRARY.with_name("otf2-config")


def environment(preload=False):
    """A sanitizer's runtime has to come before a library that was built with it."""
    needed = subprocess.run(["ldd", LIBRARY], capture_output=True, text=True, check=True).stdout.split()
    libraries = [word for word in needed if word.startswith("/") and ("libasan" in word or "libtsan" in word)]
    libraries += [str(LIBRARY)] if preload else []
    leaks = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":detect_leaks=0"} if SANITIZED else {}
    return os.environ | leaks | ({"LD_PRELOAD": ":".join(libraries)} if libraries else {})


def link_flags(config=CONFIG):
    return run("--cflags", "--ldflags", "--libs", program=config).text.split()


def built(source, *flags, compiler="cc"):
    """The program from a source file of the repository."""
    path = REPOSITORY / source
    key = "".join(letter for letter in f"{path.stem}{path.stat().st_mtime_ns}{flags[-1:]}" if letter.isalnum())

    def build(folder):
        subprocess.run([compiler, "-O1", path, "-o", folder / "app", *flags], check=True)

    return cached_folder(key, build) / "app"
