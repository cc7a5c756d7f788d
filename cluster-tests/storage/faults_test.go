package storage

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// A change is the n-th of its verb to a file. Ranks run side by side, so that is
// a steadier name than its place among all changes.
type change struct {
	verb, path string
	n          int
}

var randomName = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[A-Z2-7]{26}|~[0-9a-f]{7,8}`)

// A namer gives the changes of one job their names.
type namer map[change]int

func (counts namer) name(op faultfs.Op) change {
	c := change{verb: op.Verb, path: randomName.ReplaceAllString(op.Path, "*")}
	counts[c]++
	c.n = counts[c]
	return c
}

// isBeat reports whether the clock, and not the job, is what makes the change.
func (c change) isBeat() bool {
	return c.verb == "write" && strings.HasSuffix(c.path, ".lease") && c.n > 1
}

// The ways in which a change fails.
const (
	once    = "once"
	forGood = "from then on"
	halfway = "halfway" // a write stores half of its bytes, and fails once
)

type fault struct {
	change
	how string
}

// hook returns the hook that brings the fault about in dir, and notes when it has.
func (f fault) hook(dir string, struck *bool) func(faultfs.Op) error {
	names := namer{}
	return func(op faultfs.Op) error {
		if names.name(op) != f.change && (!*struck || f.how != forGood) {
			return nil
		}
		*struck = true
		if f.how == halfway {
			file, err := os.OpenFile(filepath.Join(dir, op.Path), os.O_WRONLY, 0)
			if err != nil {
				return err
			}
			_, err = file.WriteAt(op.Data[:len(op.Data)/2], op.Offset)
			if err := errors.Join(err, file.Close()); err != nil {
				return err
			}
		}
		return syscall.EIO
	}
}

// faultsOf plays a job without faults, and returns those that it could meet, by verb.
func faultsOf(t *testing.T, j job, dir string) map[string][]fault {
	names, faults := namer{}, map[string][]fault{}
	must(t, j.play(dir, new(witness), func(op faultfs.Op) error {
		if c := names.name(op); !c.isBeat() {
			faults[c.verb] = append(faults[c.verb], fault{c, once}, fault{c, forGood})
			if c.verb == "write" {
				faults[c.verb] = append(faults[c.verb], fault{c, halfway})
			}
		}
		return nil
	}))
	for _, list := range faults {
		slices.SortFunc(list, func(a, b fault) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	}
	return faults
}

// A tally counts by name, for parallel tests.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(name string, n int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[name] += n
}

func TestNoFailedChangeLosesAnAcknowledgedStep(t *testing.T) {
	var injected tally
	test := func(t *testing.T, s story) {
		r, start := rig.Seeded(t), write(t, s.before...)
		clean := clone(t, start)
		faults := faultsOf(t, s.job, clean)
		oldExport, newExport := filesIn(t, start)[exported], filesIn(t, clean)[exported]
		for _, verb := range slices.Sorted(maps.Keys(faults)) {
			for _, f := range sample(r, faults[verb], 1) {
				dir := clone(t, start)
				struck, err := s.suffer(dir, f, oldExport, len(newExport))
				if err != nil {
					t.Errorf("%s %d of %s failing %s: %v", f.verb, f.n, f.path, f.how, err)
				}
				// How many marks a job writes depends on which requests arrive together.
				if struck {
					injected.add(verb, 1)
					injected.add("all", 1)
				}
				must(t, os.RemoveAll(dir))
			}
		}
	}
	eachStory(t, "durable", stories(true), test)
	if exhaustive {
		eachStory(t, "not durable", stories(false), test)
	}
	report(t, "faults injected: %v", injected.counts)
	if injected.counts["all"] == 0 {
		t.Error("no fault was injected")
	}
}

// suffer plays the story's job with a fault, and judges what is left.
func (s story) suffer(dir string, f fault, oldExport []byte, exportLength int) (struck bool, _ error) {
	var w witness
	jobErr := s.play(dir, &w, f.hook(dir, &struck))
	if errors.Is(jobErr, errHung) || jobErr != nil && !errors.Is(jobErr, syscall.EIO) {
		return struck, fmt.Errorf("no rank was told the cause: %w", jobErr)
	}
	// Only what is tidied away, and the beats, may fail without anybody hearing of it.
	// The second claim on the oldest kept output is for deleting it, which the close tries again.
	tidying := strings.HasPrefix(f.path, paths.Generation{Output: paths.Outgoing(output), Number: 2}.Dir())
	if essential := f.verb == "write" && !strings.HasSuffix(f.path, ".lease") && !tidying || f.verb == "sync"; struck && essential && jobErr == nil {
		return struck, errors.New("the job reported no error")
	}
	if err := s.judgeAll(dir, w.progress(), oldExport, exportLength); err != nil {
		return struck, fmt.Errorf("%w\nthe job said: %v", err, jobErr)
	}
	return struck, nil
}
