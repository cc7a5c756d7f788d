package plot_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/plot"
	"github.com/sheaf/sheaf/reader"
)

func ExampleDraw() {
	dir, _ := os.MkdirTemp("", "plot")
	defer os.RemoveAll(dir)
	const source = "../../../../internal/bp/native/testdata/v1/single.bp"
	f, err := reader.Open(source)
	if err != nil {
		log.Panic(err)
	}
	defer f.Close()
	report, err := plot.Draw(context.Background(), f, source, "T", filepath.Join(dir, "out.png"), plot.Options{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(report.Kind, "of", report.Title)
	// Output: image of T, step 2
}
