//go:build install

// Package install builds the last commit as users get it, and uses it outside the
// checkout. make test-install runs it.
package install

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sheaf/sheaf/cluster-tests/rig"
)

const module = "github.com/sheaf/sheaf"

// shell runs a script in dir, with ROOT set to the checkout, and returns what it printed.
func shell(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	c := rig.In(dir, "bash", "-euo", "pipefail", "-c", script).With("ROOT="+rig.Root(t), "MAKEFLAGS=").With(env...)
	c.Deadline = 10 * time.Minute
	return c.Output(t)
}

func write(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
}

var user = map[string]string{
	"steps.c": `#include <sheaf.h>
#include <stdio.h>
int main(void) {
    sheaf_handle r;
    int64_t steps;
    if (sheaf_open_reader("heat.bp", &r) || sheaf_steps(r, &steps)) return 1;
    printf("C %d %s\n", (int)steps, sheaf_version());
}`,
	"CMakeLists.txt": `cmake_minimum_required(VERSION 3.16)
project(user C CXX Fortran)
set(CMAKE_CXX_STANDARD 17)
find_package(MPI REQUIRED)
find_package(sheaf REQUIRED)
add_executable(steps steps.c)
target_link_libraries(steps sheaf::sheaf)
add_executable(uses uses.f90)
target_link_libraries(uses sheaf::fortran)
add_executable(heat $ENV{ROOT}/examples/c/heat.c)
target_link_libraries(heat sheaf::sheaf MPI::MPI_C m)
add_executable(drift $ENV{ROOT}/examples/cpp/drift.cpp)
target_link_libraries(drift sheaf::sheaf MPI::MPI_CXX)
add_executable(wave $ENV{ROOT}/examples/fortran/wave_mpi.f90)
target_link_libraries(wave sheaf::fortran_mpi)`,
	"uses.f90": "use sheaf\ntype(sheaf_reader) :: r\ncall r%open('heat.bp')\nprint '(a, i0)', 'Fortran ', r%steps()\nend",
}

func TestACloneAndATarballInstallAndWork(t *testing.T) {
	t.Parallel()
	version := strings.TrimSpace(shell(t, "", `git -C "$ROOT" describe --tags --always --abbrev=12`))
	sources := t.TempDir()
	// Both are built in the same place, so that the second finds Go's cache warm.
	for _, fetch := range []string{
		`git clone --quiet "file://$ROOT" sheaf`,
		`make -s -C sheaf dist; mv sheaf/dist/*.tar.gz .; rm -rf sheaf; mkdir sheaf; tar -xf ./*.tar.gz -C sheaf --strip-components 1`,
	} {
		dir := t.TempDir()
		shell(t, sources, fetch+`
make -s -C sheaf install wheel PREFIX="$OUTSIDE/staged" >&2
mv "$OUTSIDE/staged" "$OUTSIDE/opt"
/usr/bin/python3 -m zipfile -e sheaf/dist/*.whl "$OUTSIDE/site"
make -s -C sheaf clean`, "OUTSIDE="+dir)
		write(t, dir, user)
		got := shell(t, dir, `
opt/bin/sheaf demo --steps 3 >&2
cc steps.c $(PKG_CONFIG_PATH=$PWD/opt/lib/pkgconfig pkg-config --cflags --libs sheaf) && ./a.out
{ cmake -B build -DCMAKE_PREFIX_PATH="$PWD/opt" && cmake --build build; } >&2 && build/steps && build/uses
PYTHONPATH=site /usr/bin/python3 -c 'import sheaf; print("Python", sheaf.Reader("heat.bp").steps)'`)
		if want := fmt.Sprintf("C 3 %s\nC 3 %[1]s\nFortran 3\nPython 3\n", version); got != want {
			t.Errorf("after %s\ngot\n%swant\n%s", fetch, got, want)
		}
	}
}

func TestCMakeKnowsTheVersion(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, map[string]string{"CMakeLists.txt": `cmake_minimum_required(VERSION 3.19)
project(user NONE)
foreach(request "" 1 1.2 1.3 0.9 2 "1.2.3;EXACT" "1.2;EXACT" 0.1...2 "1...<1.2.3")
  find_package(sheaf ${request} QUIET PATHS "${PREFIX}" NO_DEFAULT_PATH)
  if(sheaf_FOUND)
    file(APPEND "${PREFIX}/found" "[${request}]=${sheaf_VERSION} ")
  endif()
endforeach()`})
	for version, want := range map[string]string{
		"v1.2.3":        "[]=V [1]=V [1.2]=V [1.2.3;EXACT]=V [0.1...2]=V ",
		"v1.2.3-4-gabc": "[]=V [1]=V [1.2]=V [0.1...2]=V ",
		"1ab2cd3":       "[]=0+V ",
	} {
		// The script copies whatever has been built, so empty files will do.
		got := shell(t, dir, `
mkdir -p "$VERSION"/{bin,lib,scripts} && touch "$VERSION"/{bin/sheaf,lib/libsheaf.so.1}
cp "$ROOT/scripts/place.sh" "$VERSION/scripts" && cp -r "$ROOT/bindings" "$VERSION"
"$VERSION/scripts/place.sh" "$VERSION/opt" "$VERSION"
cmake -B "$VERSION/build" -DPREFIX="$PWD/$VERSION/opt" >&2
cat "$VERSION/opt/found"`, "VERSION="+version)
		if want = strings.ReplaceAll(want, "V", strings.TrimPrefix(version, "v")); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// The module is served from a folder, as a proxy would serve it.
func TestGoInstallsAndImportsTheModule(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	version := "v0.0.0-" + strings.TrimSpace(shell(t, "", `TZ=UTC git -C "$ROOT" log -1 --abbrev=12 --date=format-local:%Y%m%d%H%M%S --format=%cd-%h`))
	env := []string{"MODULE=" + module, "VERSION=" + version, "GONOSUMDB=" + module, "GOFLAGS=-mod=mod", "GOBIN=" + dir}
	t.Cleanup(func() {
		shell(t, "", `cd "$(go env GOMODCACHE)"; chmod -R u+w "$MODULE@$VERSION" || true; rm -rf "$MODULE@$VERSION" "cache/download/$MODULE/@v/$VERSION".*`, env...)
	})
	got := shell(t, dir, `
versions=proxy/$MODULE/@v
mkdir -p "$versions" user
git -C "$ROOT" archive --format zip --prefix "$MODULE@$VERSION/" HEAD -- . ':!internal/kernel/gen' >"$versions/$VERSION.zip"
git -C "$ROOT" show HEAD:go.mod >"$versions/$VERSION.mod"
echo "{\"Version\": \"$VERSION\"}" | tee "proxy/$MODULE/@latest" >"$versions/$VERSION.info"
touch "$versions/list"
GOPROXY=file://$PWD/proxy,$(go env GOPROXY)
export GOPROXY
go install "$MODULE/cmd/sheaf@$VERSION"
cd user
cp "$ROOT/examples/writer/main.go" .
go mod init user
go get "$MODULE@$VERSION"
CGO_ENABLED=0 go run . wave.bp
../sheaf --version
../sheaf ls wave.bp`, env...)
	if !strings.HasPrefix(got, "sheaf "+version) || !strings.Contains(got, "wave.bp: 5 steps") {
		t.Error(got)
	}
}
