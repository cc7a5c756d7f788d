package native

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/checksum"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/partition"
)

// This holds the writer of process groups to the bytes of format version 1.
func TestAProcessGroupIsWrittenAgainByteForByte(t *testing.T) {
	x, want := openGolden(t, "v1/unfinished.bp"), golden(t, "v1/unfinished.bp.dir/unfinished.bp.0")
	step := firstStep(t, x)
	id := bpindex.Identity{Output: x.id.Output, Generation: 1}

	// Rank 0 flushed once in this step, and its attributes went with the rest.
	fragment, batches := new(bpindex.Step), make([]Batch, 2)
	for _, v := range step.Variables {
		for _, b := range v.Blocks {
			if b.Rank != 0 {
				continue
			}
			p := Payload{Variable: len(fragment.Variables), Box: b.Box, Data: b.Value}
			if v.Kind != bpindex.Scalar {
				p.Data = bytes.Clone(want[b.Payload:][:b.Box.Cells()*v.Type.Size()])
			}
			batch := &batches[0]
			if b.Entry > step.Groups[1].Offset {
				batch = &batches[1]
			}
			batch.Payloads = append(batch.Payloads, p)
		}
		if v.Name != "pages" && v.Name != "fortran" { // rank 1's
			fragment.Variables = append(fragment.Variables, bpindex.Variable{Definition: v.Definition, Shape: v.Shape})
		}
	}
	for _, a := range step.Attributes {
		if a.File == 0 {
			batches[1].Attributes = append(batches[1].Attributes, a)
		}
	}

	file := memory{b: bytes.Clone(want[:label.Size])}
	w := NewGroupWriter(&file, id, x.setup.Group, 0, 0)
	for i, batch := range batches {
		offset := step.Groups[i].Offset
		end := offset + w.Size(fragment, batch)
		must(t, w.Write(t.Context(), offset, fragment, batch))
		if int64(len(file.b)) != end {
			t.Fatalf("group %d ends at %d, and was planned to at %d", i, len(file.b), end)
		}
	}
	if !bytes.HasPrefix(want, file.b) || len(file.b) < 3000 {
		t.Errorf("the %d bytes come out differently", len(file.b))
	}
}

func TestAStreamedBlockIsWrittenLikeOneInMemory(t *testing.T) {
	noise := make([]byte, 3*tileSize)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise) // it never fails
	write := func(offset int64, p Payload) (*memory, bpindex.Block, error) {
		var file memory
		fragment := &bpindex.Step{Variables: []bpindex.Variable{{Definition: bpindex.Definition{Name: "a", Type: bpindex.Int64, Kind: bpindex.Local, Dims: 1}}}}
		err := NewGroupWriter(&file, testID, "g", 0, 0).Write(t.Context(), offset, fragment, Batch{Payloads: []Payload{p}})
		return &file, fragment.Variables[0].Blocks[0], err
	}
	_, probe, err := write(0, Payload{Box: partition.Whole([]int{1}), Data: noise[:8]})
	must(t, err)

	// The first and the last tile are whole, or a page long, or lie within a page of their neighbour.
	for _, head := range []int{tileSize, checksum.Page, bpindex.Alignment} {
		for _, tail := range []int{0, 8, checksum.Page, checksum.Page + 8} {
			offset, data := int64(2*tileSize-head)-probe.Payload, noise[:head+tileSize+tail]
			box := partition.Whole([]int{len(data) / 8})
			want, wantBlock, err := write(offset, Payload{Box: box, Data: data})
			must(t, err)
			got, gotBlock, err := write(offset, Payload{Box: box, Origin: &Origin{Read: func(p []byte, at int64) error {
				_, err := bytes.NewReader(data).ReadAt(p, at)
				return err
			}}})
			if err != nil || !bytes.Equal(got.b, want.b) || !reflect.DeepEqual(gotBlock, wantBlock) {
				t.Errorf("with a head of %d and a tail of %d bytes, the streamed block differs: %v", head, tail, err)
			}
		}
	}

	failing := &Origin{Read: func(_ []byte, at int64) error {
		if at > tileSize {
			return errFull
		}
		return nil
	}}
	if _, _, err := write(0, Payload{Box: partition.Whole([]int{tileSize}), Origin: failing}); !errors.Is(err, errFull) {
		t.Errorf("a read failed: got %v", err)
	}
}

func TestAPatchMayLiePartlyInTheFile(t *testing.T) {
	for at := range 7 {
		file := memory{b: []byte(".....")}
		w := NewGroupWriter(&file, testID, "g", 0, 0)
		w.offset, w.gather = 5, []byte(".....")
		must(t, w.patch(int64(at), []byte("new!")))
		must(t, w.flush())
		want := []byte("..........")
		copy(want[at:], "new!")
		if !bytes.Equal(file.b, want) {
			t.Errorf("got %s, and not %s", file.b, want)
		}
	}
}

func TestEveryFailedWriteOfAGroupIsReported(t *testing.T) {
	write := func(file *counter) error {
		fragment := &bpindex.Step{Variables: []bpindex.Variable{{Definition: bpindex.Definition{Name: "a", Type: bpindex.Uint8, Kind: bpindex.Local, Dims: 1}}}}
		var batch Batch
		for _, n := range []int{10, 2*tileSize + 1, 100_000, largeBlock} {
			batch.Payloads = append(batch.Payloads, Payload{Box: partition.Whole([]int{n}), Data: make([]byte, n)})
		}
		return NewGroupWriter(file, testID, "g", 0, 0).Write(t.Context(), bpindex.Alignment, fragment, batch)
	}
	var whole counter
	must(t, write(&whole))
	if whole.longest != tileSize {
		t.Errorf("the longest write is %d bytes", whole.longest)
	}
	for n := 1; n <= whole.writes; n++ {
		if err := write(&counter{failAt: n}); !errors.Is(err, errFull) {
			t.Errorf("write %d of %d failed: got %v", n, whole.writes, err)
		}
	}
}
