package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/inspect"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
	_ "github.com/sheaf/sheaf/reader/zfp" // for the blocks that ADIOS2 has compressed with zfp
)

const maskHelp = `

A MASK is a name, or a shell pattern such as 'fluid/*'. -s and -c have an entry for
each axis, and the first is for the steps if the variable has several.`

func lsCommand() *cobra.Command {
	var in inspection
	cmd := in.command(&cobra.Command{
		Use:   "ls FILE [MASK...]",
		Short: "List an output's variables, with shape, min and max, and its attributes",
		Example: `  sheaf ls -la heat.bp
  sheaf ls -D heat.bp T --step -1
  sheaf ls -d heat.bp T -s 0,2,3 -c 1,4,-1 -n 4 -f %6.2f`,
	})
	cmd.Flags().BoolVarP(&in.values, "dump", "d", false, "print the values, as 'sheaf dump' does")
	cmd.Flags().BoolVar(&in.listing.ProcessGroups, "process-groups", false, "list the process groups too")
	return cmd
}

func dumpCommand() *cobra.Command {
	in := inspection{values: true}
	cmd := in.command(&cobra.Command{
		Use:   "dump FILE [MASK...]",
		Short: "Print values, checking them against their checksums",
		Example: `  sheaf dump heat.bp T --step -1 --box 10:14,20:26
  sheaf dump heat.bp T time --box ::8,::8 --csv
  sheaf dump heat.bp T -o T.npy`,
	})
	cmd.Flags().BoolP("dump", "d", false, "accepted as in bpls: it is always on")
	return cmd
}

// list prints what ls does without flags.
func list(ctx context.Context, f *reader.File, path string, asJSON bool) error {
	in := inspection{format: textFormat}
	if asJSON {
		in.format = jsonFormat
	}
	return about(path, in.print(ctx, f, path))
}

func (in *inspection) command(cmd *cobra.Command) *cobra.Command {
	cmd.Long = cmd.Short + "." + maskHelp
	cmd.Args, cmd.PreRunE, cmd.ValidArgsFunction = operands(1, -1), in.check, completeOperands(-1, &in.request)
	cmd.RunE = printing(&in.output, in.run)
	in.addFlags(cmd)
	return cmd
}

func (in *inspection) run(ctx context.Context, args []string) error {
	path := args[0]
	open := openRemarking
	if !in.values && in.output == "" {
		open = reader.Open // the listing has the remarks
	}
	f, err := open(path)
	if err != nil {
		return about(path, err)
	}
	defer f.Close()
	return about(path, suggestForce(in.print(ctx, f, path)))
}

// suggestForce says what to do about a target that exists.
func suggestForce(err error) error {
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w: --force replaces it", err)
	}
	return err
}

// about adds the output's path to an error that lacks it, and applies oneLine.
func about(path string, err error) error {
	if err != nil && !strings.Contains(err.Error(), path) && !errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return oneLine(err)
}

// oneLine escapes the line breaks in an error, so that a name in it cannot pass for a second message.
func oneLine(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(text.Line(err.Error()))
}

func (in *inspection) print(ctx context.Context, f *reader.File, path string) error {
	in.request.Remark = func(remark string) { remarkOn(path, remark) }
	chosen, err := in.request.Choose(f)
	// A plain listing leaves the blocks alone: there may be millions.
	if err == nil && (in.values || chosen.ByStep || chosen.ByBlock) {
		err = chosen.Check(ctx)
	}
	if err != nil {
		return err
	}
	listing, dump := &in.listing, &in.dump
	listing.Choice, listing.Path, listing.Long = chosen, path, dump.Long
	dump.Choice = chosen

	printers := map[string]inspect.Printer{textFormat: listing.Text, jsonFormat: listing.JSON}
	if in.values {
		printers = map[string]inspect.Printer{textFormat: dump.Text, jsonFormat: dump.JSON, csvFormat: dump.CSV, npyFormat: dump.NPY}
		if listing.Verbose {
			dump.Remark(inspect.Origin(f))
		}
	}
	if in.output != "" {
		draw, wipe := progressBar(inBytes)
		dump.Progress = draw
		err = printers[in.format].ToFile(ctx, path, in.output, in.publish)
		wipe()
	} else {
		err = printers[in.format](ctx, os.Stdout)
	}
	if err != nil || in.values {
		return err
	}
	// A listing needs only the index, and so would not notice.
	return f.CheckSubfiles(ctx)
}

// openRemarking opens an output, and says so if it is unfinished or partial.
func openRemarking(path string) (*reader.File, error) {
	f, err := reader.Open(path)
	if err == nil {
		printRemarks(path, f)
	}
	return f, err
}

func printRemarks(path string, f *reader.File) {
	for _, remark := range inspect.Remarks(f) {
		remarkOn(path, remark)
	}
}

func remarkOn(path, remark string) {
	fmt.Fprintf(os.Stderr, "sheaf: %s: %s\n", text.Name(path), remark)
}

func followCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "follow FILE [VARIABLE...]",
		Short: "Print a line for each step of a live output, until its job ends",
		Long: `Print a line for each step of a live output, with min and max, until its job ends.
The status is 0 if the job closed the output, and 1 if its writers are gone.`,
		Args:              operands(1, -1),
		ValidArgsFunction: completeOperands(-1, new(inspect.Request)),
	}, "print each line as JSON", func(ctx context.Context, args []string, asJSON bool) error {
		remark := func(remark string) { remarkOn(args[0], remark) }
		return oneLine(inspect.Follow(ctx, os.Stdout, args[0], args[1:], asJSON, remark))
	})
}

func verifyCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "verify FILE",
		Short: "Check every checksum of an output",
		Long: `Check every checksum of an output: its index or journal, the labels of its data
files, and every block. Each damaged part is listed, and then the status is 1.

ADIOS stores no checksums. Of its files every block is read, which finds what is
missing or does not decompress, but not a changed value.`,
		Args: operands(1, 1),
	}, "print JSON", func(ctx context.Context, args []string, asJSON bool) error {
		draw, wipe := progressBar(inBytes)
		return inspect.Verify(ctx, os.Stdout, args[0], asJSON, draw, wipe)
	})
}
