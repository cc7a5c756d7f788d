#!/usr/bin/env bash
# Usage: ADIOS2_PREFIX=PREFIX [ADIOS2_SOURCE=SOURCE] scripts/adios2.sh DIR [LIBSHEAF_DIR]
#
# Builds libsheaf-adios2.so and its engine in DIR, for the ADIOS2 that is installed in PREFIX.
# SOURCE is that release's source, for the headers that the installation lacks. libsheaf is
# in DIR, unless LIBSHEAF_DIR names its folder. CC, CXX, CXXFLAGS and LDFLAGS are honoured.
set -euo pipefail
top=$(cd "$(dirname "$0")/.." && pwd)
source "$top/scripts/common.sh"

dir=${1:?usage: $0 DIR [LIBSHEAF_DIR]}
prefix=${ADIOS2_PREFIX:-}
[[ -n $prefix ]] || die "Say where ADIOS2 is installed: make adios2 ADIOS2_PREFIX=DIR"
config=$prefix/include/adios2/common/ADIOSConfig.h
[[ -f $config ]] || die "There is no ADIOS2 in $prefix: it lacks include/adios2/common/ADIOSConfig.h."
release=$(awk -F '"' '/define ADIOS2_VERSION_STR/ { print $2 }' "$config")
[[ $release =~ ^2\.1[012]\. ]] || die "$prefix has ADIOS2 $release, and libsheaf-adios2.so is for 2.10, 2.11 and 2.12."

core=
for candidate in "$prefix"/lib{,64,/*-linux-gnu}/libadios2_core.so; do
	[[ ! -e $candidate ]] || core=$candidate
done
[[ -n $core ]] || die "$prefix has no libadios2_core.so. A static ADIOS2 cannot be preloaded into."

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
# The prefix may have another libsheaf's or a C library's headers too, so only ADIOS2's are taken.
ln -s "$(cd "$prefix/include/adios2" && pwd)" "$stage/adios2"
includes=(-I "$top/bindings/c" -isystem "$stage")
if [[ ! -f $prefix/include/adios2/core/Engine.h ]]; then
	[[ -f ${ADIOS2_SOURCE:-}/source/adios2/core/Engine.h ]] || die \
		"The ADIOS2 in $prefix was installed without its core headers. Unpack the source of" \
		"ADIOS2 $release, and name that folder too: make adios2 ADIOS2_PREFIX=$prefix ADIOS2_SOURCE=DIR"
	# Another release's headers might compile, and would then lay the classes out wrongly.
	grep -qE "setup_version\(${release//./\\.}\)" "$ADIOS2_SOURCE/CMakeLists.txt" ||
		die "$ADIOS2_SOURCE is not the source of ADIOS2 $release, by its CMakeLists.txt."
	includes+=(-isystem "$ADIOS2_SOURCE/source")
fi

read -ra cc <<<"${CC:-cc}"
read -ra cxx <<<"${CXX:-c++}"
read -ra cxxflags <<<"${CXXFLAGS:--O2}"
read -ra ldflags <<<"${LDFLAGS:-}"
common=(-shared -fPIC -pthread -Wall -Wextra "${includes[@]}" "-Wl,-z,defs,-z,nodelete" ${ldflags[@]+"${ldflags[@]}"})
rpath=\$ORIGIN
[[ -z ${2:-} ]] || rpath=$(cd "$2" && pwd)

# As one unit the files parse ADIOS2's headers once, which is most of the time that they take.
# There is no path to ADIOS2 in the result: it uses the one that the program has loaded.
printf '#include "%s"\n' "$top"/bindings/adios2/*.cpp >"$stage/engine.cpp"
"${cxx[@]}" -std=c++17 "${cxxflags[@]}" "${common[@]}" -o "$stage/libsheaf-adios2-engine.so" "$stage/engine.cpp" \
	"$core" -L "${2:-$dir}" -lsheaf "-Wl,-rpath,$rpath,--version-script=$top/bindings/adios2/exports.map"
# ADIOS2's exceptions pass through this C.
"${cc[@]}" -O2 -fexceptions "${common[@]}" -o "$stage/libsheaf-adios2.so" "$top/bindings/adios2/preload.c" -ldl
mkdir -p "$dir"
install -m 755 "$stage"/libsheaf-adios2{,-engine}.so "$dir"
