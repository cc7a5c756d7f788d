package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
)

// boundFlags adds --tolerance and --digits, which both append to bounds.
func boundFlags(cmd *cobra.Command, bounds *[]plan.Bound) {
	add := func(wanted string, parse func(value string, b *bpindex.Bound) error) func(string) error {
		return func(given string) error {
			cut := strings.LastIndexByte(given, '=')
			b := plan.Bound{Variables: given[:max(cut, 0)]}
			if cut < 1 || parse(given[cut+1:], &b.Bound) != nil {
				return fmt.Errorf("give a variable or a shell pattern, and %s", wanted)
			}
			*bounds = append(*bounds, b)
			return b.Check()
		}
	}
	cmd.Flags().Func("tolerance", "round the floats of VAR with an absolute error of at most E: `VAR=E`, repeatable",
		add("a number, as in T=1e-3", func(value string, b *bpindex.Bound) (err error) {
			b.Tolerance, err = strconv.ParseFloat(value, 64)
			return err
		}))
	cmd.Flags().Func("digits", "round the floats of VAR to N significant digits: `VAR=N`, repeatable",
		add("a whole number, as in T=4", func(value string, b *bpindex.Bound) (err error) {
			b.Digits, err = strconv.Atoi(value)
			return err
		}))
}
