package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
	"github.com/sheaf/sheaf/cmd/sheaf/internal/printf"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
)

// An inspection is the flags of ls or dump, which differ only in their defaults.
type inspection struct {
	request inspect.Request
	listing inspect.Listing
	dump    inspect.Dump
	publish publish.Options

	values              bool
	box, format, output string
}

// The formats, each but the first of which has a flag of its name.
const (
	textFormat = "text"
	jsonFormat = "json"
	csvFormat  = "csv"
	npyFormat  = "npy"
)

var formatsByExtension = map[string]string{
	".json": jsonFormat, ".csv": csvFormat, ".npy": npyFormat,
	"": textFormat, ".txt": textFormat, ".dat": textFormat, ".out": textFormat, ".log": textFormat,
}

func (in *inspection) addFlags(cmd *cobra.Command) {
	flags, r := cmd.Flags(), &in.request
	flags.BoolVarP(&r.Regexp, "regexp", "e", false, "the masks are regular expressions, each for a whole name")
	flags.BoolVarP(&r.WithAttributes, "attrs", "a", false, "take attributes too")
	flags.BoolVarP(&r.OnlyAttributes, "attrsonly", "A", false, "take attributes and no variables")
	flags.BoolVarP(&r.ByStep, "timestep", "t", false, "go step by step; -s and -c then have no axis for steps")
	flags.BoolVarP(&r.ByBlock, "decomp", "D", false, "go block by block, as the ranks wrote them")
	parsedFlag(cmd, &r.Steps, "step", "", pointerTo(selection.Parse), "only these steps: an index from 0, or a `RANGE` as in --box")
	parsedFlag(cmd, &r.Blocks, "block", "", pointerTo(selection.Parse), "only these blocks of each step: an index or a `RANGE`")
	flags.StringVar(&in.box, "box", "", "only these cells: `RANGES` as in NumPy, such as 10:20,::4,-1")
	parsedFlag(cmd, &r.Start, "start", "s", inspect.ParseIndices, "the first index on each axis, `I,J,...`; -1 is the last")
	parsedFlag(cmd, &r.Count, "count", "c", inspect.ParseIndices, "the length on each axis, `N,M,...`; -1 reaches the end")

	flags.BoolVarP(&in.dump.Long, "long", "l", false, "show more: whole attributes, lone scalars, and min and max in a dump")
	flags.BoolVarP(&in.listing.Verbose, "verbose", "v", false, "say what wrote the file")
	intFlag(cmd, &in.dump.Columns, "columns", "n", 1, math.MaxInt32, "print `N` values in a line (default 6, and a new line for each row)")
	parsedFlag(cmd, &in.dump.Format, "format", "f", printf.Parse, "a C `FORMAT` for each value, such as %6.2f")
	flags.BoolVarP(&in.dump.NoIndex, "noindex", "y", false, "leave out the indices, and put # before the headings")

	flags.Bool(jsonFormat, false, "print JSON")
	flags.Bool(csvFormat, false, "print the values as CSV")
	guardFlag(cmd, &in.dump.NoGuard)
	flags.Bool(npyFormat, false, "write one variable in NumPy's format")
	flags.StringVarP(&in.output, "output", "o", "", "write to `PATH`, as its extension says: .txt, .json, .csv or .npy")
	flags.BoolVar(&in.publish.Replace, "force", false, "replace PATH if it exists")
	flags.BoolVar(&in.publish.NoSync, "no-sync", false, "do not wait for PATH to reach storage")

	for _, flag := range []string{"block", "box", "start", "count", "columns"} {
		completeFlag(cmd, flag)
	}
	completeFlag(cmd, "step", "0\tthe first", "-1\tthe last")
	completeFlag(cmd, "format", "%g", "%.17g", "%12.5e", "%8.3f", "%d", "%x", "%s")
	_ = cmd.MarkFlagFilename("output", "txt", jsonFormat, csvFormat, npyFormat) // the flag exists
}

// check refuses the flags that do not go together, whatever the file.
func (in *inspection) check(cmd *cobra.Command, args []string) (err error) {
	if err := in.pickFormat(cmd); err != nil {
		return err
	}
	r := &in.request
	if cmd.Flags().Changed("box") {
		if r.Box, err = selection.ParseList(in.box); err != nil {
			return fmt.Errorf("--box takes FROM:TO for each axis, as in 0:10,5:8: %w", err)
		}
	}
	table := in.format == csvFormat || in.format == npyFormat
	in.values = in.values || table
	corner, layout := given(cmd, "start", "count"), given(cmd, "columns", "format", "noindex")
	switch {
	case corner != "" && r.Box != nil:
		return fmt.Errorf("%s and --box both choose cells: give one of them", corner)
	case corner != "" && r.Steps != nil && !r.ByStep:
		return fmt.Errorf("%s and --step both choose steps: use --box, or add -t to take the steps out of %[1]s", corner)
	case layout != "" && in.format != textFormat:
		return fmt.Errorf("%s is for text: --%s keeps every value exact, in a layout of its own", layout, in.format)
	case table && r.OnlyAttributes:
		return fmt.Errorf("--%s has no place for attributes: use --json", in.format)
	case in.values && in.listing.ProcessGroups:
		return errors.New("--process-groups is part of a listing, and cannot go with values")
	case in.format == npyFormat && in.output == "" && term.IsTerminal(int(os.Stdout.Fd())):
		return errors.New("--npy is binary, and is not sent to a terminal: use -o or a pipe")
	}
	// bpls lets these pass, so a line that is recalled without its -d still works.
	if idle := cmp.Or(corner, layout, given(cmd, "box")); idle != "" && !in.values {
		fmt.Fprintf(os.Stderr, "sheaf: %s has no effect without -d\n", idle)
		r.Box, r.Start, r.Count = nil, nil, nil
	}
	r.Masks, r.WithAttributes, r.KeepScalars = args[1:], r.WithAttributes && !table, in.format == csvFormat
	r.Components, r.Spread = in.values, in.format == csvFormat
	return r.CheckMasks()
}

func (in *inspection) pickFormat(cmd *cobra.Command) error {
	for _, format := range []string{jsonFormat, csvFormat, npyFormat} {
		if on, _ := cmd.Flags().GetBool(format); on && in.format != "" {
			return fmt.Errorf("--%s and --%s are two formats: give one of them", in.format, format)
		} else if on {
			in.format = format
		}
	}
	if in.output == "-" {
		in.output = ""
	} else if in.output == "" && cmd.Flags().Changed("output") {
		return errors.New("the name after -o is empty")
	}
	implied, known := formatsByExtension[strings.ToLower(filepath.Ext(in.output))]
	switch {
	case in.format == "" && !known:
		return fmt.Errorf("the format of %s is not known: end the name in .txt, .json, .csv or .npy, or use 'sheaf export' for HDF5", text.Name(in.output))
	case in.format == "":
		in.format = implied
	case known && implied != textFormat && implied != in.format:
		return fmt.Errorf("--%s does not go with the name %s", in.format, text.Name(in.output))
	}
	return nil
}
