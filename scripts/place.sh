#!/usr/bin/env bash
# Usage: scripts/place.sh PREFIX VERSION
#
# Copies what make build made to PREFIX. Nothing names PREFIX, so it can be moved.
set -euo pipefail
mkdir -p "$1"
prefix=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

install -d "$prefix/bin"
install -m 755 bin/sheaf "$prefix/bin"
[[ -f lib/libsheaf.so.1 ]] || exit 0 # a build without cgo has no library

install -d "$prefix"/{include/sheaf,lib/pkgconfig,lib/cmake/sheaf,share/sheaf}
install -m 755 lib/libsheaf.so.1 "$prefix/lib"
ln -sf libsheaf.so.1 "$prefix/lib/libsheaf.so"
[[ ! -f lib/libsheaf-adios2.so ]] || install -m 755 lib/libsheaf-adios2{,-engine}.so "$prefix/lib"
install -m 644 bindings/c/sheaf.h bindings/c/sheaf_mpi.h bindings/cpp/sheaf.hpp "$prefix/include"
install -m 644 bindings/cpp/sheaf/*.hpp "$prefix/include/sheaf"
find bindings/fortran \( -name '*.F90' -o -name '*.inc' \) -exec install -m 644 -t "$prefix/share/sheaf" {} +
for file in pkgconfig/sheaf.pc cmake/sheaf/sheafConfig{,Version}.cmake; do
	sed "s|@VERSION@|${2#v}|" "bindings/c/package/${file##*/}" >"$prefix/lib/$file"
	chmod 644 "$prefix/lib/$file"
done
