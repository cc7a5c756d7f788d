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
			// A name may have a comma, so one ends a bound only if it follows the value.
			var item string
			for part := range strings.SplitSeq(given, ",") {
				item += part
				cut := strings.LastIndexByte(item, '=')
				b := plan.Bound{Variables: item[:max(cut, 0)]}
				if cut < 1 {
					item += ","
					continue
				}
				if parse(item[cut+1:], &b.Bound) != nil {
					break
				}
				if err := b.Check(); err != nil {
					return err
				}
				*bounds, item = append(*bounds, b), ""
			}
			if item != "" {
				return fmt.Errorf("give a variable or a shell pattern, and %s", wanted)
			}
			return nil
		}
	}
	cmd.Flags().Func("tolerance", "round the floats of VAR with an absolute error of at most E: `VAR=E`, or several with commas",
		add("a number, as in T=1e-3 or T=1e-3,P=0.5", func(value string, b *bpindex.Bound) (err error) {
			b.Tolerance, err = strconv.ParseFloat(value, 64)
			return err
		}))
	cmd.Flags().Func("digits", "round the floats of VAR to N significant digits: `VAR=N`, or several with commas",
		add("a whole number, as in T=4 or T=4,P=6", func(value string, b *bpindex.Bound) (err error) {
			b.Digits, err = strconv.Atoi(value)
			return err
		}))
}
