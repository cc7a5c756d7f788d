package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/run"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
)

// maxRanks is the most processes that a command starts on one host.
const maxRanks = 4096

func runCommand() *cobra.Command {
	job := run.Job{Ranks: 1, Voters: 1, Exporter: exporter()}
	var verbose bool
	cmd := &cobra.Command{
		Use:   "run -n N [flags] -- PROGRAM [ARGUMENT...]",
		Short: "Start a coordinator and N ranks of a program on this host",
		Long: `Start a coordinator and N ranks of a program on this host.

Each rank finds its place in SHEAF_RANK and SHEAF_SIZE, and rank 0 gets the
standard input. If a rank fails, or on SIGINT or SIGTERM, the outputs are
finished with the steps so far, the other ranks are ended, and the status is 1.
--on-loss and --restart let a job go on instead. Several voters are processes of
their own, and one that dies is started again.`,
		Example:               "  sheaf run -n 4 --export wave.h5 -- ./simulation wave.bp",
		DisableFlagsInUseLine: true,
		Args:                  operands(1, -1),
		PreRunE: func(*cobra.Command, []string) error {
			job.OnLoss = cmp.Or(job.OnLoss, wire.Policy(launcher.Environ()[launcher.EnvOnLoss]))
			return job.Complete()
		},
		RunE: action(func(ctx context.Context, args []string) error {
			if job.Export != "" && job.Exporter == nil {
				return export.Available()
			}
			if _, err := equip(&job, verbose); err != nil {
				return err
			}
			job.Command = args
			return run.Run(ctx, job)
		}),
	}
	flags := cmd.Flags()
	flags.SetInterspersed(false)
	intFlag(cmd, &job.Ranks, "ranks", "n", 1, maxRanks, "the number of ranks")
	votersFlag(cmd, &job.Voters)
	flags.StringVar((*string)(&job.OnLoss), "on-loss", "", "the `POLICY` for a lost rank: abort (the default), wait or continue")
	intFlag(cmd, &job.Restarts, "restart", "", 0, math.MaxInt32, "start a rank that fails again, so many times; implies --on-loss wait")
	flags.StringVar(&job.Export, "export", "", "export the program's first output to `OUT.h5` when it is closed")
	flags.BoolVar(&job.Force, "force", false, "replace the file of --export if it exists")
	flags.DurationVar(&job.Grace, "grace", run.DefaultGrace, "how long ranks get to end before each harder signal")
	flags.BoolVarP(&verbose, "verbose", "v", false, "log the coordinator's events")
	return cmd
}

// equip gives a job this process's signals and log, and the command that starts each of several
// voters. It returns the path of this program.
func equip(job *run.Job, verbose bool) (self string, err error) {
	self, err = os.Executable()
	job.Voter = []string{self, "coordinator", "--supervised", fmt.Sprint("--verbose=", verbose)}
	job.Signals, job.Logger = signals(), logger(verbose)
	return self, err
}

func votersFlag(cmd *cobra.Command, voters *int) {
	intFlag(cmd, voters, "voters", "", 1, 7, "the number of raft voters: 3 survive the loss of one, and 5 of two")
}
