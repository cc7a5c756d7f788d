package worker_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sheaf/sheaf/worker"
)

// A copy of a live output has the address of a coordinator that is still there, for the next output.
func TestARankPassesOverTheAddressInACopyOfALiveOutput(t *testing.T) {
	t.Parallel()
	original, copied := t.TempDir(), t.TempDir()
	write := func(dir string, delay time.Duration, beforeClose func() error) {
		var ranks errgroup.Group
		for rank := range 2 {
			ranks.Go(func() error {
				if rank == 0 {
					time.Sleep(delay)
				}
				opts := worker.Options{Job: &worker.Job{Rank: rank, Size: 2, ID: "one"}, Lease: 1100 * time.Millisecond}
				w, err := worker.Append(t.Context(), filepath.Join(dir, "out.bp"), opts)
				if err != nil {
					return err
				}
				if rank == 0 {
					if err := beforeClose(); err != nil {
						t.Error(err)
					}
				}
				return w.Close(t.Context())
			})
		}
		must(t, ranks.Wait())
	}
	write(original, 0, func() error { return os.CopyFS(copied, os.DirFS(original)) })
	write(copied, 50*time.Millisecond, func() error { return nil })
}
