//go:build cgo

package h5pack_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sheaf/sheaf/layouts/h5pack"
)

func ExamplePack() {
	dir, err := os.MkdirTemp("", "h5pack")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	opts := h5pack.PackOptions{Storage: h5pack.Storage{RowsPerPartition: 4, Virtual: true}}
	opts.Lossy = true // one of the fields rounds 32-bit integers to float32
	plan, err := h5pack.Pack(context.Background(), "testdata/tones/h5pack.yaml", "tones", filepath.Join(dir, "tones"), opts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(plan.Rows, "rows of", plan.Fields)
	for _, file := range plan.Files {
		fmt.Println(filepath.Base(file))
	}
	// Output:
	// 7 rows of [pcm wide32 wide64 hz]
	// tones.pt0.h5
	// tones.pt1.h5
	// tones.h5
	// tones.sha256
}
