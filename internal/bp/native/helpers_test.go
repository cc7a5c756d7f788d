package native

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
)

func must(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// The sizes in a segment and in a set, as docs/internals/format.md gives them.
const (
	recordHeaderSize = 4 + 1
	recordOverhead   = recordHeaderSize + 4
	markSize         = 8 + 4
	setHeaderSize    = 1 + 4
	placeSize        = 5 + 5 + 9 + 9
)

// A memory is a journal.File.
type memory struct {
	sync.Mutex
	b []byte
}

func (m *memory) ReadAt(p []byte, offset int64) (int, error) {
	return bytes.NewReader(m.b).ReadAt(p, offset)
}

func (m *memory) WriteAt(p []byte, offset int64) (int, error) {
	m.Lock()
	defer m.Unlock()
	m.b = append(m.b, make([]byte, max(0, int(offset)+len(p)-len(m.b)))...)
	return copy(m.b[offset:], p), nil
}

func (*memory) Sync() error { return nil }

// golden returns a stored sample, such as v1/single.bp.
func golden(t testing.TB, name string) []byte {
	t.Helper()
	b, err := os.ReadFile("testdata/" + name)
	must(t, err)
	return b
}

func openGolden(t testing.TB, name string) *Index {
	t.Helper()
	x, err := Open(storage.OS, "testdata/"+name)
	must(t, err)
	t.Cleanup(func() { must(t, x.Close()) })
	return x
}

// fromFooter is Open for a main file in memory.
func fromFooter(b []byte) (*Index, error) {
	file, size := bytes.NewReader(b), int64(len(b))
	_, labelAt, err := readFooter(file, size)
	if err != nil {
		return nil, err
	}
	table, err := readPrivateIndex(file, size, labelAt)
	if err != nil {
		return nil, err
	}
	x := new(Index)
	x.reset(table.id, table.Setup)
	return x, x.adopt(table)
}

// fromSegment is Open for a segment in memory. It may continue the main file at path.
func fromSegment(b []byte, at journal.Position, path string) (*Index, error) {
	x, size := &Index{path: path}, int64(len(b))
	r, err := journal.NewReader(bytes.NewReader(b), size, at)
	if err != nil {
		return x, err
	}
	return x, x.replay(nil, openSegment{Reader: r})
}

// finish returns the main file that x makes, without any data.
func finish(t testing.TB, x *Index) []byte {
	t.Helper()
	var file memory
	must(t, x.Write(t.Context(), &file, 0))
	if int64(len(file.b)) != x.Size() {
		t.Fatalf("it wrote %d bytes, and promised %d", len(file.b), x.Size())
	}
	return file.b
}

// describe returns all that x knows about its steps.
func describe(x *Index) (string, error) {
	var text strings.Builder
	fmt.Fprintln(&text, x.Identity(), x.Setup(), x.Allocated().NextFile)
	for step := range x.Steps() {
		fmt.Fprintln(&text, step, x.Origin(step), x.Missing(step), x.AttributesAt(step))
	}
	for _, a := range x.Attributes() {
		fmt.Fprintln(&text, a, a.Value())
	}
	for _, s := range x.Variables() {
		least, greatest := s.Range.Bounds(s.Type)
		fmt.Fprintln(&text, s.Name, s.Definition, s.Type.Decode([]byte(s.Fill)), least, greatest, s.Range.HasNaN())
		for _, step := range s.Steps() {
			blocks, err := x.Blocks(s, step)
			if err != nil {
				return "", err
			}
			fmt.Fprintln(&text, step, s.Shape(step), blocks)
		}
	}
	return text.String(), nil
}

func wantSame(t testing.TB, got, want *Index) {
	t.Helper()
	gotText, gotErr := describe(got)
	wantText, wantErr := describe(want)
	must(t, gotErr, wantErr)
	if gotText != wantText {
		t.Fatalf("got\n%.3000s\nwant\n%.3000s", gotText, wantText)
	}
}

var (
	testID     = bpindex.Identity{Output: uuid.UUID([]byte("0123456789abcdef")), Generation: 1}
	atLastMark = journal.Position{Generation: 1, Term: 2, End: journal.LastMark}
)

func newJournal(t testing.TB) (*Journal, *memory) {
	t.Helper()
	file := new(memory)
	return startJournal(t, file), file
}

func startJournal(t testing.TB, file journal.File) *Journal {
	t.Helper()
	j, err := StartJournal(file, NewIndex(testID.Output, bpindex.Setup{Group: "g", Subfiles: true}), LeaderTerm{Generation: 1, Term: 2}, journal.AllocatedSpace{})
	must(t, err)
	return j
}

// firstStep decodes the first record of an unfinished output.
func firstStep(t testing.TB, x *Index) *bpindex.Step {
	t.Helper()
	record, err := x.records[0].Read()
	must(t, err)
	b, err := record.AppendBinary(nil)
	step := new(bpindex.Step)
	must(t, err, step.UnmarshalBinary(b))
	return step
}

// cellsOf returns a fragment with one-cell blocks of the float64 array of that name.
func cellsOf(name string, blocks int) *bpindex.Step {
	v := bpindex.Variable{Definition: bpindex.Definition{Name: name, Type: bpindex.Float64, Kind: bpindex.Global, Dims: 1}, Shape: []int{blocks}}
	for i := range blocks {
		v.Blocks = append(v.Blocks, bpindex.Block{
			Entry: int64(128 * i), Payload: int64(128*i + 64),
			Box: partition.Box{Start: []int{i}, Count: []int{1}}, Range: bpindex.Float64.RangeOf(mem.Bytes([]float64{float64(i)})),
		})
	}
	return &bpindex.Step{Groups: []bpindex.Group{{Offset: label.Size}}, Variables: []bpindex.Variable{v}}
}

// record merges and appends a step, and returns the variables that it has crowded.
func record(j *Journal, fragments ...*bpindex.Step) (crowded []string, err error) {
	encoded := make([][]byte, len(fragments))
	for rank, fragment := range fragments {
		if fragment == nil {
			continue
		}
		if encoded[rank], err = fragment.AppendBinary(nil); err != nil {
			return nil, err
		}
	}
	if _, err := j.Stage(encoded, false); err != nil {
		return nil, err
	}
	return j.AppendStaged()
}

// commit records and marks a step.
func commit(j *Journal, fragments ...*bpindex.Step) (crowded []string, err error) {
	if crowded, err = record(j, fragments...); err != nil {
		return nil, err
	}
	return crowded, j.Mark(journal.AllocatedSpace{NextFile: 1})
}
