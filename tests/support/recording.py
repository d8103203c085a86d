"""Builds programs that use the writing API."""

import subprocess

from .paths import BUILD, REPOSITORY
from .program import SANITIZED

WARNINGS = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]


def build(source, folder, *flags, compiler="cc"):
    """Compiles a file of the repository against the built library, and gives the program."""
    program = folder / (REPOSITORY / source).stem
    sanitize = ["-fsanitize=address,undefined"] if SANITIZED else []
    library = [f"-I{REPOSITORY}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltracemill", "-pthread"]
    subprocess.run([compiler, *WARNINGS, *sanitize, *flags, REPOSITORY / source, *library, "-o", program], check=True)
    return program
