package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
)

func followCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "follow FILE [VARIABLE...]",
		Short: "Print a line for each step of a live output, until its job ends",
		Long: `Print a line for each step of a live output, with min and max, until its job ends.
The status is 0 if the job closed the output, and 1 if its writers are gone.`,
		Args:              operands(1, -1),
		ValidArgsFunction: completeOperands(-1, new(inspect.Request)),
		RunE: action(func(ctx context.Context, args []string) error {
			remark := func(remark string) { remarkOn(args[0], remark) }
			return oneLine(inspect.Follow(ctx, os.Stdout, args[0], args[1:], asJSON, remark))
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each line as JSON")
	return cmd
}
