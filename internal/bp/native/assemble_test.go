package native

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/label"
)

// This also holds the writer to the bytes of format version 3.
func TestAnIndexIsWrittenAgainByteForByte(t *testing.T) {
	for _, name := range []string{"v3/single.bp", "v3/subfiles.bp"} {
		x, want := openGolden(t, name), golden(t, name)
		offset := x.base.layout.sums()
		// What was there before must not show through.
		file := memory{b: slices.Concat(want[:offset], bytes.Repeat([]byte{0xff}, len(want)-int(offset)))}
		must(t, x.Write(t.Context(), &file, offset))
		if !bytes.Equal(file.b, want) {
			t.Errorf("%s comes out differently", name)
		}
	}
}

// The versions differ only in what ADIOS does not read.
func TestTheIndexesOfEarlierVersionsAreWrittenAgainByteForByte(t *testing.T) {
	for _, name := range []string{"v1/single.bp", "v1/subfiles.bp", "v1/appended.bp", "v2/single.bp"} {
		x := openGolden(t, name)
		file := finish(t, x)
		again, err := fromFooter(file)
		must(t, err)
		wantSame(t, again, x)
		was, is := x.base.layout, again.base.layout
		if !bytes.Equal(file[is.variables:is.end], golden(t, name)[was.variables:was.end]) {
			t.Errorf("%s comes out differently", name)
		}
	}
}

func TestAJournalAndItsFooterAgree(t *testing.T) {
	for _, name := range []string{"v1/unfinished.bp", "v1/closing.bp", "v3/rewound.bp"} {
		file := finish(t, openGolden(t, name))
		finished, err := fromFooter(file)
		must(t, err)
		wantSame(t, finished, openGolden(t, name))
		// A second leader, with maps in another order, must write the same bytes.
		for range 5 {
			if !bytes.Equal(finish(t, openGolden(t, name)), file) {
				t.Fatalf("%s has two different indexes", name)
			}
		}
	}
}

func TestRewindingEqualsHavingWrittenLess(t *testing.T) {
	j, segment := newJournal(t)
	history := [][]byte{finish(t, j.index)}
	for step, blocks := range []int{2, 2, 0, 5, 5, 1} {
		fragments := []*bpindex.Step{cellsOf("T", blocks), cellsOf(fmt.Sprint("v", step/2), 1)}
		if step == 3 {
			fragments = append(fragments, nil)
		}
		_, err := commit(j, fragments...)
		must(t, err)
		history = append(history, finish(t, j.index))
	}
	for steps, want := range history {
		live, liveErr := fromSegment(segment.b, atLastMark, "")
		finished, err := fromFooter(history[len(history)-1])
		must(t, liveErr, err)
		for _, x := range []*Index{live, finished} {
			if x.Rewind(-1) == nil || x.Rewind(len(history)) == nil {
				t.Fatal("it rewound to a step that it never had")
			}
			must(t, x.Rewind(min(steps+1, x.Steps())), x.Rewind(steps))
			if steps == 0 {
				x.allocated = journal.AllocatedSpace{} // space stays given out
			}
			if !bytes.Equal(finish(t, x), want) {
				t.Errorf("rewound to %d steps, it differs", steps)
			}
		}
	}
}

// A counter is a File that notes its longest write, and can fail one.
type counter struct {
	memory
	writes, longest, failAt int
}

var errFull = errors.New("full")

func (c *counter) WriteAt(p []byte, offset int64) (int, error) {
	c.Lock() // the parts of an index are written at once
	c.writes, c.longest = c.writes+1, max(c.longest, len(p))
	fails := c.writes == c.failAt
	c.Unlock()
	if fails {
		return 0, errFull
	}
	return c.memory.WriteAt(p, offset)
}

func TestAnIndexLargerThanTheBuffer(t *testing.T) {
	j, _ := newJournal(t)
	for range 30 {
		_, err := commit(j, cellsOf("a", 3000), cellsOf("b", 2000))
		must(t, err)
	}
	var file counter
	must(t, j.index.Write(t.Context(), &file, 0))
	if len(file.b) <= assemblyBuffer || file.longest >= int(j.index.Variable("a").Total().Bytes) {
		t.Fatalf("%d bytes, with a write of %d, were not written in parts", len(file.b), file.longest)
	}
	finished, err := fromFooter(file.b)
	must(t, err)
	for _, name := range []string{"a", "b"} {
		for step := range 30 {
			got, err := finished.Blocks(finished.Variable(name), step)
			want := cellsOf(name, map[string]int{"a": 3000, "b": 2000}[name]).Variables[0].Blocks
			same := func(a, b bpindex.Block) bool {
				return a.Box.Equal(b.Box) && a.Payload == b.Payload && a.Range == b.Range
			}
			must(t, err)
			if !slices.EqualFunc(got, want, same) {
				t.Fatalf("%s differs in step %d", name, step)
			}
		}
	}
	if !bytes.Equal(finish(t, finished), file.b) {
		t.Error("it differs when copied, as an append does")
	}
}

func TestAFailedWriteLeavesNoFooter(t *testing.T) {
	x := openGolden(t, "v1/closing.bp")
	var whole counter
	must(t, x.Write(t.Context(), &whole, 0))
	for n := 1; n <= whole.writes; n++ {
		file := counter{failAt: n}
		if err := x.Write(t.Context(), &file, 0); !errors.Is(err, errFull) || bytes.Contains(file.b, []byte(footerTag)) {
			t.Errorf("write %d failed: got %v, or a footer", n, err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := x.Write(ctx, new(memory), 0); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestALaterVersionIsUnsupportedAndNotDamaged(t *testing.T) {
	file := golden(t, "v1/subfiles.bp")
	l := file[le.Uint64(file[len(file)-28:])-label.Size:][:label.Size]
	le.PutUint32(l[8:], label.FormatVersion+1)
	le.PutUint32(l[60:], checksum.Plain(l[:60]))
	if _, err := fromFooter(file); !errors.Is(err, errors.ErrUnsupported) || errors.Is(err, bpindex.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

// Checksums vouch only for what was written, and a faulty writer has them too.
func TestAnIndexThatContradictsItselfIsDamaged(t *testing.T) {
	j, _ := newJournal(t)
	local := cellsOf("L", 1)
	local.Variables[0].Kind, local.Variables[0].Shape = bpindex.Local, nil
	_, err := commit(j, local)
	must(t, err)
	good := finish(t, j.index)
	x, err := fromFooter(good)
	must(t, err)
	group, set := x.base.layout.groups+groupIndexHeaderSize, x.base.layout.perVariable[0].sets
	for what, at := range map[string]int64{
		"a group's name length": group + 2,
		"a group's step":        group + 12,
		"a group's offset":      group + 23,
		"a block's step":        set + setHeaderSize + 1,
		"a local block's start": set + setHeaderSize + placeSize + 4 + 16,
	} {
		bad := bytes.Clone(good)
		bad[at] ^= 0x41
		x, err := fromFooter(sealMain(bad))
		must(t, err)
		_, err = describe(x)
		if err = errors.Join(err, x.Write(t.Context(), new(memory), 0)); !errors.Is(err, bpindex.ErrDamaged) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}

// The main file of a set of subfiles begins with no label to say whose it is.
func TestACutOffIndexIsNotTakenForAnotherWriters(t *testing.T) {
	j, _ := newJournal(t)
	// The dimensions, min and max of a mask come close to a footer of BP version 1.
	mask := cellsOf("mask", 2)
	mask.Variables[0].Type, mask.Variables[0].Blocks[0].Range = bpindex.Uint8, bpindex.Uint8.RangeBetween(0, 1)
	_, err := commit(j, mask)
	must(t, err)
	for _, file := range [][]byte{finish(t, j.index), finish(t, openGolden(t, "v1/unfinished.bp")), golden(t, "v1/subfiles.bp")} {
		for length := range file {
			if _, err := fromFooter(file[:length]); !errors.Is(err, bpindex.ErrDamaged) && !errors.Is(err, bpindex.ErrNotBP) {
				t.Fatalf("cut at %d of %d: got %v", length, len(file), err)
			}
		}
	}
}
