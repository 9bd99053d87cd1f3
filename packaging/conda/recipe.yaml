# For rattler-build. An environment holds one MPI, so variants.yaml asks for a package for each.
package:
  name: pgshim
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  string: mpi_${{ mpi }}_h${{ hash }}_0
  skip: not linux
  script:
    env:
      EXTRA_CFLAGS: ${{ env.get("EXTRA_CFLAGS", default="") }}
    content: |
      autoreconf --install
      # pkg-config would want the development files of all that hwloc depends on.
      export HWLOC_CFLAGS="-I$PREFIX/include" HWLOC_LIBS=-lhwloc
      ./configure --prefix="$PREFIX" --without-cuda --disable-dependency-tracking \
          MPICC="$PREFIX/bin/mpicc" CFLAGS="$CFLAGS $EXTRA_CFLAGS"
      make -j "$CPU_COUNT"
      make install
      find "$PREFIX/lib" -name 'libpgshim*.la' -delete

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - autoconf
    - automake
    - libtool
    - make
    - pkg-config
  host:
    - libhwloc
    - ${{ mpi }}
  run:
    - ${{ mpi }}
    - python >=3.8 # for pgshim-report

tests:
  - script:
      - pgshim-info
      - pgshim-run --print-library

about:
  summary: Faster messages and collectives for unmodified MPI programs
  license: MIT
  license_file: LICENSE
