from pathlib import Path

from spack.package import depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Tracemill(CMakePackage):
    """Converts, profiles, analyzes, shrinks, records and shows the execution traces of parallel programs."""

    # The clone that holds this recipe.
    git = Path(__file__).resolve().parents[5].as_uri()

    license("BSD-3-Clause")

    version("main", branch="main")

    variant("mpi", default=True, description="Share the work among MPI ranks")
    variant("zfp", default=True, description="Read Pallas traces that are compressed with ZFP")
    variant("sz", default=False, description="Read Pallas traces that are compressed with SZ")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("elfutils")
    depends_on("jansson")
    depends_on("libarchive@3.3.3: libs=shared")
    depends_on("libcsv")
    depends_on("libiberty+pic")
    depends_on("libmicrohttpd@0.9.71:")
    depends_on("libunistring")
    depends_on("simdjson@3:")
    depends_on("sqlite")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("mpi", when="+mpi")
    depends_on("sz@2.1", when="+sz")
    depends_on("zfp+shared", when="+zfp")

    def cmake_args(self) -> "list[str]":
        return [
            self.define_from_variant("TRACEMILL_MPI", "mpi"),
            self.define_from_variant("TRACEMILL_ZFP", "zfp"),
            self.define_from_variant("TRACEMILL_SZ", "sz"),
            self.define("TRACEMILL_PYTHON", False),
            self.define("BUILD_TESTING", self.run_tests),
        ]
