#!/usr/bin/env bash
# Tests the packages that call HDF5 against 1.14. Debian 12 has 1.10, and many
# of the library's names are macros whose meaning changed in between.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh

scripts/install.sh hdf5-1.14
export HDF5_DIR=$cache/hdf5-1.14

# A build that fell back on the system's library would pass and show nothing.
probe=$(mktemp)
trap 'rm -f "$probe"' EXIT
scripts/go.sh test -c -o "$probe" ./internal/hdf5
[[ $(ldd "$probe") == *"$HDF5_DIR/lib/libhdf5.so"* ]] || die "The tests are not linked with the HDF5 in $HDF5_DIR."

scripts/go.sh test -count=1 ./internal/hdf5/... ./export/... ./layouts/...
