package worker_test

import (
	"errors"
	"log/slog"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/worker"
)

func TestASettingForANameThatNoRankPutsIsReportedOnce(t *testing.T) {
	var log strings.Builder
	job := create(t, 3, worker.Options{Logger: slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelWarn}))})
	for _, w := range job.Writers {
		must(t, errors.Join(w.SetCompression("/density", 1), w.SetCompression("mesh", 1), w.SetLossyCompression("densty", 1, worker.Bound{Digits: 3})))
	}
	must(t, worker.SetFill(job.Writers[2], "Mesh", 1.0))
	// Only one rank puts anything, and it puts the mesh only once.
	for _, name := range []string{"mesh", "density"} {
		job.Step(func(s *worker.Step, rank int) error {
			if rank != 1 {
				return nil
			}
			return worker.Put(s, name, wave[float64](100), line(100, 0, 100))
		})
	}
	job.Close()
	warnings := strings.Split(strings.ReplaceAll(strings.TrimSpace(log.String()), `\"`, "'"), "\n")
	if len(warnings) != 2 {
		t.Fatalf("the ranks logged %q", warnings)
	}
	rig.Contains(t, warnings[0], "no rank has put 'Mesh'", "the nearest is 'mesh'")
	rig.Contains(t, warnings[1], "no rank has put 'densty'", "the nearest is 'density'")
}
