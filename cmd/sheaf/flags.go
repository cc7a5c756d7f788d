package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// operands accepts between least and most arguments, or any number more if most
// is negative, and otherwise shows what the command takes.
func operands(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments: the usage is '%s'", cmd.UseLine())
		case most >= 0 && len(args) > most:
			return fmt.Errorf("unexpected argument %q: the usage is '%s'", args[most], cmd.UseLine())
		}
		return nil
	}
}

// A bounded is an integer flag that has limits.
type bounded struct {
	value       *int
	least, most int
}

func intFlag(cmd *cobra.Command, value *int, name, short string, least, most int, usage string) {
	cmd.Flags().VarP(bounded{value, least, most}, name, short, usage)
}

func (b bounded) String() string { return strconv.Itoa(*b.value) }
func (bounded) Type() string     { return "int" }

func (b bounded) Set(s string) error {
	n, err := strconv.Atoi(s)
	if err != nil || n < b.least || n > b.most {
		return fmt.Errorf("it must be a whole number from %d to %d", b.least, b.most)
	}
	*b.value = n
	return nil
}

// optionalIntFlag adds a flag for a number from 0, whose value is nil unless it is given.
func optionalIntFlag(cmd *cobra.Command, value **int, name, usage string) {
	cmd.Flags().Func(name, usage, func(s string) error {
		*value = new(int)
		return bounded{*value, 0, math.MaxInt32}.Set(s)
	})
}

// parsedFlag adds a flag whose text parse reads, so that a bad one is bad usage. It leaves value
// alone unless it is given. usage must name the text, in back quotes.
func parsedFlag[T any](cmd *cobra.Command, value *T, name, short string, parse func(string) (T, error), usage string) {
	cmd.Flags().FuncP(name, short, usage, func(text string) (err error) {
		*value, err = parse(text)
		return err
	})
}

// given returns the first of the named flags that is on the command line, or "".
func given(cmd *cobra.Command, names ...string) string {
	if i := slices.IndexFunc(names, cmd.Flags().Changed); i >= 0 {
		return "--" + names[i]
	}
	return ""
}

// choiceFlag adds a flag that takes one of the allowed words, in any case. They replace the %s in usage.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, allowed ...string) {
	list := strings.Join(allowed[:len(allowed)-1], ", ") + " or " + allowed[len(allowed)-1]
	parsedFlag(cmd, value, name, "", func(text string) (string, error) {
		text = strings.ToLower(text)
		if !slices.Contains(allowed, text) {
			return "", errors.New("it must be " + list)
		}
		return text, nil
	}, fmt.Sprintf(usage, list))
	completeFlag(cmd, name, allowed...)
}

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() }}
	cmd.AddCommand(commands...)
	return cmd
}

// pointerTo adapts a parser to a flag whose value is nil unless it is given.
func pointerTo[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}
