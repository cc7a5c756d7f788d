package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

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
			if place.Rank == 0 {
				err = run(cmd, args)
			}
			return ranks.Barrier(ctx, err)
		})(cmd, args)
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
