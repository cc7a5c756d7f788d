//go:build cgo

package audata_test

import (
	"context"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/audata"
	"github.com/sheaf/sheaf/layouts/table"
)

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	dir, err := os.MkdirTemp("", "audata")
	check(err)
	defer os.RemoveAll(dir)
	ctx, path := context.Background(), filepath.Join(dir, "run.h5")

	probe := &table.Table{Name: "probes/inlet", Parts: []int{3}, Columns: []table.Column{
		{Name: "t", Kind: table.Number, Type: bpindex.Float64, Meta: map[string]string{"type": "time"}},
		{Name: "mode", Kind: table.Number, Type: bpindex.Complex64},
		{Name: "cells", Kind: table.List, Type: bpindex.Int32},
	}, Read: func(_ context.Context, _ int, into []table.Values) error {
		into[0] = table.Numbers([]float64{0, 0.5, 1})
		into[1] = table.Numbers([]complex64{1, 2 - 1i, 3i})
		into[2] = table.Lists([][]int32{{1}, {2, 3}, {}})
		return nil
	}}
	set := &table.Set{Tables: []*table.Table{probe}, Meta: map[string]string{"time_origin": "2024-03-01T08:00:00Z"}}
	check(audata.Write(ctx, set, path, table.Options{}))

	f, err := audata.Open(path, nil)
	check(err)
	defer f.Close()
	rows, err := f.Select(ctx, "probes/inlet", audata.Query{From: audata.After(time.Second / 2)})
	check(err)
	check(audata.Print(ctx, os.Stdout, rows, audata.Format{}, table.Options{}))
	// Output:
	// t,mode,cells
	// 2024-03-01T08:00:00.5Z,(2-1j),"[2,3]"
	// 2024-03-01T08:00:01Z,(0+3j),[]
}
