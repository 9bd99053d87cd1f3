"""For Spack 1.0 and later: spack repo add packaging/spack/spack_repo/pgshim"""

from pathlib import Path

from spack.package import depends_on, license, requires, variant, version
from spack_repo.builtin.build_systems.autotools import AutotoolsPackage


class Pgshim(AutotoolsPackage):
    """Faster messages and collectives for unmodified MPI programs."""

    git = Path(__file__).resolve().parents[6].as_uri()  # the checkout that holds this recipe

    license("MIT")

    version("main", branch="main")

    variant("cuda", default=False, description="Take CUDA device buffers")
    variant("nccl", default=False, when="+cuda", description="Run large GPU collectives over NCCL")

    requires("platform=linux")

    depends_on("c", type="build")
    depends_on("autoconf", type="build")
    depends_on("automake@1.16:", type="build")
    depends_on("libtool", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("hwloc@2.1:")
    depends_on("mpi@3:")
    depends_on("python@3.8:", type="run")  # for pgshim-report
    # pgshim needs only their headers, and uses the libraries that a program loads.
    depends_on("cuda@12:", type="build", when="+cuda")
    depends_on("nccl@2.14:", type="build", when="+nccl")

    def configure_args(self) -> list[str]:
        return [
            f"MPICC={self.spec['mpi'].mpicc}",
            *self.with_or_without("cuda", activation_value="prefix"),
            f"--with-nccl={self.spec['nccl'].prefix}"
            if self.spec.satisfies("+nccl")
            else "--without-nccl",
        ]
