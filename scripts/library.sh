#!/usr/bin/env bash
# Usage: scripts/library.sh DIR [VERSION]
#
# Builds the C library in DIR. It holds no HDF5, so it needs only a C compiler and binutils.
set -euo pipefail
mkdir -p "$1"
dir=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
read -ra cc <<<"$(go env CC)"
read -ra flags <<<"$(go env CGO_LDFLAGS)"
binutil() { "$("${cc[@]}" -print-prog-name="$1")" "${@:2}"; }

# Go's own shared libraries start their runtime as they are loaded. This one is linked from
# the parts, so that bindings/c/start.c can start it later, and adjust it first.
CGO_ENABLED=1 go build -buildmode=c-archive -o "$stage/parts.a" ./bindings/c
(cd "$stage" && binutil ar x parts.a)
binutil objcopy --rename-section .init_array=go_constructor,alloc,load,data,contents \
	--redefine-sym runtime.sigtable=go_signal_table --globalize-symbol go_signal_table "$stage/go.o"
echo "const char library_version[] = \"${2:-unknown}\";" >"$stage/version.c"

# The number changes only if a program that was linked before would break.
name=libsheaf.so.1
"${cc[@]}" -shared -fPIC -pthread -o "$dir/$name" "$stage"/*.o "$stage/version.c" "${flags[@]}" \
	-Wl,-soname,$name,--version-script=bindings/c/exports.map,-Bsymbolic,--compress-debug-sections=zlib \
	-Wl,-z,nodelete,-z,relro,-z,now,-z,defs,--require-defined=go_signal_table,--require-defined=x_crosscall2_ptr \
	-Wl,--wrap=mmap,--wrap=malloc,--wrap=pthread_create,--wrap=pthread_attr_init -Wl,--as-needed -lresolv -lm
ln -sf "$name" "$dir/libsheaf.so"
