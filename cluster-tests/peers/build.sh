#!/usr/bin/env bash
# Builds the peers' programs in bin/peers. "make bench" installs what they need first.
set -euo pipefail
cd "$(dirname "$0")/../.."
source scripts/common.sh

src=cluster-tests/peers
mkdir -p bin/peers
ln -sfn "$cache/peers" bin/peers/env
ln -sfn "$cache/peers-2.10" bin/peers/env-2.10

# build NAME COMMAND... runs the compiler, unless NAME is newer than all that it is made from.
build() {
	local out=bin/peers/$1
	shift
	[[ ! -e $out || -n $(find "$src"/*.{c,h,f90,sh} bindings/c/sheaf.h bindings/fortran "$cache/peers/.sheaf-packages" -newer "$out") ]] || return 0
	"$@" -O2 -Wall -o "$out"
}

mpich=(-I"$cache/peers/include" -L"$cache/peers/lib" "-Wl,-rpath,$cache/peers/lib" -lmpi -lm)
build raw gcc "$src"/{bench,raw}.c "${mpich[@]}"
build phdf5 gcc "$src"/{bench,phdf5}.c -lhdf5 "${mpich[@]}"
build adios2 gcc -DADIOS2_USE_MPI "$src"/{bench,adios2}.c -ladios2_c_mpi -ladios2_c "${mpich[@]}"
build adios2-2.10 gcc -DADIOS2_USE_MPI "$src"/{bench,adios2}.c -ladios2_c_mpi -ladios2_c "${mpich[@]//$cache\/peers/$cache/peers-2.10}"
if [[ ! -e bin/peers/libsheaf-adios2.so || -n $(find bindings/adios2 -newer bin/peers/libsheaf-adios2.so) ]]; then
	ADIOS2_PREFIX=$cache/peers-2.10 scripts/adios2.sh bin/peers lib
fi
sheaf=("$src"/{bench,sheaf}.c -Ibindings/c -Llib "-Wl,-rpath,$PWD/lib" -lsheaf)
build sheaf gcc "${sheaf[@]}" "${mpich[@]}"
build sheaf-module.o gfortran -c -Jbin/peers bindings/fortran/sheaf.F90
build sheaf-peer.o gfortran -c -Jbin/peers "$src/sheaf.f90"
build sheaf-fortran gcc -DFORTRAN bin/peers/sheaf-{peer,module}.o "${sheaf[@]}" "${mpich[@]}" -lgfortran
build yield.so gcc -shared -fPIC "$src/yield.c"
lib=/usr/lib/$(gcc -print-multiarch)
build adios1 mpicc.openmpi "$src"/{bench,adios1}.c "$lib/adios/openmpi/libadios.a" \
	-L"$lib/hdf5/openmpi" -lnetcdf -lhdf5 -lz -lbz2 -lsz -llz4 -lblosc -lm -lpthread
