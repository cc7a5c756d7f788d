#!/usr/bin/env bash
# Usage: scripts/wheel.sh DIR [VERSION]
#
# Builds the Python wheel in DIR, with no network. It holds the C library: a new
# one, or that which SHEAF_LIBRARY names. PYTHON picks the Python that packs it.
set -euo pipefail
mkdir -p "${1:?usage: $0 DIR [VERSION]}"
dir=$(cd "$1" && pwd)
library=${SHEAF_LIBRARY:+$(realpath "$SHEAF_LIBRARY")}
cd "$(dirname "$0")/.."
source scripts/common.sh

for python in ${PYTHON:-python3 /usr/bin/python3} ''; do
	[[ -n $python ]] || die "The wheel needs Python's setuptools and wheel. On Debian: sudo apt-get install python3-setuptools python3-wheel"
	if "$python" -c 'import setuptools, wheel' 2>/dev/null; then break; fi
done

# Python is strict about versions: v1.2.3-4-gabc becomes 1.2.3+4.gabc, and abc 0+abc.
version=${2:-${VERSION:-$(git describe --tags --always --abbrev=12 --dirty 2>/dev/null || true)}}
[[ $version =~ ^(v([0-9]+(\.[0-9]+)*)|([0-9]+(\.[0-9]+)+))?(.*)$ ]]
release=${BASH_REMATCH[2]}${BASH_REMATCH[4]}
rest=$(tr -cs '[:alnum:]' ' ' <<<"${BASH_REMATCH[6]}" | xargs | tr ' ' .)

# setuptools litters the folder that it builds, so it gets a copy.
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/sheaf"
cp bindings/python/sheaf/{*.py,py.typed} "$stage/sheaf"
sed "s/^version = .*/version = \"${release:-0}${rest:++$rest}\"/" bindings/python/pyproject.toml >"$stage/pyproject.toml"
printf '[bdist_wheel]\nplat_name = linux_%s\n' "$(uname -m)" >"$stage/setup.cfg"
if [[ -z $library ]]; then
	scripts/library.sh "$stage/lib" "$version"
	library=$stage/lib/libsheaf.so.1
fi
cp "$library" "$stage/sheaf/libsheaf.so.1"

cd "$stage"
"$python" -c 'import sys, setuptools.build_meta as backend; backend.build_wheel(sys.argv[1])' "$stage/dist" >log 2>&1 || die "$(cat log)"
wheel=$(basename dist/*.whl)
mv "dist/$wheel" "$dir"
echo "$dir/$wheel"
