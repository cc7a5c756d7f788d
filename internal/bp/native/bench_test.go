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

// smallStep returns the fragments of two ranks that each write 50 small blocks, with names that begin with prefix.
func smallStep(prefix string) [][]byte {
	fragments := make([][]byte, 2)
	for rank := range fragments {
		fragment := bpindex.Step{Groups: []bpindex.Group{{Rank: rank, File: uint32(rank), Offset: 1 << 24}}}
		for v := range 50 {
			at := int64(1<<24 + 1200*v)
			block := bpindex.Block{Rank: rank, File: uint32(rank), Entry: at, Payload: at + 192, Box: partition.Box{Start: []int{2 * rank, 0, 0}, Count: []int{2, 8, 8}}}
			def := bpindex.Definition{Name: fmt.Sprintf("%s%02d", prefix, v), Type: bpindex.Float64, Kind: bpindex.Global, Dims: 3}
			fragment.Variables = append(fragment.Variables, bpindex.Variable{Definition: def, Shape: []int{4, 8, 8}, Blocks: []bpindex.Block{block}})
		}
		fragments[rank], _ = fragment.AppendBinary(nil)
	}
	return fragments
}

// BenchmarkSmallSteps is the leader's work on 1,000 small steps. In "respelled", those after
// the first spell their names otherwise than the output does.
func BenchmarkSmallSteps(b *testing.B) {
	first := smallStep("v")
	segment, main := scratchFile(b, "segment"), scratchFile(b, "main")
	var index *Index
	commit := func(later [][]byte) {
		index = NewIndex(uuid.New(), bpindex.Setup{Group: "sheaf", Subfiles: true})
		j, err := StartJournal(segment, index, LeaderTerm{Generation: 1, Term: 1}, journal.AllocatedSpace{NextFile: 2})
		for i, fragments := 0, first; i < 1000 && err == nil; i, fragments = i+1, later {
			if _, err = j.Stage(fragments, false); err == nil {
				_, err = j.AppendStaged()
			}
		}
		must(b, err)
	}
	commit(first)
	for name, later := range map[string][][]byte{"commit": first, "respelled": smallStep("/v")} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				commit(later)
			}
		})
	}
	b.Run("close", func(b *testing.B) {
		for b.Loop() {
			must(b, index.Write(b.Context(), main, 0))
		}
	})
}
