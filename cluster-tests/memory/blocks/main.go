// Blocks measures the peak memory of a step of very many small blocks. One rank, which also hosts
// the coordinator, writes cubes of 2 x 2 x 2 float64 into a 3-D array. Each case is a process of its
// own, and another then reads back every cell. The cubes share their memory, which is not in the figures.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"

	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

var (
	side = flag.Int("side", 100, "the number of blocks along each axis")
	dir  = flag.String("dir", os.TempDir(), "where to write")
)

const (
	values = 251
	// scatter is a prime, so that multiplying by it permutes the blocks.
	scatter = 2_654_435_761
)

func main() {
	flag.Parse()
	if flag.NArg() == 2 {
		must(perform(context.Background(), flag.Arg(0), flag.Arg(1)))
		return
	}
	fmt.Printf("| %d blocks | peak memory | time | CPU |\n|---|---|---|---|\n", *side**side**side)
	for _, name := range []string{"ordered", "scattered", "async", "recover"} {
		folder, err := os.MkdirTemp(*dir, "blocks")
		must(err)
		path := filepath.Join(folder, "out.bp")
		if name == "recover" {
			spawn("crash", path)
		}
		began := time.Now()
		state := spawn(name, path)
		took, peak := time.Since(began), state.SysUsage().(*syscall.Rusage).Maxrss
		if runtime.GOOS != "darwin" {
			peak <<= 10
		}
		spawn("check", path)
		fmt.Printf("| %s | %d MB | %.2f s | %.2f s |\n", name, peak/1e6, took.Seconds(), (state.UserTime() + state.SystemTime()).Seconds())
		must(os.RemoveAll(folder))
	}
}

func spawn(name, path string) *os.ProcessState {
	self, err := os.Executable()
	must(err)
	child := exec.Command(self, fmt.Sprint("-side=", *side), name, path)
	child.Stderr = os.Stderr
	must(child.Run())
	return child.ProcessState
}

func perform(ctx context.Context, name, path string) error {
	switch name {
	case "check":
		return check(ctx, path)
	case "recover":
		_, err := worker.Recover(ctx, path, worker.RecoverOptions{})
		return err
	}
	w, err := worker.Create(ctx, path, worker.Options{})
	must(err)
	var cubes [values][]float64
	for i := range cubes {
		cubes[i] = slices.Repeat([]float64{float64(i + 1)}, 8)
	}
	step, n := w.BeginStep(), *side
	for i := range n * n * n {
		if name == "scattered" {
			i = i * scatter % (n * n * n)
		}
		start := []int{i / (n * n) * 2, i / n % n * 2, i % n * 2}
		must(worker.Put(step, "T", cubes[i%values], worker.Global([]int{2 * n, 2 * n, 2 * n}, start, []int{2, 2, 2})))
	}
	if name == "async" {
		_, err = step.CloseAsync(ctx)
	} else {
		err = step.Close(ctx)
	}
	if err != nil || name == "crash" {
		return err
	}
	return w.Close(ctx)
}

func check(ctx context.Context, path string) error {
	f, err := reader.Open(path)
	must(err)
	cells, err := reader.Read[float64](ctx, f, "T")
	must(err)
	n := *side
	if !f.Finished() || len(cells) != 8*n*n*n {
		return fmt.Errorf("%s has %d cells, and finished is %v", path, len(cells), f.Finished())
	}
	for i, got := range cells {
		x, y, z := i/(4*n*n)/2, i/(2*n)%(2*n)/2, i%(2*n)/2
		if want := float64(((x*n+y)*n+z)%values + 1); got != want {
			return fmt.Errorf("cell %d is %v, and should be %v", i, got, want)
		}
	}
	return f.Close()
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
