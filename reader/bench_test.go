package reader_test

import (
	"errors"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// BenchmarkRead is for profiles. sheaf bench is what compares with other readers.
func BenchmarkRead(b *testing.B) {
	const n, steps, blocks = 256, 4, 4000
	job := jobtest.Create(b, filepath.Join(b.TempDir(), "out.bp"), 1, worker.Options{})
	cells := make([]float64, n*n*n)
	for range steps {
		job.Step(func(s *worker.Step, _ int) error {
			for range blocks {
				must(b, worker.Put(s, "local", cells[:8], worker.Local([]int{8})))
			}
			return worker.Put(s, "T", cells, worker.Global([]int{n, n, n}, []int{0, 0, 0}, []int{n, n, n}))
		})
	}
	job.Close()
	f, err := reader.Open(job.Path)
	must(b, err)
	defer f.Close()
	for name, count := range map[string][]int{"half": {n, n / 2, n}, "plane of rows": {n, 1, n}, "plane of cells": {n, n, 1}} {
		b.Run(name, func(b *testing.B) {
			dst := cells[:count[0]*count[1]*count[2]]
			b.SetBytes(int64(8 * len(dst)))
			for i := 0; b.Loop(); i++ {
				must(b, reader.ReadInto(b.Context(), f, dst, "T", reader.Step(i%steps), reader.Box([]int{0, 0, 0}, count)))
			}
		})
	}
	b.Run("one of many blocks", func(b *testing.B) {
		for i := 0; b.Loop(); i++ {
			must(b, reader.ReadInto(b.Context(), f, cells[:8], "local", reader.Block(i%blocks)))
		}
	})
}

// BenchmarkSmallReads goes through an output of tiny blocks, step by step.
func BenchmarkSmallReads(b *testing.B) {
	const n, steps, variables = 128, 500, 50
	job := jobtest.Create(b, filepath.Join(b.TempDir(), "out.bp"), 2, worker.Options{})
	cells := make([]float64, 2*n)
	var names []string
	for v := range variables {
		names = append(names, strconv.Itoa(v))
	}
	for range steps {
		job.Step(func(s *worker.Step, rank int) error {
			for _, name := range names {
				must(b, worker.Put(s, name, cells[:n], worker.Global([]int{2 * n}, []int{rank * n}, []int{n})))
			}
			return nil
		})
	}
	job.Close()
	b.ReportAllocs()
	for b.Loop() {
		f, err := reader.Open(job.Path)
		must(b, err)
		for i := 0; i < steps*variables && err == nil; i++ {
			err = reader.ReadInto(b.Context(), f, cells, names[i%variables], reader.Step(i/variables))
		}
		must(b, errors.Join(err, f.Close()))
	}
}
