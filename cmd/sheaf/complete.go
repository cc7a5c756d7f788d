package main

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// completeOperands is the ValidArgsFunction of a command that takes FILE and then up to most
// of the names that the request chooses from, or any number if most is negative.
func completeOperands(most int, r *inspect.Request) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		switch {
		case len(args) == 0:
			return []string{"bp"}, cobra.ShellCompDirectiveFilterFileExt
		case most >= 0 && len(args) > most:
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		// A shell would show the names that do not print as they are.
		return slices.DeleteFunc(namesIn(args[0], r), func(name string) bool {
			return !strings.HasPrefix(name, typed) || slices.Contains(args[1:], name) || text.Name(name) != name
		}), cobra.ShellCompDirectiveNoFileComp
	}
}

// completeFlag offers fixed values for a flag, and never files.
func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	// It fails only for a flag that does not exist or already has values.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
}

// namesIn returns nothing for an output that does not open: the command will say why.
func namesIn(path string, r *inspect.Request) []string {
	// Not every shell expands the words of a line that is being completed.
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir()
		path = filepath.Join(home, rest)
	}
	f, err := reader.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	return r.Names(f)
}

// addCompletion adds cobra's command, which by itself takes an unknown shell for a
// request for help.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	if cmd, _, err := root.Find([]string{"completion"}); err == nil {
		cmd.RunE = func(*cobra.Command, []string) error {
			return errors.New("name a shell: bash, zsh, fish or powershell")
		}
	}
}
