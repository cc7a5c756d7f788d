package bpindex_test

import (
	"fmt"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/partition"
)

// Two ranks each describe their half of an array, and the merged step has both blocks.
func ExampleMerger() {
	fragments := make([][]byte, 2)
	for rank := range fragments {
		fragment := bpindex.Step{
			Groups: []bpindex.Group{{Rank: rank, File: uint32(rank)}},
			Variables: []bpindex.Variable{{
				Definition: bpindex.Definition{Name: "T", Type: bpindex.Float64, Kind: bpindex.Global, Dims: 1},
				Shape:      []int{8},
				Blocks:     []bpindex.Block{{Rank: rank, Box: partition.Box{Start: []int{4 * rank}, Count: []int{4}}}},
			}},
		}
		fragments[rank], _ = fragment.AppendBinary(nil)
	}
	catalog := bpindex.NewCatalog(uuid.New())
	merger := bpindex.NewMerger(&catalog, new(bpindex.AttributeHistory), "sheaf")
	if _, err := merger.Stage(fragments, false); err != nil {
		fmt.Println(err)
		return
	}
	var blocks bpindex.BlockReader
	for blocks.Reset(&merger.TakeStaged()[0].Variables[0]); blocks.Next(); {
		fmt.Println("rank", blocks.Block.Rank, "has", blocks.Block.Box)
	}
	// Output:
	// rank 0 has [0:4]
	// rank 1 has [4:8]
}
