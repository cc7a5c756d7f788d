package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/repair"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/text"
)

func recoverCommand() *cobra.Command {
	var opts repair.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "recover FILE",
		Short: "Give a crashed output its footer, so that ADIOS can read it",
		Long: `Give a crashed output its footer, so that ADIOS can read it. Sheaf itself
reads and appends to it without one.

The output is verified first, and is left as it is if a step to be kept is
damaged or if a job is still writing it.`,
		Args: operands(1, 1),
		RunE: interruptible(func(ctx context.Context, args []string) error { return recoverOutput(ctx, args[0], opts, asJSON) }),
	}
	optionalIntFlag(cmd, &opts.KeepSteps, "keep-steps", "keep only the first `N` steps, of a finished output too")
	cmd.Flags().BoolVar(&opts.SkipVerify, "skip-verify", false, "do not check the blocks first")
	cmd.Flags().BoolVar(&asJSON, "json", false, "report the result as JSON")
	return cmd
}

func recoverOutput(ctx context.Context, path string, opts repair.Options, asJSON bool) error {
	// It runs a coordinator of its own, whatever job's script it is in.
	if err := errors.Join(os.Unsetenv(launcher.EnvCoordinator), os.Unsetenv(launcher.EnvExport)); err != nil {
		return err
	}
	draw, wipe := progressBar(inBytes)
	opts.Progress = draw
	opts.Waiting = func() {
		wipe()
		remarkOn(path, "waiting out the lease of its last job, to be sure that it is dead")
	}
	result, err := repair.Recover(ctx, path, opts)
	wipe()
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(map[string]any{"file": path, "changed": result.Changed, "steps": result.Steps, "dropped_steps": result.Dropped})
	}
	outcome := "finished with " + text.Counted(result.Steps, "step")
	if !result.Changed {
		outcome = "already " + outcome + ": nothing to do"
	} else if result.Dropped > 0 {
		outcome += fmt.Sprintf(", and %d dropped", result.Dropped)
	}
	_, err = fmt.Printf("%s: %s\n", text.Name(path), outcome)
	return err
}
