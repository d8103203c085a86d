"""Builds programs that use the writing API."""

import subprocess

from .paths import BUILD, REPOSITORY
from .program import SANITIZED

WARNINGS = ["-Wall", "-Wextra", "-Wno-unused-parameter", "-Werror"]

# The two processes give everything in opposite orders, so that all their ids differ.
TWO_PROCESSES = """
process 0 2; thread 0; define region name:a; define region name:b region_role:loop
define attribute name:x type:uint64; define attribute name:r type:region; world 2; world 2 1 0
define metric_member name:m value_type:uint64; define metric_class member=0
define metric_member name:n value_type:uint64; define metric_class member=1
event 110 enter 0; attach 1 14 1; event 120 mpi_send 1 0 3 64; event 125 metric 1 1 4 77; event 130 leave 0
process 1 2; thread 2; define region name:b region_role:loop; define region name:a
define attribute name:r type:region; define attribute name:x type:uint64; world 2 1 0; world 2
define metric_member name:n value_type:uint64; define metric_class member=0
event 100 enter 1; attach 0 14 0; event 140 mpi_send 1 0 3 64; event 145 metric 0 1 4 78; event 150 leave 1
"""


def build(source, folder, *flags, compiler="cc"):
    """Compiles a file of the repository against the built library, and gives the program."""
    program = folder / (REPOSITORY / source).stem
    sanitize = ["-fsanitize=address,undefined"] if SANITIZED else []
    library = [f"-I{REPOSITORY}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}", "-ltracemill", "-pthread"]
    subprocess.run([compiler, *WARNINGS, *sanitize, *flags, REPOSITORY / source, *library, "-o", program], check=True)
    return program
