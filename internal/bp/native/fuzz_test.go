package native

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/label"
)

// The targets mend the checksums of what they are given, so that it reaches the
// decoders. Run one with
//
//	go test -run '^$' -fuzz FuzzTable ./internal/bp/native

// frugally fails if decode allocates out of proportion to its input.
func frugally(t *testing.T, input int, decode func()) {
	t.Helper()
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	before := sample[0].Value.Uint64()
	decode()
	metrics.Read(sample)
	if allocated := sample[0].Value.Uint64() - before; allocated > uint64(16<<20+1000*input) {
		t.Fatalf("%d bytes of input took %d of memory", input, allocated)
	}
}

// rejected reports whether there is an error, which must blame the file.
func rejected(t *testing.T, err error) bool {
	t.Helper()
	for _, kind := range []error{nil, bpindex.ErrDamaged, bpindex.ErrNotBP, errors.ErrUnsupported, fs.ErrNotExist} {
		if errors.Is(err, kind) {
			return err != nil
		}
	}
	t.Fatalf("an error of no known kind: %v", err)
	return true
}

// exercise opens an index and does what readers and appends do with it. One that
// reads without an error must also be written, and read back, as it is.
func exercise(t *testing.T, input int, open func() (*Index, error)) {
	var x *Index
	var err error
	frugally(t, input, func() {
		if x, err = open(); err == nil {
			_, err = describe(x)
		}
	})
	if x != nil {
		defer x.Close()
	}
	if rejected(t, err) {
		return
	}
	for _, s := range x.Variables() {
		for _, step := range s.Steps() {
			blocks, _ := x.Blocks(s, step)
			for _, b := range blocks {
				if s.Kind == bpindex.Local && !b.Box.Within(b.Box.Count) {
					t.Fatalf("the local block %v does not start at zero", b.Box)
				}
				if s.Kind != bpindex.Scalar && !rejected(t, readPayload(x, new(memory), s, step, &b)) {
					t.Fatal("it read a block from an empty file")
				}
			}
		}
	}
	for _, steps := range []int{x.Steps(), x.Steps() / 2} {
		var file memory
		if rejected(t, x.Rewind(steps)) || rejected(t, x.Write(t.Context(), &file, 0)) {
			return
		}
		again, err := fromFooter(file.b)
		must(t, err)
		wantSame(t, again, x)
		groups := 0
		must(t, again.base.eachGroup(0, steps, func(int, bpindex.Group) error { groups++; return nil }))
		if groups != x.GroupCount {
			t.Fatalf("%d of %d process groups were written", groups, x.GroupCount)
		}
	}
}

func readPayload(x *Index, data io.ReaderAt, s *bpindex.Summary, step int, b *bpindex.Block) error {
	read, done := x.Payload(data, s, step, b, 1)
	defer done()
	return read([]byte{0}, 0)
}

// mainFiles returns small main files that hold nothing but an index.
func mainFiles(f *testing.F) (files [][]byte) {
	for _, name := range []string{"v1/single.bp", "v1/subfiles.bp", "v1/appended.bp", "v1/closing.bp", "v3/single.bp"} {
		files = append(files, finish(f, openGolden(f, name)))
	}
	j, _ := newJournal(f)
	files = append(files, finish(f, j.index))
	local := cellsOf("L", 1)
	local.Variables[0].Kind, local.Variables[0].Shape = bpindex.Local, nil
	_, err := commit(j, local)
	must(f, err)
	return append(files, finish(f, j.index))
}

// sealMain mends the checksums of a main file, as far as its offsets allow.
func sealMain(file []byte) []byte {
	size := uint64(len(file))
	if size < footerSize {
		return file
	}
	groups := le.Uint64(file[size-28:])
	if groups < label.Size || groups > size {
		return file
	}
	l := file[groups-label.Size : groups]
	le.PutUint32(l[60:], checksum.Plain(l[:60]))
	if notes, end := le.Uint64(l[32:]), le.Uint64(l[48:]); notes <= end && end <= size {
		sums := checksum.NewSeed([16]byte(l[16:]), le.Uint32(l[12:]), indexFile).Append(nil, int64(notes), file[notes:end])
		copy(file[max(0, int(notes)-len(sums)):], sums)
	}
	return file
}

// FuzzMainFile changes the footer, the label and the offsets along with the rest.
func FuzzMainFile(f *testing.F) {
	for _, file := range mainFiles(f) {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		exercise(t, len(file), func() (*Index, error) { return fromFooter(sealMain(bytes.Clone(file))) })
	})
}

// FuzzTable builds the file around its parts, so that they can change in length.
func FuzzTable(f *testing.F) {
	for _, file := range mainFiles(f) {
		x, err := fromFooter(file)
		must(f, err)
		l := x.base.layout
		f.Add(file[l.notes:l.directory], file[l.directory:l.groups-label.Size], file[l.groups:l.attributes], file[l.attributes:l.end])
	}
	f.Fuzz(func(t *testing.T, notes, directory, indexes, attributes []byte) {
		guarded := len(notes) + len(directory) + label.Size + len(indexes) + len(attributes)
		start := int(checksum.Size(int64(guarded)))
		l := label.Label{Identity: testID, Kind: label.Index, Fields: [3]uint64{uint64(start), uint64(start + len(notes)), uint64(start + guarded)}}
		end := footer{groups: int64(start + len(notes) + len(directory) + label.Size)}
		file := sealMain(slices.Concat(make([]byte, start), notes, directory, l.Encode(), indexes, attributes, end.encode()))
		exercise(t, len(file), func() (*Index, error) { return fromFooter(file) })
	})
}

// FuzzJournal takes the records of a segment, which may continue closing.bp.
func FuzzJournal(f *testing.F) {
	for _, name := range goldenSegments {
		legacy := !strings.HasPrefix(name, "v3")
		f.Add(golden(f, name)[label.Size:], false, legacy)
		f.Add(golden(f, name)[label.Size:], true, legacy)
	}
	j, small := newJournal(f)
	_, err := commit(j, cellsOf("T", 2), nil)
	must(f, err)
	f.Add(small.b[label.Size:], false, false)

	s := &journal.Segment{Job: openGolden(f, "v1/closing.bp").id, Term: 2}
	labels := map[bool][]byte{
		false: label.Label{Identity: s.Job, Kind: label.Segment, Fields: [3]uint64{s.Term}}.Encode(),
		true:  golden(f, "v1/closing.bp.journal/2.ended/2.seg")[:label.Size],
	}
	f.Fuzz(func(t *testing.T, records []byte, endKnown, legacy bool) {
		file := slices.Concat(labels[legacy], records)
		for at := label.Size; at+recordOverhead <= len(file); {
			sum := at + recordHeaderSize + int(le.Uint32(file[at:]))
			if sum+4 > len(file) {
				break
			}
			le.PutUint32(file[sum:], label.Seed(s.Job, 1<<63|s.Term).Sum(int64(at), file[at:sum]))
			at = sum + 4
		}
		at := s.Position(journal.LastMark)
		if endKnown {
			at.End = int64(len(file))
		}
		exercise(t, len(file), func() (*Index, error) { return fromSegment(file, at, "testdata/v1/closing.bp") })
	})
}

// FuzzFragments takes what two ranks send to the coordinator. Whatever it accepts
// must be readable afterwards, or one rank could spoil the steps of all.
func FuzzFragments(f *testing.F) {
	encode := func(s *bpindex.Step) []byte {
		b, err := s.AppendBinary(nil)
		must(f, err)
		return b
	}
	step := firstStep(f, openGolden(f, "v1/unfinished.bp"))
	rows := cellsOf("rows", 2)
	rows.Variables[0].Kind = bpindex.Joined
	f.Add(encode(step), encode(cellsOf("other", 1)))
	f.Add(encode(rows), encode(rows))
	f.Add(encode(cellsOf("T", 2)), encode(&bpindex.Step{Attributes: step.Attributes}))
	far := cellsOf("far", 1)
	far.Variables[0].Blocks[0].Entry, far.Variables[0].Blocks[0].Payload = field.MaxOffset, field.MaxOffset+1
	f.Add(encode(far), encode(new(bpindex.Step)))
	// Counts of groups, missing ranks, variables and attributes that are not there.
	for i := range 4 {
		f.Add(field.AppendNum(make([]byte, i), 1<<26), encode(new(bpindex.Step)))
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		j, file := newJournal(t)
		var err error
		frugally(t, len(first)+len(second), func() { _, err = j.Stage([][]byte{first, second}, false) })
		if err != nil {
			return
		}
		_, err = j.AppendStaged()
		must(t, err, j.Mark(journal.AllocatedSpace{}))
		live, liveErr := fromSegment(file.b, atLastMark, "")
		finished, err := fromFooter(finish(t, j.index))
		must(t, liveErr, err)
		wantSame(t, live, j.index)
		wantSame(t, finished, j.index)
	})
}
