package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/worker"
)

// onFirstRank is for a command whose output has one writer. Under a launcher rank 0 does the work, and the
// other ranks wait for it and share its failure. They meet at the output's name, so ranks that name different
// outputs get an error, and no output is silently left unwritten.
//
// output returns "" if the command will only print, which every rank then does. The command's RunE and
// flags must be set. It gains --alone, unless it has that.
func onFirstRank(cmd *cobra.Command, output func(args []string) string) {
	if cmd.Flags().Lookup("alone") == nil {
		cmd.Flags().Bool("alone", false, "under a launcher, write the output from this rank, whatever the others do")
	}
	run := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		alone, _ := cmd.Flags().GetBool("alone")
		place, err := launcher.Environ().Place()
		target := output(args)
		if alone || err != nil || place.Size == 1 || target == "" {
			return run(cmd, args)
		}
		return interruptible(func(ctx context.Context, args []string) error {
			ranks, err := worker.JoinTeam(ctx, meetingPoint(target), worker.Job{Rank: place.Rank, Size: place.Size, ID: place.Job})
			if err == nil {
				defer ranks.Leave(ctx)
				err = ranks.Barrier(ctx, nil) // the work may make a folder, which would move the meeting point
			}
			if err != nil {
				return fmt.Errorf("%s: %w; --alone works without the other ranks", target, err)
			}
			return awaitFirstRank(ctx, ranks, func() error { return run(cmd, args) })
		})(cmd, args)
	}
}

// awaitFirstRank runs work on rank 0, and returns its error on every rank. A barrier lasts at most the
// join timeout and the work may take longer, so rank 0 keeps telling the others that it is busy.
func awaitFirstRank(ctx context.Context, ranks *worker.Team, work func() error) error {
	const busy, interval = "busy", 250 * time.Millisecond
	if ranks.Rank() > 0 {
		for {
			if state, err := ranks.Broadcast(ctx, "", nil); err != nil || state != busy {
				return err
			}
		}
	}
	done := make(chan error, 1)
	go func() { done <- work() }()
	for {
		select {
		case err := <-done:
			return ranks.Barrier(ctx, err)
		case <-time.After(interval):
			if _, err := ranks.Broadcast(ctx, busy, nil); err != nil {
				return cmp.Or(<-done, err) // the work must end, or clean up, before the process does
			}
		}
	}
}

// meetingPoint returns a name that stands for an output, in the nearest folder that exists. That is the
// folder which the command must be able to write to anyway.
func meetingPoint(output string) string {
	folder, name := filepath.Clean(output), "output"
	for folder != filepath.Dir(folder) {
		if stat, err := os.Stat(folder); err == nil && stat.IsDir() {
			break
		}
		folder, name = filepath.Dir(folder), filepath.Base(folder)+"-"+name
	}
	return filepath.Join(folder, name)
}
