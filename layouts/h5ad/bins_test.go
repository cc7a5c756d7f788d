package h5ad

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/layouts/table"
)

func TestShuffledListsReachTheirPlacesThroughBins(t *testing.T) {
	const rows, perPart = 3000, 50
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 9))
		r, content := &rawPlan{slots: make([]slot, rows)}, make([][]byte, rows)
		var want []byte
		for _, i := range random.Perm(rows) {
			// Some are empty, some are skipped, and a few are longer than a bin.
			s := slot{at: int64(len(want) / 4), length: random.Int32N(20)}
			if random.IntN(500) == 0 {
				s.length = 3000
			}
			for range 4 * s.length {
				content[i] = append(content[i], byte(random.Uint32()))
			}
			if random.IntN(10) == 0 {
				s.row = -1
			} else {
				r.order, want = append(r.order, int32(i)), append(want, content[i]...)
			}
			r.slots[i] = s
		}
		lists := &table.Table{Columns: []table.Column{{Name: listColumn, Kind: table.List, Type: bpindex.Float32}}}
		for range rows / perPart {
			lists.Parts = append(lists.Parts, perPart)
		}
		lists.Read = func(_ context.Context, part int, into []table.Values) error {
			for _, list := range content[part*perPart:][:perPart] {
				into[0].Data = append(into[0].Data, list...)
				into[0].EndRow()
			}
			return nil
		}
		f, err := os.Create(filepath.Join(t.TempDir(), "lists"))
		rig.Must(t, err)
		b := r.newBins(lists, f, 4096, 20_000<<(seed%4))
		if b == nil || r.newBins(lists, f, 4096, 100) != nil {
			t.Fatalf("seed %d: bins are for when there is memory for them, and only then", seed)
		}
		rig.Must(t, r.scatterBy(t.Context(), lists, f, b, table.Options{Workers: 1 + int(seed%3)*2}), f.Close())
		if got, err := os.ReadFile(f.Name()); err != nil || !bytes.Equal(got, want) {
			t.Errorf("seed %d: the lists are not in their places: %v", seed, err)
		}
	}
}
