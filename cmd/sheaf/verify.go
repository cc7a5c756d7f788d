package main

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
)

func verifyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "verify FILE",
		Short: "Check every checksum of an output",
		Long: `Check every checksum of an output: its index or journal, the labels of its data
files, and every block. Each damaged part is listed, and then the status is 1.

ADIOS stores no checksums. Of its files every block is read, which finds what is
missing or does not decompress, but not a changed value.`,
		Args: operands(1, 1),
		RunE: action(func(ctx context.Context, args []string) error {
			draw, wipe := progressBar(inBytes)
			return inspect.Verify(ctx, os.Stdout, args[0], asJSON, draw, wipe)
		}),
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
