//go:build cgo

package matrix_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"

	"github.com/sheaf/sheaf/layouts/matrix"
	"github.com/sheaf/sheaf/layouts/table"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "counts.h5")

	counts := []matrix.Triple[int64]{{Row: "hamlet", Col: "ghost", Value: 7}, {Row: "macbeth", Col: "ghost", Value: 2}, {Row: "macbeth", Col: "witch", Value: 9}}
	if err := matrix.Build(context.Background(), slices.Values(counts), path, matrix.Settings{DType: "int32"}, table.Options{}); err != nil {
		log.Fatal(err)
	}

	m, err := matrix.Open[int64](path)
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	fmt.Println(m.Row("macbeth"))
	fmt.Println(m.Col("ghost"))
	// Output:
	// [{ghost 2} {witch 9}] <nil>
	// [{hamlet 7} {macbeth 2}] <nil>
}
