package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/preview"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5pack"
	"github.com/sheaf/sheaf/layouts/table"
)

func h5packUnpackCommand(v *verbosity) *cobra.Command {
	var c converting
	var folder string
	cmd := &cobra.Command{
		Use:   "unpack FILE",
		Short: "Write a file's audio, a CSV file and a configuration that packs them again",
		Long: `Write data/FIELD/..., dataset.csv and h5pack.yaml into a folder. Packing them gives
the same values again. Nothing is written outside the folder, whatever paths the file holds.`,
		Example: "  sheaf h5pack unpack speech.h5 -o speech",
		Args:    operands(1, 1),
	}
	output := func(args []string) string { return cmp.Or(folder, strings.TrimSuffix(args[0], filepath.Ext(args[0]))) }
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		if _, err := os.Stat(folder); err != nil && publish.FormatOf(folder) != "" {
			return fmt.Errorf("the name %s stands for %s, and this writes a folder", folder, publish.FormatOf(folder))
		}
		var done h5pack.Unpacked
		err := c.run(args[0], func(opts table.Options) (err error) {
			if v.quiet {
				opts.Progress = nil
			}
			done, err = h5pack.Unpack(ctx, args[0], output(args), opts)
			return err
		})
		if err == nil && c.asJSON {
			return printJSON(done)
		} else if err == nil && !v.quiet {
			fmt.Printf("unpacked %s of %s into %s\n", text.Counted(done.Rows, "row"), text.Counted(done.Fields, "field"), text.Name(done.Folder))
		}
		return oneLine(err)
	})
	cmd.Flags().StringVarP(&folder, "output", "o", "", "the `FOLDER` to write (default FILE without its extension)")
	replaceFlags(cmd, &c.Replace, "replace what an earlier unpack left in the folder")
	cmd.Flags().BoolVar(&c.NoSync, "no-sync", false, "do not wait for the output to reach storage")
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "report the result as JSON")
	guardFlag(cmd, &c.NoGuard)
	onFirstRank(cmd, output)
	return cmd
}

func h5packVirtualCommand(v *verbosity) *cobra.Command {
	var (
		opts               h5pack.VirtualOptions
		search             = h5pack.Search{Partitions: true}
		output             string
		pairs              []string
		unattended, asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "virtual INPUT... -o OUT",
		Short: "Join partitions in a virtual file",
		Long: `Join partitions in a virtual file, which holds no rows itself. An INPUT is a file, or a
folder whose .h5 files are taken in sorted order. They must have the same fields,
types, sample rates, channels and categories.`,
		Example: "  sheaf h5pack virtual parts -o all.h5 -s '*train*' -a licence CC0 version 2",
		Args: cobra.MatchAll(operands(1, -1), func(*cobra.Command, []string) error {
			if output == "" {
				return errors.New("--output is needed")
			} else if len(pairs)%2 != 0 {
				return fmt.Errorf("--attrs takes pairs of a name and a value, and %q has no value", pairs[len(pairs)-1])
			} else if search.Select != "" && search.Exclude != "" {
				return errors.New("--select and --filter cannot both be given")
			}
			return nil
		}),
	}
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		if err := publish.CheckFormat(output, publish.HDF5); err != nil {
			return err
		}
		output, opts.Attributes = strings.TrimSuffix(output, ".h5")+".h5", map[string]string{}
		for pair := range slices.Chunk(pairs, 2) {
			opts.Attributes[pair[0]] = pair[1]
		}
		parts, err := search.Find(args)
		if err = cmp.Or(err, publish.Check(storage.OS, output, opts.Overwrite)); err != nil {
			return oneLine(suggestForce(err))
		}
		what, asks := text.Counted(len(parts), "file")+" in "+text.Name(output), !unattended && atTerminal()
		for i := 0; (asks || v.verbose) && i < len(parts); i++ {
			fmt.Fprintln(os.Stderr, text.Name(parts[i]))
		}
		if asks {
			if err := confirm(ctx, "Join "+what); err != nil {
				return err
			}
		}
		if err := h5pack.Virtual(ctx, output, parts, opts); err != nil {
			return oneLine(err)
		} else if asJSON {
			return printJSON(map[string]any{"output": output, "sources": parts})
		} else if !v.quiet {
			fmt.Println("joined", what)
		}
		return nil
	})
	flags := cmd.Flags()
	flags.StringVarP(&output, "output", "o", "", "the `FILE` to write, with or without .h5")
	flags.BoolVarP(&search.Recursive, "recursive", "r", false, "look in folders within folders too")
	flags.StringArrayVarP(&pairs, "attrs", "a", nil, "attributes of the root: `NAME VALUE ...`")
	flags.StringVarP(&search.Select, "select", "s", "", "take only the files that match a `GLOB`")
	flags.StringVarP(&search.Exclude, "filter", "f", "", "leave out the files that match a `GLOB`")
	flags.BoolVar(&opts.Absolute, "force-abspath", false, "store the partitions' absolute paths")
	flags.BoolVarP(&unattended, "unattended", "u", false, "do not ask before writing, even at a terminal")
	replaceFlags(cmd, &opts.Overwrite, "replace the output if it exists")
	flags.BoolVar(&opts.NoSync, "no-sync", false, "do not wait for the output to reach storage")
	flags.BoolVar(&asJSON, "json", false, "report the result as JSON")
	onFirstRank(cmd, func([]string) string { return output })
	takesWords(cmd, "attrs", func(string) bool { return true })
	return cmd
}

func h5packChecksumCommand(v *verbosity) *cobra.Command {
	var (
		search            h5pack.Search
		save              string
		overwrite, asJSON bool
	)
	isList := func(path string) bool { return strings.EqualFold(filepath.Ext(path), ".sha256") }
	cmd := &cobra.Command{
		Use:   "checksum INPUT...",
		Short: "Verify a .sha256 file, or hash files",
		Long: `Verify the files that a .sha256 file lists: if one is missing or differs, the status
is 1. Given other files or folders, print the SHA-256 of each, or of each .h5 file in them.`,
		Example: `  sheaf h5pack checksum speech.sha256
  sheaf h5pack checksum parts -r --save parts/all.sha256`,
		Args: cobra.MatchAll(operands(1, -1), func(_ *cobra.Command, args []string) error {
			if slices.ContainsFunc(args, isList) && (len(args) > 1 || save != "") {
				return errors.New("a .sha256 file is verified on its own, without --save")
			}
			return nil
		}),
	}
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		if isList(args[0]) {
			return oneLine(verifyChecksums(ctx, args[0], asJSON, v.quiet))
		}
		files, err := search.Find(args)
		if err == nil && save != "" {
			save = strings.TrimSuffix(save, ".sha256") + ".sha256"
			err = suggestForce(publish.Check(storage.OS, save, overwrite))
		}
		var sums []h5pack.Checksum
		if err == nil {
			sums, err = h5pack.Checksums(ctx, files)
		}
		if err == nil && save != "" {
			err = h5pack.SaveChecksums(ctx, save, sums, overwrite)
		}
		if err != nil {
			return oneLine(err)
		} else if asJSON {
			return printJSON(map[string]any{"files": sums})
		}
		for _, sum := range sums {
			fmt.Printf("%s\t%s\n", text.Name(sum.Path), sum.SHA256)
		}
		return nil
	})
	cmd.Flags().StringVar(&save, "save", "", "also write the sums to this `FILE`, with or without .sha256")
	cmd.Flags().BoolVarP(&search.Recursive, "recursive", "r", false, "look in folders within folders too")
	replaceFlags(cmd, &overwrite, "replace the file of --save if it exists")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	onFirstRank(cmd, func([]string) string { return save })
	return cmd
}

func verifyChecksums(ctx context.Context, list string, asJSON, quiet bool) error {
	verdicts, err := h5pack.Verify(ctx, list)
	if err != nil {
		return err
	}
	type entry struct {
		h5pack.Verdict
		OK      bool   `json:"ok"`
		Problem string `json:"problem,omitempty"`
	}
	entries, bad := make([]entry, len(verdicts)), 0
	for i, v := range verdicts {
		entries[i] = entry{v, v.OK(), v.Problem()}
		if !v.OK() {
			bad++
		}
		if !asJSON && (!quiet || !v.OK()) {
			fmt.Printf("%s\t%s\n", text.Name(v.Path), text.Line(cmp.Or(entries[i].Problem, "OK")))
		}
	}
	if asJSON {
		err = printJSON(map[string]any{"ok": bad == 0, "files": entries})
	}
	if bad > 0 {
		return fmt.Errorf("%s: %d of %s did not match", list, bad, text.Counted(len(verdicts), "file"))
	}
	return err
}

func h5packInfoCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "info FILE",
		Short: "List a file's attributes, datasets and partitions",
		Long: `List a file's attributes, and each dataset's shape, type and attributes. The partitions
of a virtual file are checked: if one is missing or has changed, the status is 1.`,
		Args: operands(1, 1),
	}, "print JSON", func(_ context.Context, args []string, asJSON bool) error {
		d, err := h5pack.Describe(args[0])
		if err != nil {
			return oneLine(err)
		}
		if asJSON {
			d.Attributes = text.FiniteJSON(d.Attributes).(map[string]any)
			for i := range d.Datasets {
				d.Datasets[i].Attributes = text.FiniteJSON(d.Datasets[i].Attributes).(map[string]any)
			}
			err = printJSON(d)
		} else {
			err = printDescription(d)
		}
		if i := slices.IndexFunc(d.Sources, func(s h5pack.SourceInfo) bool { return s.Problem != "" }); i >= 0 {
			return oneLine(fmt.Errorf("%s: %w: %s", d.Path, h5pack.ErrPartition, d.Sources[i].Problem))
		}
		return err
	})
}

func printDescription(d *h5pack.Description) error {
	out := bufio.NewWriter(os.Stdout)
	attributes := func(all map[string]any) {
		for _, name := range slices.Sorted(maps.Keys(all)) {
			fmt.Fprintf(out, "  %s: %s\n", text.Name(name), text.Line(fmt.Sprint(all[name])))
		}
	}
	fmt.Fprintln(out, text.Name(d.Path))
	attributes(d.Attributes)
	for _, s := range d.Datasets {
		shape := strings.ReplaceAll(strings.Trim(fmt.Sprint(s.Shape), "[]"), " ", ", ")
		fmt.Fprintln(out, text.Line(strings.TrimSpace(fmt.Sprintf("data/%s  (%s)  %s  %s", s.Name, shape, s.Type, s.Compression))))
		attributes(s.Attributes)
	}
	if len(d.Sources) > 0 {
		fmt.Fprintln(out, "partitions")
	}
	for _, s := range d.Sources {
		fmt.Fprintf(out, "  %s: %s\n", text.Name(s.Name), s.Status)
	}
	return out.Flush()
}

func h5packShowCommand(v *verbosity) *cobra.Command {
	var s preview.Options
	cmd := &cobra.Command{
		Use:   "show FILE",
		Short: "Print rows, and save or play their audio",
		Example: `  sheaf h5pack show speech.h5 -r 10:20 -f audio text
  sheaf h5pack show speech.h5 -r -1 --save clips`,
		Args: cobra.MatchAll(operands(1, 1), func(*cobra.Command, []string) error { return s.Check() }),
	}
	cmd.RunE = interruptible(func(ctx context.Context, args []string) error {
		s.Verbose = v.verbose
		out := bufio.NewWriter(os.Stdout)
		return oneLine(cmp.Or(preview.Show(ctx, out, args[0], s), out.Flush()))
	})
	cmd.Flags().StringArrayVarP(&s.Rows, "rows", "r", []string{"0"}, "the `ROWS`: 0, -1 or 10:20, with commas between several")
	cmd.Flags().StringArrayVarP(&s.Fields, "fields", "f", nil, "the fields, as `NAME ...` (default all)")
	cmd.Flags().StringVarP(&s.Save, "save", "s", "", "write the rows' audio under this `FOLDER`")
	cmd.Flags().BoolVarP(&s.Play, "play", "p", false, "play the rows' audio")
	cmd.Flags().BoolVar(&s.JSON, "json", false, "print a line of JSON for each row")
	onFirstRank(cmd, func([]string) string { return s.Save })
	takesWords(cmd, "fields", func(word string) bool { return !strings.HasSuffix(word, ".h5") })
	return cmd
}
