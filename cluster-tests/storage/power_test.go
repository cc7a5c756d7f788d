package storage

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
)

// A recording is a story played on a model of the disk.
type recording struct {
	story
	*disk
	// moments are those before each operation of the last job, and one after them all.
	moments              []moment
	oldExport, newExport []byte
}

type moment struct {
	time int
	next string
	progress
}

// record plays a story. The model takes no notice of syncs that match ignore.
func record(t *testing.T, s story, ignore func(change) bool) *recording {
	t.Helper()
	r, dir := &recording{story: s, disk: newDisk()}, folder(t)
	for i, j := range append(slices.Clone(s.before), s.job) {
		if s.flushed && i == len(s.before) {
			r.flush()
		}
		var w witness
		names := namer{}
		r.moments, r.oldExport = nil, filesIn(t, dir)[exported]
		must(t, expireLeases(dir), j.play(dir, &w, func(op faultfs.Op) error {
			c := names.name(op)
			if c.isBeat() || ignore != nil && ignore(c) {
				return nil
			}
			// libhdf5 writes behind the seam's back, so its work is noted when it is done.
			stamping := op.Verb == "write" && strings.HasSuffix(op.Path, ".tmp")
			if (stamping || op.Verb == "sync" || op.Target != "") && !r.written(op.Path) {
				if data, _ := os.ReadFile(filepath.Join(dir, op.Path)); len(data) > 0 {
					r.apply(faultfs.Op{Verb: "write", Path: op.Path, Data: data})
				}
			}
			r.moments = append(r.moments, moment{r.time, fmt.Sprintf("%s %d of %s", c.verb, c.n, c.path), w.progress()})
			r.apply(op)
			return nil
		}))
		r.moments = append(r.moments, moment{r.time, "nothing", w.progress()})
	}

	// With nothing lost, the model must agree with the real disk.
	actual, modelled := filesIn(t, dir), r.crash(r.time, luck{Rand: rig.Seeded(t), names: 1, writes: 1})
	for path, data := range modelled {
		if real, ok := actual[path]; !strings.HasSuffix(path, "/") && (!ok || !bytes.Equal(real, data)) {
			t.Fatalf("the model has a %s that the disk does not", path)
		}
	}
	for path := range actual {
		if _, ok := modelled[path]; !ok {
			t.Fatalf("the model lacks %s", path)
		}
	}
	r.newExport = actual[exported]
	return r
}

// lucks returns the outcomes to try at one moment. Nothing survives in the first.
func lucks(r *rand.Rand) []luck {
	all := []luck{{r, 0, 0, false}, {r, 1, 0, false}, {r, 0, 1, false}, {r, 1, 1, false}}
	for range 3 {
		all = append(all, luck{r, 0.5, 0.5, false}, luck{r, 1, 0.5, true}, luck{r, r.Float64(), r.Float64(), true})
	}
	return all
}

// An outage is one way in which the power can fail.
type outage struct {
	moment
	luck luck
}

// eachOutage judges the different disks that outages leave, and counts them.
func (r *recording) eachOutage(t *testing.T, outages []outage, judge func(dir string, p progress) error) (disks int, failures []error) {
	seen := map[string]bool{}
	for _, o := range outages {
		img := r.crash(o.time, o.luck)
		if key := fmt.Sprint(o.progress, img.digest()); !seen[key] {
			seen[key] = true
			dir := folder(t)
			must(t, img.restore(dir))
			if err := judge(dir, o.progress); err != nil {
				failures = append(failures, fmt.Errorf("power lost before %s, at %+v: %w\nthe disk has:%v", o.next, o.progress, err, img))
			}
			must(t, os.RemoveAll(dir))
		}
	}
	return len(seen), failures
}

// testOutages loses power before each operation of the stories. The short form
// tries a few, with the loss of all that was not synced and one other outcome.
func testOutages(t *testing.T, all []story, judge func(*recording, string, progress) error) {
	var count tally
	eachStory(t, "story", all, func(t *testing.T, s story) {
		r, source := record(t, s, nil), rig.Seeded(t)
		var outages []outage
		for _, m := range sample(source, r.moments, 6) {
			tried := lucks(source)
			for _, l := range append(tried[:1:1], sample(source, tried[1:], 1)...) {
				outages = append(outages, outage{m, l})
			}
		}
		disks, failures := r.eachOutage(t, outages, func(dir string, p progress) error { return judge(r, dir, p) })
		for _, err := range failures[:min(3, len(failures))] {
			t.Errorf("(one of %d) %v", len(failures), err)
		}
		count.add("operations", len(r.moments)-1)
		count.add("outages", len(outages))
		count.add("different disks", disks)
	})
	report(t, "power losses: %v", count.counts)
}

func keepsItsPromise(r *recording, dir string, p progress) error {
	return r.judgeAll(dir, p, r.oldExport, len(r.newExport))
}

func TestDurableStepsSurviveALossOfPower(t *testing.T) {
	testOutages(t, stories(true), keepsItsPromise)
}

// A durable job answers for the steps that it goes on from, once it has opened.
func TestADurableAppendMakesTheEarlierStepsDurable(t *testing.T) {
	all := slices.DeleteFunc(stories(false), func(s story) bool { return s.mode != appending && s.mode != rewind })
	for i := range all {
		all[i].durable = true
	}
	testOutages(t, all, func(r *recording, dir string, p progress) error {
		if !p.opened {
			return tellsNoLie(r, dir, p)
		}
		return keepsItsPromise(r, dir, p)
	})
}

// A job that syncs nothing else syncs what takes the place of old steps.
func TestWithoutDurableALossOfPowerLeavesTheOldOutputOrTheNew(t *testing.T) {
	all := slices.DeleteFunc(stories(false), func(s story) bool { return s.mode == create || s.mode == appending || s.export })
	for i := range all {
		all[i].flushed, all[i].steps = true, min(1, all[i].steps)
	}
	testOutages(t, all, keepsItsPromise)
}

func TestWithoutDurableAnAppendDoesNotEndangerTheOldSteps(t *testing.T) {
	all := slices.DeleteFunc(stories(false), func(s story) bool { return s.mode != appending })
	for i := range all {
		all[i].flushed = true
	}
	testOutages(t, all, func(r *recording, dir string, _ progress) error {
		got, err := read(filepath.Join(dir, output))
		if old := r.old(); errors.Is(err, errWrong) || !slices.Equal(got.history[:min(len(old), got.intact)], old) {
			return fmt.Errorf("%d steps of the runs %v are intact, and there were %v: %w", got.intact, got.history, old, err)
		}
		return nil
	})
}

func TestWithoutDurableALossOfPowerGivesNoWrongValue(t *testing.T) {
	testOutages(t, stories(false), tellsNoLie)
}

// tellsNoLie accepts an error, or the first steps of an earlier output or of the new.
func tellsNoLie(r *recording, dir string, p progress) error {
	got, err := read(filepath.Join(dir, output))
	if errors.Is(err, errWrong) {
		return err
	} else if err != nil {
		return nil
	}
	for _, h := range r.histories(p) {
		if slices.Equal(got.history, h[:min(len(h), len(got.history))]) {
			return nil
		}
	}
	return fmt.Errorf("the steps are from the runs %v, which the output never had", got.history)
}

// histories returns all that the output has been, or has begun to be.
func (s story) histories(p progress) []history {
	all := []history{s.kept(s.old()).plus(s.run, p.begun), s.historyOf(source)}
	for n := range s.before {
		all = append(all, story{before: s.before[:n+1]}.old())
	}
	return all
}

// Where a sector ends in a record depends on all before it, so this tries each byte.
func TestATornRecordHidesNoEarlierStep(t *testing.T) {
	r := record(t, story{job: job{mode: create, run: 1, steps: 2, ranks: 1, files: 1, durable: true}}, nil)
	tears := 0
	for _, m := range r.moments {
		i := slices.IndexFunc(r.effects, func(e *effect) bool { return e.made == m.time })
		if !m.opened || !strings.HasPrefix(m.next, "write") || !strings.HasSuffix(m.next, ".seg") {
			continue
		}
		e, img := r.effects[i], r.crash(m.time+1, luck{Rand: rig.Seeded(t), names: 1, writes: 1})
		segment := m.next[strings.LastIndex(m.next, " ")+1:]
		whole, dir := img[segment], folder(t)
		must(t, img.restore(dir))
		for cut := e.offset; cut < e.end; cut++ {
			for _, lost := range [][2]int64{{e.offset, cut}, {cut, e.end}} {
				torn := slices.Clone(whole)
				clear(torn[lost[0]:lost[1]])
				must(t, os.Remove(filepath.Join(dir, segment)), os.WriteFile(filepath.Join(dir, segment), torn, 0o666))
				h, err := r.judge(dir, m.progress)
				// The next segment must be able to continue one that ends in half a pair.
				tears++
				if err == nil && 2*(cut-e.offset) == e.end-e.offset {
					err = goOn(clone(t, dir), h, r.job)
				}
				if err != nil {
					t.Fatalf("%s, without the bytes %v: %v", m.next, lost, err)
				}
			}
		}
	}
	report(t, "torn writes: %d", tears)
	if tears == 0 {
		t.Error("no write was torn")
	}
}

func TestTheModelNoticesAMissingSync(t *testing.T) {
	s := story{job: job{mode: create, run: 1, steps: 2, files: 2, durable: true}}
	for _, missing := range []change{
		{"sync", "out.bp.dir/out.bp.1", 2},    // a rank's first step
		{"sync", "out.bp.journal/1/*.seg", 3}, // that step's mark
		{"syncdir", "out.bp.dir", 1},
	} {
		t.Run(missing.verb+" "+missing.path, func(t *testing.T) {
			r := record(t, s, func(c change) bool {
				matches, _ := filepath.Match(missing.path, c.path)
				return matches && c.verb == missing.verb && c.n == missing.n
			})
			var outages []outage
			for _, m := range r.moments {
				if m.acked > 0 {
					outages = append(outages, outage{m, luck{Rand: rig.Seeded(t)}})
				}
			}
			_, failures := r.eachOutage(t, outages, func(dir string, p progress) error {
				_, err := r.judge(dir, p)
				return err
			})
			if len(failures) == 0 {
				t.Error("no step was lost")
			}
		})
	}
}
