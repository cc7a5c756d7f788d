package native

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/partition"
)

func encoded(t *testing.T, fragment *bpindex.Step) [][]byte {
	t.Helper()
	b, err := fragment.AppendBinary(nil)
	must(t, err)
	return [][]byte{b}
}

// Variables come and go, and change their place and their number of blocks.
func TestStagingAndCoresChangeNoByteOfTheIndex(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	merged, _ := newJournal(t)
	staged, _ := newJournal(t)
	for n := range 300 {
		fragment := &bpindex.Step{Groups: make([]bpindex.Group, 1+rng.IntN(3))}
		for _, v := range rng.Perm(2 + n/30)[1:] {
			fragment.Variables = append(fragment.Variables, cellsOf(fmt.Sprint("v", v), 40*rng.IntN(3)).Variables...)
		}
		more, err := staged.Stage(encoded(t, fragment), false)
		must(t, err)
		if !more || n%7 == 0 || n == 299 {
			_, err = staged.AppendStaged()
			must(t, err, staged.Mark(journal.AllocatedSpace{NextFile: 1}))
		}
		_, err = commit(merged, fragment)
		must(t, err)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	want := finish(t, merged.index)
	if len(want) < maxShards*shardSize {
		t.Fatalf("%d bytes are too few for all cores", len(want))
	}
	for cores := 1; cores <= maxShards; cores++ {
		runtime.GOMAXPROCS(cores)
		if !bytes.Equal(finish(t, staged.index), want) {
			t.Errorf("%d cores wrote another index", cores)
		}
	}
}

func TestAStagedStepIsCheckedAgainstThoseBeforeIt(t *testing.T) {
	j, _ := newJournal(t)
	if more, err := j.Stage(encoded(t, cellsOf("v", 2)), false); more || err != nil {
		t.Fatalf("a step with a new variable gave %v, %v", more, err)
	}
	_, err := j.AppendStaged()
	must(t, err)
	if more, err := j.Stage(encoded(t, cellsOf("v", 2)), false); !more || err != nil {
		t.Fatalf("a routine step gave %v, %v", more, err)
	}
	overlapping, retyped := cellsOf("v", 2), cellsOf("v", 2)
	overlapping.Variables[0].Blocks[1].Box.Start[0], retyped.Variables[0].Type = 0, bpindex.Int64
	for phrase, fragment := range map[string]*bpindex.Step{"overlaps": overlapping, "earlier steps have": retyped} {
		if _, err := j.Stage(encoded(t, fragment), false); err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %v, want %q", err, phrase)
		}
	}
	if _, err = j.AppendStaged(); err != nil || j.index.Steps() != 2 {
		t.Errorf("%d steps, %v", j.index.Steps(), err)
	}
}

// A program that restarts on an output of version 1 or 2 says "/v" where that has "v", in every step.
func TestAnotherSpellingCostsAStepNoAllocation(t *testing.T) {
	allocations := func(prefix string) float64 {
		j, _ := newJournal(t)
		_, err := j.Stage(smallStep("v"), false)
		must(t, err)
		_, err = j.AppendStaged()
		must(t, err)
		fragments := smallStep(prefix)
		return testing.AllocsPerRun(20, func() {
			_, err := j.Stage(fragments, false)
			if name := j.TakeStaged()[0].Variables[49].Name; err != nil || name != "v49" {
				t.Fatal(name, err)
			}
		})
	}
	if same, other := allocations("v"), allocations("/v"); other > same {
		t.Errorf("a step makes %v allocations, and %v with the stored spelling", other, same)
	}
}

func TestOnlyOneNumberCanBeMarkedAsAList(t *testing.T) {
	for _, value := range []any{[]int8{1, 2}, "a"} {
		a, err := bpindex.NewAttribute("a", value)
		must(t, err)
		err = new(bpindex.AttributeHistory).DecodeHistory([]byte{0, 0, 1}, []bpindex.Attribute{a}, 1)
		if !errors.Is(err, bpindex.ErrDamaged) {
			t.Errorf("%v gives %v", value, err)
		}
	}
}

// Small grids with a box that is moved, grown or swapped lie on both sides of the shortcut for ordered boxes.
func TestAStepIsRefusedExactlyIfItsBlocksOverlap(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	j, _ := newJournal(t)
	for range 3000 {
		v := bpindex.Variable{Definition: bpindex.Definition{Name: "v", Kind: bpindex.Global, Dims: 2}, Shape: []int{9, 9}}
		var boxes []partition.Box
		slow := rng.IntN(2)
		for i := range 6 {
			start := make([]int, 2)
			start[slow], start[1-slow] = i/3*2, i%3*2
			boxes = append(boxes, partition.Box{Start: start, Count: []int{2, 2}})
		}
		for range rng.IntN(3) {
			a, b, axis := rng.IntN(6), rng.IntN(6), rng.IntN(2)
			switch rng.IntN(3) {
			case 0:
				boxes[a].Start[axis] = rng.IntN(6)
			case 1:
				boxes[a].Count[axis] = rng.IntN(4)
			default:
				boxes[a], boxes[b] = boxes[b], boxes[a]
			}
		}
		for _, box := range boxes {
			v.Blocks = append(v.Blocks, bpindex.Block{Box: box})
		}
		_, _, want := partition.FindOverlap(boxes)
		_, err := j.Stage(encoded(t, &bpindex.Step{Groups: make([]bpindex.Group, 1), Variables: []bpindex.Variable{v}}), false)
		j.TakeStaged()
		if (err != nil) != want || want && !strings.Contains(err.Error(), "overlaps") {
			t.Fatalf("%v gives %v", boxes, err)
		}
	}
}

// Steps that are like the one before take a shortcut, unless they come to a new merger.
func TestAStepThatIsAlmostLikeTheLastIsMergedAsAnyOther(t *testing.T) {
	fragments := [][]byte{nil, nil, nil}
	for rank := range 2 {
		fragment := cellsOf("T", 4)
		v := &fragment.Variables[0]
		v.Blocks = v.Blocks[2*rank:][:2]
		scalar := bpindex.Variable{Definition: bpindex.Definition{Name: "n", Type: bpindex.Int16}, Blocks: []bpindex.Block{{Value: []byte{1, byte(rank)}}}}
		local := bpindex.Variable{Definition: bpindex.Definition{Name: "l", Kind: bpindex.Local, Dims: 1}, Blocks: v.Blocks}
		fragment.Variables = append(fragment.Variables, scalar, local, cellsOf("none", 0).Variables[0])
		a, err := bpindex.NewAttribute("a", "text")
		must(t, err)
		fragment.Attributes = []bpindex.Attribute{a}
		fragments[2*rank] = encoded(t, fragment)[0]
	}
	outcome := func(changed [][]byte, shortcut bool) string {
		j, file := newJournal(t)
		for step, fragments := range [][][]byte{fragments, fragments, fragments, changed, fragments} {
			if !shortcut {
				j.Merger = bpindex.NewMerger(&j.index.Catalog, &j.index.AttributeHistory, "g")
			}
			if _, err := j.Stage(fragments, false); err != nil {
				return fmt.Sprint(step, err)
			}
			_, err := j.AppendStaged()
			must(t, err)
		}
		return string(j.index.AppendDirectory(file.b))
	}
	changes := [][][]byte{fragments[:2], append(fragments[:3:3], nil), {nil, nil, fragments[2]}, {fragments[0], fragments[0], fragments[2]}}
	for at, old := range fragments[2] {
		changes = append(changes, [][]byte{fragments[0], nil, fragments[2][:at]})
		for _, b := range []byte{0, 2, old + 1, old ^ 0x80} {
			changed := bytes.Clone(fragments[2])
			changed[at] = b
			changes = append(changes, [][]byte{fragments[0], nil, changed})
		}
	}
	for _, changed := range changes {
		if got, want := outcome(changed, true), outcome(changed, false); got != want {
			t.Fatalf("%x gives\n%q\nand without the shortcut\n%q", changed, got, want)
		}
	}
}
