package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/diff"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/readcache"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/reader"
)

// errDifferent gives status 1 and no message, since the differences have been printed.
var errDifferent = errors.New("the outputs differ")

// A trouble is an error in a comparison. It gives status 2, as it does in diff and cmp.
type trouble struct{ error }

func diffCommand() *cobra.Command {
	var opts diff.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "diff A B [VARIABLE...]",
		Short: "Compare two outputs, and show the first and the largest difference of each variable",
		Long: `Compare two outputs, and show the first and the largest difference of each variable.
The format, the compression and the decomposition of global arrays do not count.

Numbers a and b agree if |a - b| <= atol + rtol * max(|a|, |b|). NaN agrees with NaN.
The status is 0 if the outputs agree, 1 if they differ, and 2 if they cannot be compared.`,
		Example: `  sheaf diff before.bp after.bp
  sheaf diff 4-ranks.bp 64-ranks.bp T 'fluid/*' --rtol 1e-12 --step -1`,
		Args:              operands(2, -1),
		ValidArgsFunction: completeTwoOutputs,
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Variables = args[2:]
			differs, err := compare(cmd.Context(), [2]string(args), opts, asJSON)
			if err != nil {
				return trouble{oneLine(err)}
			} else if differs {
				return errDifferent
			}
			return nil
		},
	}
	parsedFlag(cmd, &opts.Absolute, "atol", "", parseTolerance, "the absolute `TOLERANCE` (default 0)")
	parsedFlag(cmd, &opts.Relative, "rtol", "", parseTolerance, "the relative `TOLERANCE` (default 0)")
	parsedFlag(cmd, &opts.Steps, "step", "", pointerTo(selection.Parse), "only these steps of each output: an index from 0, or a `RANGE` such as 10:20")
	cmd.Flags().BoolVar(&opts.NoAttributes, "no-attributes", false, "compare only variables")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func parseTolerance(text string) (float64, error) {
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || !(value >= 0 && value <= math.MaxFloat64) {
		return 0, errors.New("it must be a finite number from 0")
	}
	return value, nil
}

// completeTwoOutputs completes two outputs, and then the variables of the first.
func completeTwoOutputs(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) == 1 {
		args = nil
	}
	return completeOperands(-1, new(inspect.Request))(cmd, args, typed)
}

func compare(ctx context.Context, paths [2]string, opts diff.Options, asJSON bool) (differs bool, err error) {
	var files [2]*reader.File
	for side, path := range paths {
		cache := new(readcache.Cache)
		if files[side], err = reader.OpenIn(cache.FS(), path); err != nil {
			return false, err
		}
		defer files[side].Close()
		cache.Start()
		printRemarks(path, files[side])
	}
	draw, wipe := progressBar(inItems)
	opts.Progress = draw
	result, err := diff.Outputs(ctx, files, paths, opts)
	wipe()
	if err != nil {
		return false, err
	}
	report := inspect.DiffText
	if asJSON {
		report = inspect.DiffJSON
	}
	if err := report(os.Stdout, result); err != nil || len(result.Unread) == 0 {
		return result.Differs(), err
	}
	return false, fmt.Errorf("not everything could be compared, so name the variables that can: %w", result.Unread[0])
}
