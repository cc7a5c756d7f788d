#!/usr/bin/env bash
# Runs every linter, also after one has failed, so that one run shows all there
# is to fix. "make lint" installs them first.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/common.sh
source scripts/hdf5.sh

golangci_lint=$(find_golangci_lint) || die "golangci-lint $golangci_version is missing: run make lint"
ruff=$(find_ruff) || die "ruff is missing: run make lint"
mypy=$(command -v "$cache/adios2/bin/mypy" || command -v mypy) || die "mypy is missing: run make lint"
TAGS=long,install,netfs,adios2
use_hdf5

failed=0
check() {
	say "${1##*/} ${*:2}"
	"$@" || failed=1
}

check "$golangci_lint" run --build-tags "$TAGS" ./...
check go vet ./... # unlike golangci-lint, it checks the generated assembly too
check go vet -C internal/kernel/gen ./...
check find . -type f '(' -name '*.sh' -o -path ./.ci/run ')' -exec shellcheck --external-sources {} +
check "$ruff" check --no-cache .
check "$ruff" format --no-cache --diff --quiet .
check "$mypy" --strict --cache-dir "$cache/mypy" --config-file bindings/python/pyproject.toml bindings/python/sheaf
check "$mypy" --strict --cache-dir "$cache/mypy" --ignore-missing-imports --follow-imports skip cluster-tests/peers
check "$mypy" --strict --cache-dir "$cache/mypy" --ignore-missing-imports --follow-imports skip cluster-tests/layouts/matrix
check "$mypy" --strict --cache-dir "$cache/mypy" --ignore-missing-imports --follow-imports skip cluster-tests/adios2/testdata
exit "$failed"
