"""What the recorder brings into a program that is traced."""

import subprocess

from support.otf2_library import LIBRARY
from support.paths import BUILD


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_the_otf2_library_loads_no_sqlite_json_or_csv_library():
    loaded = output_of("ldd", LIBRARY)
    assert "libzstd" in loaded
    assert [name for name in ("libsqlite", "libjansson", "libcsv") if name in loaded] == []


def test_the_recorders_layers_call_no_sqlite_json_or_csv_library():
    layers = [
        "record",
        "formats-tmill",
        "formats-otf2",
        "formats-common",
        "calltree",
        "engine",
        "settings",
        "model",
        "base",
    ]
    archives = [BUILD / "layers" / f"liblayer-{layer}.a" for layer in layers]
    undefined = output_of("nm", "--undefined-only", "--format=just-symbols", *archives).split()
    assert "ZSTD_isError" in undefined
    assert [name for name in undefined if name.startswith(("sqlite3_", "json_", "csv_"))] == []
