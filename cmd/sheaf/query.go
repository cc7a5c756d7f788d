package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/reader"
)

func queryCommand() *cobra.Command {
	var (
		search        inspect.Search
		asJSON, asCSV bool
	)
	cmd := &cobra.Command{
		Use:   "query FILE CONDITION [SHOWN...]",
		Short: "Find the cells that meet a condition, skipping blocks by their min and max",
		Long: `Find the cells that meet a condition, skipping blocks by their min and max.

Each match has the values of the condition's variables, and of any that are named after it.`,
		Example: `  sheaf query heat.bp 'T > 370'
  sheaf query heat.bp '300 < T <= 301 && time > 1' --box 0:64,: --step -3: --csv
  sheaf query heat.bp 'isnan(T)' --count
  sheaf query md.bp 'position[0] > 0.9 && types == 2' id velocity --csv`,
		Args:              operands(2, -1),
		ValidArgsFunction: completeOperands(-1, new(inspect.Request)),
		PreRunE: func(_ *cobra.Command, args []string) error {
			if slices.ContainsFunc(search.Box, func(r selection.Range) bool { return r.Every > 1 }) {
				return errors.New("the box of a query cannot have a stride")
			}
			return reader.CheckCondition(args[1])
		},
		RunE: action(func(ctx context.Context, args []string) error {
			f, err := openRemarking(args[0])
			if err != nil {
				return err
			}
			defer f.Close()
			search.Show = args[2:]
			if err := search.Prepare(f, args[1]); err != nil {
				return about(args[0], err)
			}
			switch {
			case asJSON:
				return about(args[0], search.JSON(ctx, os.Stdout))
			case asCSV:
				err = search.CSV(ctx, os.Stdout)
			default:
				err = search.Text(ctx, os.Stdout)
			}
			if err == nil {
				fmt.Fprintln(os.Stderr, search.Summary())
			}
			return about(args[0], err)
		}),
	}
	parsedFlag(cmd, &search.Steps, "step", "", pointerTo(selection.Parse), "only these steps: an index from 0, or a `RANGE` as in --box")
	parsedFlag(cmd, &search.Box, "box", "", selection.ParseList, "only these cells: `RANGES` as in NumPy, such as 10:20,:,-1")
	intFlag(cmd, &search.Limit, "limit", "", 1, math.MaxInt, "stop after `N` matches")
	cmd.Flags().BoolVar(&search.Count, "count", false, "print only the number of matches")
	cmd.Flags().BoolVar(&search.TrustRanges, "trust-ranges", false, "skip blocks of floats that ADIOS wrote too, which is safe if they have no NaN")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV")
	guardFlag(cmd, &search.NoGuard)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	cmd.MarkFlagsMutuallyExclusive("count", "csv")
	cmd.MarkFlagsMutuallyExclusive("count", "limit")
	return cmd
}
