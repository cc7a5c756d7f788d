package main

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/worker"
)

// withAllCores is for commands in which rank 0 does some of the work, or all of it, while the other ranks are
// idle. Under sheaf run it gives that rank all the cores instead of its share.
func withAllCores(commands ...*cobra.Command) []*cobra.Command {
	for _, cmd := range commands {
		cmd.PersistentPreRun = func(*cobra.Command, []string) {
			if cores := launcher.Environ().SharedCores(); cores > 0 {
				runtime.GOMAXPROCS(cores)
			}
		}
	}
	return commands
}

// onFirstRank is for a command whose output has one writer. Under a launcher rank 0 does the work, and the
// other ranks wait for it and share its failure. They meet at the output's name. If they do not all come soon,
// then each has an output of its own or only some run the command, and so a rank does the work itself.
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
			ranks, err := meetAt(ctx, target, place)
			if err != nil && ctx.Err() == nil {
				remarkOn(target, "not all ranks have come to write it, so this one does; --alone does that without waiting")
				_ = cmd.Flags().Set("alone", "true") // the flag exists, and the work may look at it
				return run(cmd, args)
			} else if err != nil {
				return err
			}
			defer ranks.Leave(ctx)
			if ranks.Rank() == 0 {
				err = run(cmd, args)
			}
			return ranks.Barrier(ctx, err)
		})(cmd, args)
	}
}

// meetAt returns the job's ranks, once all have named an output. Unless the user has set a join timeout,
// it waits only about as long as a launcher takes to start them.
func meetAt(ctx context.Context, output string, place launcher.Place) (*worker.Team, error) {
	patience := 3*time.Second + time.Duration(place.Size)*20*time.Millisecond
	if given, err := time.ParseDuration(launcher.Environ()[launcher.EnvJoinTimeout]); err == nil {
		patience = given
	}
	meeting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	// No rank may start before all are here: the work may make a folder, which would move the meeting point.
	return worker.JoinTeam(meeting, meetingPoint(output), worker.Job{Rank: place.Rank, Size: place.Size, ID: place.Job})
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
