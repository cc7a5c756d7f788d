package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/reader"
)

var sharedSystems = map[string]rules{
	"NFS, with readers on the writer's client": {hides: true},
	"NFS, with readers on another client":      {},
	"BeeGFS":                                   {beeGFS: true},
}

// An audience is the readers of an output while a job changes it: one follower, and a
// reader for each state that it was in, which stays open.
type audience struct {
	path     string
	follower *reader.Follower
	followed int // steps
	files    []*reader.File
	err      error
}

// look reads every step that the follower gives, and every step of every reader.
func (a *audience) look() {
	step, err := a.follower.Poll()
	for ; err == nil; step, err = a.follower.Poll() {
		_, _, err = readStep(a.follower.File(), step)
		a.followed, a.err = step+1, errors.Join(a.err, err)
	}
	if errors.Is(err, reader.ErrDamaged) {
		a.err = errors.Join(a.err, err)
	}
	if f, err := reader.OpenIn(filesAt(a.path), a.path); err == nil {
		a.files = append(a.files, f)
	} else if !errors.Is(err, fs.ErrNotExist) {
		a.err = errors.Join(a.err, err)
	}
	for _, f := range a.files {
		for step := range f.Steps() {
			if _, _, err := readStep(f, step); err != nil && !strings.Contains(err.Error(), "after it was opened") {
				a.err = errors.Join(a.err, err)
			}
		}
	}
}

// expect wants the follower and the newest reader to have seen so many steps.
func (a *audience) expect(steps int) {
	if len(a.files) == 0 || a.files[len(a.files)-1].Steps() != steps || a.followed != steps {
		a.err = errors.Join(a.err, fmt.Errorf("%d steps are acknowledged, and not all are seen", steps))
	}
}

func (a *audience) leave() error {
	for _, f := range a.files {
		a.err = errors.Join(a.err, f.Close())
	}
	return errors.Join(a.err, a.follower.Close())
}

// playShared plays a story with default options on a model of a shared file system, before an audience.
func (s story) playShared(t *testing.T, r rules) error {
	dir := folder(t)
	unmount := mount(dir, r)
	var err error
	for _, j := range s.before {
		err = errors.Join(err, j.play(dir, new(witness), nil), expireLeases(dir))
	}
	oldExport := filesIn(t, dir)[exported]
	a := &audience{path: filepath.Join(dir, output)}
	var followErr error
	a.follower, followErr = reader.FollowIn(filesAt(a.path), a.path)
	must(t, followErr)
	a.look()
	var w witness
	w.between = func() {
		a.look()
		if p := w.progress(); p.acked > 0 && !p.closed {
			a.expect(len(s.kept(s.old())) + p.acked)
		}
	}
	err = errors.Join(err, s.play(dir, &w, nil))
	a.look()
	if err = errors.Join(err, a.leave()); err == nil {
		if journals, _ := filepath.Glob(filepath.Join(dir, "*.journal")); journals != nil {
			err = fmt.Errorf("%v is left", journals)
		}
		err = errors.Join(err, s.judgeAll(dir, w.progress(), oldExport, len(filesIn(t, dir)[exported])))
	}
	return errors.Join(err, unmount())
}

func TestEveryStoryHoldsOnASharedFileSystem(t *testing.T) {
	eachStory(t, "story", stories(false), func(t *testing.T, s story) {
		for _, name := range slices.Sorted(maps.Keys(sharedSystems)) {
			if err := s.playShared(t, sharedSystems[name]); err != nil {
				t.Errorf("on %s: %v", name, err)
			}
		}
	})
}

func TestNoFailedChangeLosesAStepOnASharedFileSystem(t *testing.T) {
	var injected tally
	names := slices.Sorted(maps.Keys(sharedSystems))
	eachStory(t, "story", stories(false), func(t *testing.T, s story) {
		source := rig.Seeded(t)
		r, start := sharedSystems[names[source.IntN(len(names))]], write(t, s.before...)
		clean := clone(t, start)
		unmount := mount(clean, r)
		byVerb := faultsOf(t, s.job, clean)
		must(t, unmount())
		var faults []fault
		for _, verb := range slices.Sorted(maps.Keys(byVerb)) {
			faults = append(faults, slices.DeleteFunc(byVerb[verb], func(f fault) bool { return f.how != forGood })...)
		}
		for _, f := range faultsToTry(source, faults) {
			dir := clone(t, start)
			unmount := mount(dir, r)
			_, err := s.suffer(dir, f, filesIn(t, start)[exported], len(filesIn(t, clean)[exported]))
			if err := errors.Join(err, unmount()); err != nil {
				t.Errorf("%+v: %s %d of %s failing: %v", r, f.verb, f.n, f.path, err)
			}
			injected.add("all", 1)
		}
	})
	report(t, "faults injected: %v", injected.counts)
}

// faultsToTry takes one in eight even for make chaos, which tries all on a local disk.
func faultsToTry(r *rand.Rand, faults []fault) []fault {
	r.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
	return sample(r, faults[:(len(faults)+7)/8], 2)
}

func TestTheModelNoticesAStaleClient(t *testing.T) {
	s := story{job: job{mode: create, run: 1, steps: 2, files: 1, ranks: 1}}
	for _, verb := range []string{"reach", "sync"} {
		if s.playShared(t, rules{ignore: verb}) == nil {
			t.Errorf("all went well without any %s", verb)
		}
	}
}

// The models see only what passes through the file system that a test gives.
func TestOutputsAreReachedOnlyThroughTheGivenFileSystem(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{range .GoFiles}}{{$.Dir}}/{{.}}{{"\n"}}{{end}}`,
		"./bpindex", "./internal/bp/...", "./reader/...", "./worker", "./coordinator/...", "./export/...",
		"./internal/storage/fence", "./internal/storage/parts", "./internal/storage/paths", "./internal/storage/stamp")
	list.Dir = rig.Root(t)
	files, err := list.Output()
	must(t, err)
	direct := regexp.MustCompile(`\b(os\.(Open|OpenFile|Create|Stat|Lstat|ReadDir|ReadFile|WriteFile|Readlink|Mkdir|Remove|RemoveAll|Rename|Link|Chmod)|filepath\.EvalSymlinks)\(`)
	for file := range strings.FieldsSeq(string(files)) {
		text, err := os.ReadFile(file)
		must(t, err)
		if call := direct.Find(text); call != nil {
			t.Errorf("%s calls %s)", file, call)
		}
	}
}
