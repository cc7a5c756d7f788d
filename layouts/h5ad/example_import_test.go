package h5ad_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sheaf/sheaf/layouts/h5ad"
	"github.com/sheaf/sheaf/layouts/table"
)

func ExampleImport() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	settings := h5ad.Settings{
		Input:  h5ad.InputSettings{Source: []string{"testdata/source.vibframe.zip"}},
		Output: h5ad.OutputSettings{Path: filepath.Join(dir, "plant.h5ad"), RawCompression: "gzip"},
	}
	if err := h5ad.Import(context.Background(), settings, table.Options{}); err != nil {
		log.Fatal(err)
	}
	f, err := h5ad.Open(settings.Output.Path)
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()
	capture, err := f.Capture(h5ad.Waveforms, 5, "pump-01/DE_V/ACC_2K")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(f.Rows, "snapshots; this capture has", len(capture.Samples), "samples")
	// Output: 12 snapshots; this capture has 512 samples
}
