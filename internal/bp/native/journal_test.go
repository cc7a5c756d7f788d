package native

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

var goldenSegments = []string{
	"v1/unfinished.bp.journal/1.ended/2.seg", "v1/unfinished.bp.journal/2.ended/2.seg", "v1/closing.bp.journal/2.ended/2.seg",
	"v3/rewound.bp.journal/2.ended/2.seg", "v3/rewinding.bp.journal/2.ended/2.seg", "v3/replacing.bp.journal/2.ended/2.seg",
}

func TestAStepShowsOnceItIsMarked(t *testing.T) {
	j, file := newJournal(t)
	steps := func(at journal.Position) int {
		t.Helper()
		x, err := fromSegment(file.b, at, "")
		must(t, err)
		return x.Steps()
	}
	for _, blocks := range []int{2, 3} {
		_, err := record(j, cellsOf("T", blocks))
		must(t, err)
	}
	if reader, leader := steps(atLastMark), steps(j.Position()); reader != 0 || leader != 2 {
		t.Errorf("before the mark, a reader has %d steps and a new leader %d", reader, leader)
	}
	space := journal.AllocatedSpace{HighWater: 5 << 30, NextFile: 7}
	must(t, j.Mark(space))
	x, err := fromSegment(file.b, atLastMark, "")
	must(t, err)
	if x.Steps() != 2 || x.Allocated() != space {
		t.Errorf("after the mark: %d steps, and %v", x.Steps(), x.Allocated())
	}
	wantSame(t, x, j.index)
}

// A crash may leave any prefix of the last write, and anything after it.
func TestATornTailKeepsExactlyTheMarkedSteps(t *testing.T) {
	j, file := newJournal(t)
	var marked []int // where the first mark after the head, and after each step, ends
	for step := range 4 {
		if step > 0 {
			_, err := commit(j, cellsOf("T", step))
			must(t, err)
		}
		marked = append(marked, len(file.b)-markSize-recordOverhead)
	}
	for length := range len(file.b) + 1 {
		want, _ := slices.BinarySearch(marked, length+1)
		for _, junk := range []string{"", strings.Repeat("\x00", 30), strings.Repeat("\xff", 30)} {
			torn := append(file.b[:length:length], junk...)
			if junk != "" && length < len(file.b) && junk[0] == file.b[length] {
				continue // that is a longer prefix
			}
			x, err := fromSegment(torn, atLastMark, "")
			if want == 0 && !errors.Is(err, bpindex.ErrDamaged) || want > 0 && (err != nil || x.Steps() != want-1) {
				t.Fatalf("cut at %d, then %q: got %d steps and %v, want %d", length, junk, x.Steps(), err, want-1)
			}
		}
		if _, err := fromSegment(file.b[:length], j.Position(), ""); errors.Is(err, bpindex.ErrDamaged) != (length < len(file.b)) {
			t.Fatalf("cut at %d, with its end known: got %v", length, err)
		}
	}
}

func TestTheNextRecordCoversOneThatFailed(t *testing.T) {
	file := &counter{failAt: 2} // the first write is the head
	j := startJournal(t, file)
	if _, err := commit(j, cellsOf("lost", 9)); !errors.Is(err, errFull) {
		t.Fatalf("got %v", err)
	}
	_, err := commit(j, cellsOf("T", 1))
	must(t, err)
	x, err := fromSegment(file.b, atLastMark, "")
	must(t, err)
	if x.Steps() != 1 || x.Variable("lost") != nil {
		t.Errorf("got %d steps of %v", x.Steps(), x.Variables())
	}
	wantSame(t, x, j.index)
}

func TestAnIndexEntryNeverOutgrowsItsLength(t *testing.T) {
	const set = 5 + 28 + 4 + 24 + 2*9 // of a 1-D float64 block
	j, _ := newJournal(t)
	if j.MaxEntry != 1<<32-1 {
		t.Fatalf("the limit is %d", j.MaxEntry)
	}
	j.MaxEntry = bpindex.Indexes{Group: "g"}.EntryHeaderSize("T") + 10*set
	var warnings []string
	for n, blocks := range []int{3, 2, 1, 3, 2, 1, 1, 0} {
		before := j.Position()
		crowded, err := commit(j, cellsOf("T", blocks), cellsOf(fmt.Sprint("other", n), 1))
		if n == 4 || n == 6 {
			if err == nil || !strings.HasPrefix(err.Error(), "T: its index would pass") || j.Position() != before {
				t.Fatalf("step %d: got %v, or a record", n, err)
			}
			continue
		}
		must(t, err)
		for _, name := range crowded {
			warnings = append(warnings, fmt.Sprint(name, " at ", n))
		}
	}
	if !slices.Equal(warnings, []string{"T at 2"}) {
		t.Errorf("warnings: %q", warnings)
	}
	file := finish(t, j.index)
	entry := file[le.Uint64(file[len(file)-20:])+indexHeaderSize:]
	if length := int64(le.Uint32(entry)) + 4; length != j.MaxEntry {
		t.Errorf("the full entry is %d bytes, and the limit %d", length, j.MaxEntry)
	}
}

func TestStringsCountTowardsTheLimitByTheirLength(t *testing.T) {
	j, _ := newJournal(t)
	j.MaxEntry = bpindex.Indexes{Group: "g"}.EntryHeaderSize("s") + 5 + 28 + 3 + 100
	text := func(n int) *bpindex.Step {
		v := bpindex.Variable{Definition: bpindex.Definition{Name: "s", Type: bpindex.String}, Blocks: []bpindex.Block{{Value: make([]byte, n)}}}
		return &bpindex.Step{Groups: []bpindex.Group{{}}, Variables: []bpindex.Variable{v}}
	}
	_, tooLong := commit(j, text(101))
	if _, err := commit(j, text(100)); tooLong == nil || err != nil {
		t.Errorf("101 bytes gave %v, and 100 gave %v", tooLong, err)
	}
}

func TestOverlapIsFoundAfterStepsWithout(t *testing.T) {
	j, _ := newJournal(t)
	for range 2 {
		_, err := commit(j, cellsOf("T", 3))
		must(t, err)
	}
	for range 2 {
		moved := cellsOf("T", 3)
		moved.Variables[0].Blocks[2].Box.Start[0] = 0
		if _, err := commit(j, moved); err == nil || !strings.Contains(err.Error(), "overlaps") {
			t.Errorf("got %v", err)
		}
	}
}

func TestJoinedRowsCannotOverflow(t *testing.T) {
	j, _ := newJournal(t)
	var fragments []*bpindex.Step
	for range 128 {
		f := cellsOf("rows", 1)
		f.Variables[0].Kind, f.Variables[0].Blocks[0].Box.Count[0] = bpindex.Joined, 1<<57
		fragments = append(fragments, f)
	}
	if _, err := commit(j, fragments...); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
}

func TestAttributesKeepTheirTypeAndValue(t *testing.T) {
	type name string
	for _, test := range [][2]any{
		{int8(-1), int8(-1)}, {7, int64(7)}, {[]uint{1, 2}, []uint64{1, 2}}, {[]float32{3}, []float32{3}}, {[]complex64{1i, 2}, []complex64{1i, 2}},
		{"", ""}, {name("n"), "n"}, {[]string{""}, []string{""}}, {[]name{"a", "é"}, []string{"a", "é"}}, {[]byte("ab"), []byte("ab")},
	} {
		a, err := bpindex.NewAttribute("a", test[0])
		must(t, err)
		if entry, _ := appendAttributeEntry(nil, 1, &a); int64(len(entry)) != attributeEntrySize(&a) {
			t.Errorf("%#v: its entry is %d bytes, and was planned as %d", test[0], len(entry), attributeEntrySize(&a))
		}
		j, file := newJournal(t)
		must(t, j.AppendAttributes([]bpindex.Attribute{a}), j.Mark(journal.AllocatedSpace{}))
		live, liveErr := fromSegment(file.b, atLastMark, "")
		finished, err := fromFooter(finish(t, j.index))
		must(t, liveErr, err)
		for _, x := range []*Index{live, finished} {
			if got := x.Attributes()[0].Value(); !reflect.DeepEqual(got, test[1]) || x.Steps() != 0 {
				t.Errorf("%#v came back as %#v, in %d steps", test[0], got, x.Steps())
			}
		}
	}
}

func TestANewLeaderKeepsTheAttributeValuesOfMarkedSteps(t *testing.T) {
	generation := paths.Generation{Output: filepath.Join(t.TempDir(), "out.bp"), Number: 1}
	must(t, os.MkdirAll(filepath.Dir(generation.Segment(2)), 0o777))
	x := NewIndex(testID.Output, bpindex.Setup{Group: "g", Subfiles: true})
	for term, name := range []string{"/phase", "phase"} {
		var file memory
		j, err := StartJournal(&file, x, LeaderTerm{Generation: 1, Term: uint64(2 + term)}, journal.AllocatedSpace{})
		must(t, err)
		// The leader dies before it marks its third step.
		for i, add := range []func(*Journal, ...*bpindex.Step) ([]string, error){commit, commit, record} {
			step := cellsOf("x", 1)
			a, err := bpindex.NewAttribute(name, 10*term+i)
			step.Attributes = append(step.Attributes, a)
			_, addErr := add(j, step)
			must(t, err, addErr)
		}
		must(t, os.WriteFile(generation.Segment(uint64(2+term)), file.b, 0o666))
		opened, err := Open(storage.OS, generation.Output)
		must(t, err)
		t.Cleanup(func() { must(t, opened.Close()) })
		x = opened
	}
	for step, want := range []int64{0, 1, 10, 11} {
		if got := x.AttributesAt(step); len(got) != 1 || got[0].Name != "/phase" || got[0].Value() != want {
			t.Errorf("step %d has %v, want the value %d", step, got, want)
		}
	}
	finished, err := fromFooter(finish(t, x))
	must(t, err)
	wantSame(t, finished, x)
}
