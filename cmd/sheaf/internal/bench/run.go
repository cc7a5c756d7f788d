package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/run"
	"github.com/sheaf/sheaf/internal/mem"
)

// A Result has the fields that the peers' benchmarks print.
type Result struct {
	Workload  string  `json:"workload"`
	Peer      string  `json:"peer"`
	Ranks     int     `json:"ranks"`
	Bytes     int     `json:"bytes"`
	Seconds   float64 `json:"seconds"`
	Blocked   float64 `json:"blocked_seconds"`
	PeakMiB   float64 `json:"peak_rss_mb"`
	FileBytes int64   `json:"file_bytes"`
}

// Run runs a workload in a new folder under dir, which it removes afterwards.
// job.Command must call Rank. The coordinator is in rank 0, as under mpirun.
func Run(ctx context.Context, w Workload, dir string, job run.Job) (_ Result, err error) {
	result := Result{Workload: w.Name, Peer: "sheaf", Ranks: w.Ranks}
	for rank := 0; rank < w.Ranks && w.Name != "open"; rank++ {
		result.Bytes += w.Steps * w.stepBytes(rank)
	}
	input := w
	input.Name, input.Ranks, input.Cold, input.Profile = "bulk", w.Writers, true, ""
	input.Unchecked = true
	need := input.Ranks * input.stepBytes(0) * 2
	if !w.Cold {
		need += input.Ranks * input.stepBytes(0) * (w.Steps + 1)
	}
	if !w.Cold && commands[w.Name] != nil {
		need = max(need, w.warmBytes())
	}
	if need > mem.Total() {
		return result, fmt.Errorf("the run needs %d MiB of memory, and this process may use %d", need/mib, mem.Total()/mib)
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return result, err
	}
	scratch, err := os.MkdirTemp(dir, "sheaf-bench-")
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	input.Path = filepath.Join(scratch, "out.bp")
	w.Path = cmp.Or(w.Path, input.Path)
	if !w.writes() && w.Path == input.Path {
		if _, err := runRanks(ctx, &input, job); err != nil {
			return result, err
		}
	}
	if w.Name == "read-cold" {
		if err := evict(w.Path); err != nil {
			return result, fmt.Errorf("emptying the page cache of %s: %w", w.Path, err)
		}
	}
	var f figures
	if command := commands[w.Name]; command != nil {
		f, result.FileBytes, err = command(&w, ctx, job)
	} else if f, err = runRanks(ctx, &w, job); err == nil {
		result.FileBytes, err = treeSize(scratch)
	}
	result.Seconds, result.Blocked, result.PeakMiB = round(f.Seconds, 1e6), round(f.Blocked, 1e6), round(f.PeakMiB, 10)
	return result, err
}

// runRanks runs the ranks once, and returns the largest of each figure.
func runRanks(ctx context.Context, w *Workload, job run.Job) (_ figures, err error) {
	syscall.Sync() // earlier runs' writeback is not to be timed
	ours, theirs := make([]*os.File, w.Ranks), make([]*os.File, w.Ranks)
	for rank := range w.Ranks {
		if ours[rank], theirs[rank], err = run.SocketPair(); err != nil {
			return figures{}, err
		}
	}
	job.Ranks, job.Files = w.Ranks, func(rank int) []*os.File { return theirs[rank : rank+1] }
	slowest := make(chan figures, 1)
	go func() { slowest <- serveBarriers(w, ours) }()
	if err := run.Run(ctx, job); err != nil {
		return figures{}, err
	}
	return <-slowest, nil
}

// serveBarriers sends the workload and holds the barriers until a rank hangs up. It
// returns the largest of each figure.
func serveBarriers(w *Workload, sockets []*os.File) (most figures) {
	decoders := make([]*json.Decoder, len(sockets))
	for rank, socket := range sockets {
		defer socket.Close()
		decoders[rank] = json.NewDecoder(socket)
	}
	for message := any(w); ; message = struct{}{} {
		for _, socket := range sockets {
			if json.NewEncoder(socket).Encode(message) != nil {
				return most
			}
		}
		for _, decoder := range decoders {
			var f figures
			if decoder.Decode(&f) != nil {
				return most
			}
			most = figures{max(most.Seconds, f.Seconds), max(most.Blocked, f.Blocked), max(most.PeakMiB, f.PeakMiB)}
		}
	}
}

func round(x, scale float64) float64 { return math.Round(x*scale) / scale }

func treeSize(dir string) (size int64, err error) {
	err = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return err
	})
	return size, err
}
