package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/worker"
)

func mvCommand() *cobra.Command {
	var (
		opts   worker.Options
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "mv FILE TARGET",
		Short: "Rename an output with all its parts, or move it into a folder",
		Long: `Rename an output with all its parts, or move it into a folder. ADIOS reads it under
the new name too. One that crashed gets its footer, and one that is being written is refused.

If it is cut short, the output is whole under one of the names. Run it again to complete it.`,
		Args: operands(2, 2),
		RunE: interruptible(func(ctx context.Context, args []string) error {
			from, to := args[0], args[1]
			if info, err := os.Stat(to); err == nil && info.IsDir() {
				to = filepath.Join(to, filepath.Base(from))
			}
			if err := worker.Move(ctx, from, to, opts); err != nil || !asJSON {
				return err
			}
			return printJSON(map[string]any{"from": from, "to": to})
		}),
	}
	cmd.Flags().BoolVar(&opts.Replace, "force", false, "replace TARGET if it exists")
	cmd.Flags().BoolVar(&asJSON, "json", false, "report the result as JSON")
	return cmd
}

func rmCommand() *cobra.Command {
	var force, asJSON bool
	cmd := &cobra.Command{
		Use:   "rm FILE...",
		Short: "Delete outputs with all their parts",
		Long: `Delete outputs with all their parts. One that is being written is refused, and so is a
file that Sheaf did not write.

If it is cut short, each output is whole or gone. Run it again to delete what is left.`,
		Args: operands(1, -1),
		RunE: interruptible(func(ctx context.Context, args []string) (failures error) {
			removed := []string{}
			for i := 0; i < len(args) && ctx.Err() == nil; i++ {
				if err := worker.Remove(ctx, args[i], worker.Options{}); err == nil {
					removed = append(removed, args[i])
				} else if !force || !errors.Is(err, fs.ErrNotExist) {
					failures = errors.Join(failures, err)
				}
			}
			if asJSON {
				failures = errors.Join(failures, printJSON(map[string]any{"removed": removed}))
			}
			return errors.Join(failures, context.Cause(ctx))
		}),
	}
	cmd.Flags().BoolVarP(&force, "force", "f", false, "pass over outputs that do not exist")
	cmd.Flags().BoolVar(&asJSON, "json", false, "report the result as JSON")
	return cmd
}

func recoverCommand() *cobra.Command {
	var opts worker.RecoverOptions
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

func recoverOutput(ctx context.Context, path string, opts worker.RecoverOptions, asJSON bool) error {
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
	result, err := worker.Recover(ctx, path, opts)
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
