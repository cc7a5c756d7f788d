package native

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/partition"
)

type unsynced struct{ *os.File }

func (unsynced) Sync() error { return nil }

func scratchFile(b *testing.B, name string) unsynced {
	f, err := os.Create(filepath.Join(b.TempDir(), name))
	must(b, err)
	b.Cleanup(func() { must(b, f.Close()) })
	return unsynced{f}
}

// BenchmarkSmallSteps is the leader's work on 1,000 steps in which two ranks each
// write 50 small blocks.
func BenchmarkSmallSteps(b *testing.B) {
	fragments := make([][]byte, 2)
	for rank := range fragments {
		fragment := bpindex.Step{Groups: []bpindex.Group{{Rank: rank, File: uint32(rank), Offset: 1 << 24}}}
		for v := range 50 {
			at := int64(1<<24 + 1200*v)
			block := bpindex.Block{Rank: rank, File: uint32(rank), Entry: at, Payload: at + 192, Box: partition.Box{Start: []int{2 * rank, 0, 0}, Count: []int{2, 8, 8}}}
			def := bpindex.Definition{Name: fmt.Sprintf("v%02d", v), Type: bpindex.Float64, Kind: bpindex.Global, Dims: 3}
			fragment.Variables = append(fragment.Variables, bpindex.Variable{Definition: def, Shape: []int{4, 8, 8}, Blocks: []bpindex.Block{block}})
		}
		fragments[rank], _ = fragment.AppendBinary(nil)
	}
	segment, main := scratchFile(b, "segment"), scratchFile(b, "main")
	var index *Index
	commit := func() {
		index = NewIndex(uuid.New(), bpindex.Setup{Group: "sheaf", Subfiles: true})
		j, err := StartJournal(segment, index, LeaderTerm{Generation: 1, Term: 1}, journal.AllocatedSpace{NextFile: 2})
		for i := 0; i < 1000 && err == nil; i++ {
			if _, err = j.Stage(fragments, false); err == nil {
				_, err = j.AppendStaged()
			}
		}
		must(b, err)
	}
	commit()
	b.Run("commit", func(b *testing.B) {
		for b.Loop() {
			commit()
		}
	})
	b.Run("close", func(b *testing.B) {
		for b.Loop() {
			must(b, index.Write(b.Context(), main, 0))
		}
	})
}
