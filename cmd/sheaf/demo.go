package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/demo"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/run"
	"github.com/sheaf/sheaf/export"
	"github.com/sheaf/sheaf/internal/codec"
)

func demoCommand() *cobra.Command {
	d := demo.Demo{Problem: demo.Problem{Size: 128, Steps: 10}, Job: run.Job{Ranks: 4, Voters: 1, Exporter: exporter()}}
	var isRank, asJSON bool
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Solve the 2-D heat equation in several processes, and write heat.bp, heat.h5 and heat.png",
		Args:  operands(0, 0),
	}
	cmd.RunE = action(func(ctx context.Context, _ []string) error {
		if isRank {
			return d.RunRank(ctx)
		}
		if err := d.Prepare(cmd.Flags().Changed("size")); err != nil {
			return err
		}
		return launchDemo(ctx, &d, cmd.Flags(), asJSON)
	})
	intFlag(cmd, &d.Job.Ranks, "ranks", "n", 1, maxRanks, "the number of processes")
	intFlag(cmd, &d.Steps, "steps", "", 1, math.MaxInt32, "the number of steps that the output is to have")
	intFlag(cmd, &d.Size, "size", "", 1, demo.MaxSize, "the number of cells along each side")
	filesFlag(cmd, &d.Files)
	intFlag(cmd, &d.Compression, "compress", "", 0, codec.MaxLevel, "compress the temperature at this `LEVEL`, from 1 to 9")
	votersFlag(cmd, &d.Job.Voters)
	cmd.Flags().StringVarP(&d.Dir, "output", "o", ".", "the `DIR` to write in")
	cmd.Flags().BoolVar(&d.Job.Force, "force", false, "replace the files if they exist")
	cmd.Flags().BoolVar(&d.Resume, "resume", false, "go on from the last step of heat.bp, and replace the other files")
	cmd.MarkFlagsMutuallyExclusive("force", "resume")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the listing as JSON, and nothing else")
	rankFlag(cmd, &isRank)
	return cmd
}

func filesFlag(cmd *cobra.Command, files *int) {
	intFlag(cmd, files, "files", "", 0, math.MaxInt32, "1 for a single file, or the number of subfiles (default: one a rank)")
}

// rankFlag adds the hidden flag with which a command starts itself as a rank.
func rankFlag(cmd *cobra.Command, isRank *bool) {
	cmd.Flags().BoolVar(isRank, "as-rank", false, "")
	cmd.Flags().Lookup("as-rank").Hidden = true
}

func launchDemo(ctx context.Context, d *demo.Demo, flags *pflag.FlagSet, asJSON bool) error {
	self, err := equip(&d.Job, false)
	if err != nil {
		return err
	}
	// The ranks get the flags that were given, and the size, which may come from a checkpoint.
	d.Job.Command = []string{self, "demo", "--as-rank", "--size=" + strconv.Itoa(d.Size)}
	flags.Visit(func(f *pflag.Flag) { d.Job.Command = append(d.Job.Command, "--"+f.Name+"="+f.Value.String()) })
	if d.Job.Export == "" {
		fmt.Fprintln(os.Stderr, "sheaf: no heat.h5:", export.Available())
	}
	f, err := d.Launch(ctx)
	if err != nil {
		return err
	}
	defer f.Close()

	if err := list(ctx, f, d.Output(), asJSON); err != nil || asJSON {
		return err
	}
	fmt.Printf("\nBP:    %s\n", d.Output())
	if d.Job.Export != "" {
		fmt.Printf("HDF5:  %s\n", d.Job.Export)
	}
	fmt.Printf("PNG:   %s\n", d.Picture())
	return nil
}
