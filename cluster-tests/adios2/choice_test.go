package adios2

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

const (
	taken = "sheaf: writing out.bp in place of ADIOS2\n"
	hint  = "SHEAF_ADIOS2_SKIP='out.bp'"
)

// steps returns the number of steps that a restarting program finds, and checks their values.
func (a installation) steps(t *testing.T, dir string) string {
	t.Helper()
	return strings.TrimSpace(a.launch(t, dir, "cases.cpp", "read").With(a.preload(t)).Output(t))
}

func entries(t *testing.T, dir string) (names []string) {
	list, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range list {
		names = append(names, entry.Name())
	}
	return names
}

func TestOneLineSaysWhoWritesAnOutput(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		for _, c := range []struct{ setting, engine, parameters, line string }{
			{"SHEAF_ADIOS2_ONLY=", "BP5", "", taken},
			{"SHEAF_ADIOS2_ONLY=a.bp,o*.bp", "BP4", "", taken},
			{"SHEAF_ADIOS2_ONLY=a.bp", "BP5", "", ""},
			{"SHEAF_ADIOS2_SKIP=a.bp, out.??", "BP5", "", ""},
			{"SHEAF_ADIOS2_SKIP=", "Null", "", ""},
			{"SHEAF_ADIOS2_SKIP=", "BP5", "FlattenSteps=on", "sheaf: leaving out.bp to ADIOS2: Sheaf cannot honour the parameter FlattenSteps\n"},
		} {
			dir := t.TempDir()
			r := a.launch(t, dir, "cases.cpp", "write", c.engine, c.parameters).With(a.preload(t), c.setting).Run(t)
			if r.Code != 0 || r.Stderr != c.line || isFile(dir, "out.bp") != (c.line == taken) {
				t.Errorf("%v leaves %v: %v", c, entries(t, dir), r)
			}
		}
	})
}

func TestWhatWouldReadDifferentlyIsRefusedOnAllRanks(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		for name, cause := range map[string]string{
			"changed attribute":  "the attribute time has changed",
			"appended attribute": "the attribute time has changed",
			"changed shape":      "99999",
			"appended shape":     "SHEAF_ADIOS2_RESHAPE=1",
			"empty first block":  "mine: the first block of this local array",
			"long double":        "wide has the type long double",
			"wide attribute":     "the attribute third has a long double that is no double",
			"char":               "text has the type char",
			"local string":       "host is a string for each rank",
			"long string":        "log: the string is too long",
		} {
			t.Run(name, func(t *testing.T) {
				dir, steps := t.TempDir(), "1"
				if strings.HasPrefix(name, "appended") {
					a.launch(t, dir, "cases.cpp", "write").With(a.preload(t)).Output(t)
					steps = "2"
				}
				r := a.launch(t, dir, "cases.cpp", name).With(a.preload(t)).Run(t)
				if r.Code != 3 || strings.Count(r.Stderr, cause) != a.ranks() || !strings.Contains(r.Stderr, hint) {
					t.Fatal(r)
				}
				rig.Contains(t, r.Stderr, "out.bp is incomplete")
				if got := a.steps(t, dir); got != steps {
					t.Errorf("%s steps are left", got)
				}
			})
		}
	})
}

func TestWithAsyncWriteOneRanksErrorReachesAllRanks(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		r := a.launch(t, t.TempDir(), "cases.cpp", "refused midway", "BP5", "AsyncWrite=On").With(a.preload(t)).Run(t)
		if r.Code != 3 || strings.Count(r.Stderr, "log: the string is too long") != a.ranks() {
			t.Error(r)
		}
	})
}

func TestTheSettingInAnErrorLetsTheProgramRunInTheSameFolder(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		dir := t.TempDir()
		c := a.launch(t, dir, "cases.cpp", "changed attribute").With(a.preload(t))
		c.Run(t)
		c.With(strings.ReplaceAll(hint, "'", "")).Output(t)
		if !isFile(dir, "out.bp/md.idx") || len(entries(t, dir)) != 1 {
			t.Errorf("it leaves %v", entries(t, dir))
		}
	})
}

func TestAnOldBP5OutputStaysUntilTheNewOneHasAStep(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		dir := t.TempDir()
		run := func(name string) rig.Result { return a.launch(t, dir, "cases.cpp", name).With(a.preload(t)).Run(t) }
		a.launch(t, dir, "cases.cpp", "write").Output(t)

		if r := run("refused at once"); r.Code != 3 || !slices.Equal(entries(t, dir), []string{"out.bp"}) || !isFile(dir, "out.bp/md.idx") {
			t.Fatalf("a failed job leaves %v: %v", entries(t, dir), r)
		}
		run("dies before a step")
		if r := run("append"); r.Code != 0 || !strings.Contains(r.Stderr, "leaving out.bp to ADIOS2") || a.steps(t, dir) != "3" {
			t.Fatalf("an append after a crash leaves %v: %v", entries(t, dir), r)
		}
		if r := run("write"); r.Stderr != taken || !isFile(dir, "out.bp") || slices.Contains(entries(t, dir), "out.bp~adios2") || a.steps(t, dir) != "2" {
			t.Fatalf("a good job leaves %v: %v", entries(t, dir), r)
		}
	})
}

func TestAFolderWithOtherFilesIsLeftToADIOS2(t *testing.T) {
	t.Parallel()
	a, dir := serial(t), t.TempDir()
	a.launch(t, dir, "cases.cpp", "write").Output(t)
	if err := os.WriteFile(filepath.Join(dir, "out.bp/notes.txt"), nil, 0o666); err != nil {
		t.Fatal(err)
	}
	r := a.launch(t, dir, "cases.cpp", "write").With(a.preload(t)).Run(t)
	if r.Code != 0 || !strings.Contains(r.Stderr, "other files") || !isFile(dir, "out.bp/notes.txt") {
		t.Error(r)
	}
}

func TestAForkedChildWritesWithADIOS2(t *testing.T) {
	t.Parallel()
	a, dir := serial(t), t.TempDir()
	r := a.launch(t, dir, "cases.cpp", "forks").With(a.preload(t)).Run(t)
	if !strings.Contains(r.Stderr, "was forked") || !isFile(dir, "parent.bp") || !isFile(dir, "out.bp/md.idx") {
		t.Error(r)
	}
}

func TestAnOldBP3OrBP4OutputIsReplaced(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		for _, engine := range []string{"BP3", "BP4"} {
			dir := t.TempDir()
			a.launch(t, dir, "cases.cpp", "write", engine).Output(t)
			a.launch(t, dir, "cases.cpp", "late attribute", engine).With(a.preload(t)).Output(t)
			if got := a.steps(t, dir); got != "1" {
				t.Errorf("%s: there are %s steps", engine, got)
			}
		}
	})
}

func TestReadingALiveOutputIsRefused(t *testing.T) {
	forEach(t, func(t *testing.T, a installation) {
		r := a.launch(t, t.TempDir(), "cases.cpp", "read while writing").With(a.preload(t)).Run(t)
		if r.Code != 3 || !strings.Contains(r.Stderr, "only once it is closed") || !strings.Contains(r.Stderr, hint) {
			t.Error(r)
		}
	})
}

func TestAnotherReleaseIsStopped(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := rig.In(dir, tools.ADIOS2(t, "python"), "-c", `import adios2; adios2.Stream("out.bp", "w")`).With(serial(t).preload(t)).Run(t)
	if r.Code != 1 || !strings.Contains(r.Stderr, "built for ADIOS2 2.10.2, and this program uses 2.12.1") || len(entries(t, dir)) > 0 {
		t.Error(r)
	}
}

func TestALinkToTheLibraryWorksAndALoneCopySaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	a, dir := serial(t), t.TempDir()
	library := strings.TrimPrefix(a.preload(t), "LD_PRELOAD=")
	rig.Must(t, os.Symlink(library, filepath.Join(dir, "link.so")))
	rig.In(dir, "cp", library, "copy.so").Output(t)
	c := a.launch(t, dir, "cases.cpp", "write")
	rig.Expect(t, c.With("LD_PRELOAD=./link.so").Run(t), 0, taken)
	rig.Expect(t, c.With("LD_PRELOAD=./copy.so").Run(t), 1, filepath.Base(dir)+"/libsheaf-adios2-engine.so", "in one folder")
}

func TestPreloadingBringsNoOtherLibraryIntoAProcess(t *testing.T) {
	t.Parallel()
	maps := rig.In("", "cat", "/proc/self/maps").With(serial(t).preload(t)).Output(t)
	if !strings.Contains(maps, "libsheaf-adios2.so") || strings.Contains(maps, "libadios2") || strings.Contains(maps, "libstdc++") || strings.Contains(maps, "libsheaf.so") {
		t.Error(maps)
	}
}

func TestBuildingWithoutTheCoreHeadersSaysWhatToDo(t *testing.T) {
	t.Parallel()
	prefix := filepath.Dir(filepath.Dir(tools.ADIOS2(t, "bpls")))
	r := rig.In("", "../../scripts/adios2.sh", t.TempDir()).With("ADIOS2_PREFIX="+prefix, "ADIOS2_SOURCE=").Run(t)
	if r.Code != 1 || !strings.Contains(r.Stderr, "ADIOS2_SOURCE=DIR") {
		t.Error(r)
	}
}
