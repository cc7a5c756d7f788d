package main

import (
	"strings"

	"github.com/spf13/cobra"
)

func h5packCommand() *cobra.Command {
	v := new(verbosity)
	cmd := group("h5pack", "Pack audio files and their annotations in h5pack's layout, and read such files",
		h5packInitCommand(v), h5packPackCommand(v), h5packUnpackCommand(v), h5packVirtualCommand(v),
		h5packInfoCommand(), h5packShowCommand(v), h5packChecksumCommand(v))
	cmd.PersistentFlags().BoolVarP(&v.quiet, "quiet", "q", false, "print only results, warnings and errors")
	cmd.PersistentFlags().BoolVarP(&v.verbose, "verbose", "v", false, "print more about the work")
	return cmd
}

// verbosity is the switches that all h5pack commands share.
type verbosity struct{ quiet, verbose bool }

// replaceFlags gives h5pack's name and Sheaf's to the same switch.
func replaceFlags(cmd *cobra.Command, replace *bool, usage string) {
	cmd.Flags().BoolVar(replace, "overwrite", false, usage)
	cmd.Flags().BoolVar(replace, "force", false, "the same as --overwrite")
}

// takesWords lets a flag have all the words after it that wanted accepts, as Python's
// argparse does. It is for a command whose Args and RunE are set.
func takesWords(cmd *cobra.Command, name string, wanted func(word string) bool) {
	check, run := cmd.Args, cmd.RunE
	cmd.DisableFlagParsing, cmd.Args = true, cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		long, short := "--"+name, "-"+cmd.Flags().Lookup(name).Shorthand
		var spelt []string
		for i := 0; i < len(args); i++ {
			if args[i] == "--" {
				spelt = append(spelt, args[i:]...)
				break
			}
			spelt = append(spelt, args[i])
			if args[i] != long && args[i] != short || i+1 == len(args) {
				continue
			}
			i++
			for spelt = append(spelt, args[i]); i+1 < len(args) && !isFlag(args[i+1]) && wanted(args[i+1]); i++ {
				spelt = append(spelt, long, args[i+1])
			}
		}
		if err := cmd.Flags().Parse(spelt); err != nil {
			return err
		} else if cmd.Flags().Changed("help") {
			return cmd.Help()
		} else if err := check(cmd, cmd.Flags().Args()); err != nil {
			return err
		}
		return run(cmd, cmd.Flags().Args())
	}
}

// isFlag is false for a negative number.
func isFlag(word string) bool {
	return len(word) > 1 && word[0] == '-' && !strings.ContainsRune("0123456789.", rune(word[1]))
}
