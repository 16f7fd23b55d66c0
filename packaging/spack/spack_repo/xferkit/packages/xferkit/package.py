"""Spack recipe for xferkit. docs/building.md says how to use it."""

# Only Spack itself can import its modules.
# mypy: disable-error-code="import-not-found, misc"

from spack.package import conflicts, depends_on, license, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage
from spack_repo.builtin.build_systems.cuda import CudaPackage


class Xferkit(CMakePackage, CudaPackage):
    """Finds the fastest way to move a CUDA kernel's data between host and GPU."""

    license("Apache-2.0")

    # Built from a checkout, with `spack develop` or `spack dev-build`.
    version("develop")

    variant("cuda", default=True, description="Build with CUDA")
    variant("shared", default=True, description="Build a shared library")
    variant("command", default=True, description="Build the xferkit command")
    variant("mpi", default=False, description="Build xferkit::mpi")
    variant("fortran", default=False, description="Build xferkit::fortran")

    conflicts("~cuda", msg="xferkit needs CUDA")
    conflicts("platform=darwin", msg="xferkit runs on Linux only")
    conflicts("platform=windows", msg="xferkit runs on Linux only")

    depends_on("cxx", type="build")
    depends_on("c", type="build", when="+fortran")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.25:", type="build")
    depends_on("cuda@12.2:13")
    depends_on("nlohmann-json@3.11:", type="build")
    depends_on("fmt@11.1:", type="build")
    depends_on("utf8cpp@3.2:", type="build")
    depends_on("xxhash@0.8:", type="build")
    depends_on("cli11@2.3:", when="+command")
    depends_on("benchmark@1.7:", when="+command")
    depends_on("mpi@3:", when="+mpi")

    def cmake_args(self) -> "list[str]":  # Quoted, as Spack runs on Python 3.6.
        arguments = [
            self.define_from_variant("BUILD_SHARED_LIBS", "shared"),
            self.define_from_variant("XFERKIT_BUILD_COMMAND", "command"),
            self.define_from_variant("XFERKIT_BUILD_MPI", "mpi"),
            self.define_from_variant("XFERKIT_BUILD_FORTRAN", "fortran"),
            self.define("XFERKIT_BUILD_TESTS", False),
            self.define("XFERKIT_BUILD_BENCHMARKS", False),
            self.define("XFERKIT_BUILD_EXAMPLES", False),
            self.define("FETCHCONTENT_FULLY_DISCONNECTED", True),
        ]
        if not self.spec.satisfies("cuda_arch=none"):
            architectures = self.spec.variants["cuda_arch"].value
            arguments.append(self.define("CMAKE_CUDA_ARCHITECTURES", architectures))
        return arguments
