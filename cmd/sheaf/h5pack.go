package main

import "github.com/spf13/cobra"

func h5packCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "h5pack",
		Short: "Pack audio files and their annotations in h5pack's layout, and read such files",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.PersistentFlags().BoolP("quiet", "q", false, "print only results, warnings and errors")
	cmd.PersistentFlags().BoolP("verbose", "v", false, "print more about the work")
	cmd.AddCommand(h5packInitCommand(), h5packPackCommand())
	cmd.AddCommand(h5packReadCommands()...)
	return cmd
}
