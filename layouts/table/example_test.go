package table_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

// A simulation adds rows to a table in each step. "sheaf export --layout" takes it from there.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "run.bp")

	hits := &table.Table{Name: "hits", Columns: []table.Column{
		{Name: "energy", Kind: table.Number, Type: bpindex.Float64},
		{Name: "particle", Kind: table.Category},
	}}
	w, err := worker.Create(ctx, path, worker.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = table.Describe(w, &table.Set{Tables: []*table.Table{hits}})
	for _, particles := range [][]string{{"photon", "muon"}, {"electron", "muon"}} {
		step := w.BeginStep()
		err = errors.Join(err, table.Put(step, hits, table.Numbers([]float64{1.5, 2.5}), table.Categories(particles)), step.Close(ctx))
	}
	if err = errors.Join(err, w.Close(ctx)); err != nil {
		log.Fatal(err)
	}

	set, err := table.Open(ctx, path)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Table("hits").Rows(), set.Table("hits").Columns[1].Levels)
	if err := set.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: 4 [electron muon photon]
}
