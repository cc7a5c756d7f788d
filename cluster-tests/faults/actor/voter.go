package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/sheaf/sheaf/cluster-tests/faults/play"
	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/storage"
)

func playVoter(part *play.Voter) error {
	config := part.Config()
	if part.Trap != nil {
		config.FS = trapped(part.Trap)
	}
	config.Exporter = func(ctx context.Context, source, target string, replace bool) error {
		return export.HDF5(ctx, source, target, export.Options{FS: config.FS, Replace: replace, Update: true})
	}
	config.Logger = slog.New(slog.NewTextHandler(os.Stderr, nil))
	c, err := coordinator.Start(context.Background(), config)
	if err != nil {
		return err
	}
	ready(c.Address())
	return c.Close()
}

// trapped returns a file system on which the trap springs.
func trapped(trap *play.Trap) storage.FS {
	var seen atomic.Int64
	match := regexp.MustCompile(trap.Match)
	return faultfs.OnChange(func(op faultfs.Op) error {
		// The lease beats by the clock, which would make the count differ between runs.
		change := describe(op)
		if op.Verb == "write" && strings.HasSuffix(op.Path, ".lease") || !match.MatchString(change) || seen.Add(1)-1 != int64(trap.At) {
			return nil
		}
		note := fmt.Sprint(trap.Sprung, os.Getpid())
		if os.WriteFile(note, fmt.Append(nil, os.Getpid(), " ", change), 0o666) == nil && os.Link(note, trap.Sprung) == nil {
			raise(trap.Signal)
		}
		return nil
	})
}

// describe adds, to a write in a journal segment, the kind of its first record.
func describe(op faultfs.Op) string {
	change := strings.TrimSpace(op.Verb + " " + op.Path + " " + op.Target)
	if op.Verb == "write" && strings.HasSuffix(op.Path, ".seg") {
		change += " record " + string(op.Data[4])
	}
	return change
}
