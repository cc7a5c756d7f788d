package main

import (
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/bench"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/run"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/codec"
)

func benchCommand() *cobra.Command {
	var (
		ranks, files  int
		workload      bench.Workload
		scale         float64
		dir, input    string
		cold, isRank  bool
		async         bool
		buffer, level int
	)
	cmd := &cobra.Command{
		Use:   "bench WORKLOAD",
		Short: "Time a workload, and print one line of JSON",
		Long: `Time a workload, check its values, and print one line of JSON.

  bulk         each rank writes 8 steps of 4 blocks of 32 MiB to the page cache
  durable      the same, with each step synced to storage
  overlap      as bulk, with 100 ms of sleep between steps: see blocked_seconds
  small        each rank writes 1,000 steps of 50 blocks of 1 KiB
  wide         each of 32 ranks writes 20 steps of 10 blocks of 64 KiB
  ghosts       as bulk, with each block inside two layers of ghost cells
  checkpoint   200 times, the ranks create an output, write one step of wide's, and close
  read         two ranks read bulk's output, each half of the y axis, step by step
  read-cold    the same, with the output dropped from the page cache first
  slice        one rank reads the plane y = 128 of it, step by step
  open         one rank opens 1,000 steps of 50 variables, and lists their min and max
  export       sheaf export --no-sync, of bulk's output
  export-link  the same, with --link
  export-gzip  the same, with --gzip 4, of an eighth as much
  copy         sheaf copy --no-sync, of bulk's output
  copy-small   the same, of small's output
  diff         sheaf diff, of bulk's output and an equal one
  diff-close   the same, with --atol, of two outputs that differ a little in every cell`,
		ValidArgs: bench.Names,
		Args:      operands(1, 1),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			if !(scale > 0 && scale <= 1e4) {
				return errors.New("--scale must be above 0 and at most 10000")
			}
			if buffer > 0 && !async {
				return errors.New("--buffer is for --async")
			}
			if input != "" && !slices.Contains([]string{"read", "read-cold", "slice", "open"}, args[0]) {
				return errors.New("--input is for read, read-cold, slice and open")
			}
			workload, err = bench.New(args[0], ranks, scale)
			workload.Path = input
			return err
		},
		RunE: action(func(ctx context.Context, args []string) error {
			env := launcher.Environ()
			if isRank {
				place, err := env.Place()
				if err != nil {
					return err
				}
				return bench.Rank(ctx, place.Rank, run.Inherited(0))
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			workload.Files, workload.Cold, workload.Profile = files, cold, env["SHEAF_BENCH_PROFILE"]
			workload.Async, workload.Buffer, workload.Compression = async, int64(buffer)<<20, level
			result, err := bench.Run(ctx, workload, dir, run.Job{Command: []string{self, "bench", args[0], "--as-rank"}, Signals: signals()})
			if err != nil {
				return err
			}
			return printJSON(result)
		}),
	}
	intFlag(cmd, &ranks, "ranks", "n", 1, maxRanks, "the number of processes (default 32 for wide, 2 for other writing and for read, or 1)")
	filesFlag(cmd, &files)
	cmd.Flags().BoolVar(&async, "async", false, "end each step without waiting for it")
	intFlag(cmd, &buffer, "buffer", "", 1, 1<<24, "the MiB of pending steps that a rank may hold (default $SHEAF_BUFFER, or 256)")
	intFlag(cmd, &level, "compress", "", 0, codec.MaxLevel, "compress what is written, or is to be read, at this `LEVEL`, from 1 to 9")
	cmd.Flags().Float64Var(&scale, "scale", 1, "multiply the depth of a block, or the steps of small, wide, checkpoint and open")
	cmd.Flags().StringVar(&dir, "dir", os.TempDir(), "where to write; nothing is left there")
	cmd.Flags().StringVar(&input, "input", "", "read this `OUTPUT`, which a peer has written with the workload's values")
	cmd.Flags().BoolVar(&cold, "cold", false, "skip the memory warm-up")
	cmd.Flags().Bool("json", true, "print JSON, as it always does")
	rankFlag(cmd, &isRank)
	return cmd
}
