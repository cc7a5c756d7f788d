package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts"
	"github.com/sheaf/sheaf/layouts/audata"
	"github.com/sheaf/sheaf/layouts/table"
)

func openAudata(path string) (*audata.File, error) {
	return audata.Open(path, func(remark string) { remarkOn(path, text.Line(remark)) })
}

func audataLsCommand() *cobra.Command {
	return reporting(&cobra.Command{
		Use:   "ls FILE",
		Short: "List the metadata, tables and columns of an audata file",
		Args:  operands(1, 1),
	}, "print JSON, with all metadata and levels", func(_ context.Context, args []string, asJSON bool) error {
		f, err := openAudata(args[0])
		if err != nil {
			return oneLine(err)
		}
		defer f.Close()
		entries, err := f.List()
		if err != nil {
			return oneLine(err)
		} else if asJSON {
			listing := map[string]any{"origin": f.Origin, "meta": f.Meta, "entries": entries}
			if f.Origin.IsZero() {
				listing["origin"] = nil
			}
			return printJSON(listing)
		}
		return listAudata(f, entries)
	})
}

func listAudata(f *audata.File, entries []audata.Entry) error {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	listKeys := func(indent string, meta map[string]any) {
		for _, key := range slices.Sorted(maps.Keys(meta)) {
			fmt.Fprintf(w, "%s%s: %s\n", indent, text.Line(key), text.Line(fmt.Sprint(meta[key])))
		}
	}
	listKeys("", f.Meta)
	for _, e := range entries {
		switch path := text.Line(e.Path); {
		case e.Problem != "":
			fmt.Fprintf(w, "%s: %s\n", path, text.Line(e.Problem))
		case !e.Group:
			fmt.Fprintf(w, "%s: %s\n", path, text.Counted(e.Rows, "row"))
		case len(e.Meta) > 0:
			fmt.Fprintf(w, "%s/\n", path)
			listKeys("  ", e.Meta)
		}
		for _, c := range e.Columns {
			fmt.Fprintf(w, "  %s\t%s\t%s\n", text.Line(c.Name), text.Line(c.Type), text.Line(describeColumn(c)))
		}
	}
	return w.Flush()
}

func describeColumn(c audata.Column) string {
	const shown = 5
	description := cmp.Or(c.Stored, c.Start+" to "+c.End)
	if len(c.Levels) > 0 {
		between := ", "
		if c.Ordered {
			between = " < "
		}
		levels := c.Levels
		if len(levels) > shown {
			levels = append(levels[:shown:shown], "...")
		}
		description += fmt.Sprintf(", %s: %s", text.Counted(len(c.Levels), "level"), strings.Join(levels, between))
	}
	if c.Comment != "" {
		description += " (" + c.Comment + ")"
	}
	return description
}

type audataRead struct {
	audata.Query
	audata.Format
	table.Options
	from, to, output string
}

func audataReadCommand() *cobra.Command {
	var r audataRead
	cmd := &cobra.Command{
		Use:   "read FILE TABLE [--from T] [--to T]",
		Short: "Print a table of an audata file, or a time window of it, as CSV",
		Long: `Print a table of an audata file as CSV. --from is included and --to is not; each is
a time, or a number of seconds from the origin. In a table that Sheaf wrote, only the chunks
that are needed are decoded. In any other, all times are read, unless you say --sorted.`,
		Example: `  sheaf audata read bed7.h5 waveform/ecg --from 2024-03-01T08:00Z --to 2024-03-01T08:01Z
  sheaf audata read bed7.h5 waveform/ecg --from 60 --to 120 --columns time,II -o minute.parquet`,
		Args: operands(2, 2),
		PreRunE: func(*cobra.Command, []string) (err error) {
			if r.From, err = r.moment("--from", r.from); err == nil {
				r.To, err = r.moment("--to", r.to)
			}
			return err
		},
		RunE: printing(&r.output, func(ctx context.Context, args []string) error { return oneLine(r.run(ctx, args[0], args[1])) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&r.from, "from", "", "only rows at or after this `TIME`, or so many seconds from the origin")
	flags.StringVar(&r.to, "to", "", "only rows before this `TIME`, or so many seconds from the origin")
	flags.StringVar(&r.By, "by", "", "the time `COLUMN` or time range of the window (default: the first time column)")
	flags.BoolVar(&r.Scan, "scan", false, "look at the time of every row")
	flags.BoolVar(&r.Sorted, "sorted", false, "the times rise, so a table that Sheaf did not write may be bisected")
	flags.StringSliceVar(&r.Columns, "columns", nil, "only these `COLUMNS`, in this order")
	flags.BoolVar(&r.Seconds, "seconds", false, "print times as stored: seconds from the origin")
	parsedFlag(cmd, &r.Zone, "zone", "", layouts.ParseZone, "the `ZONE` of printed times, and of --from, --to and the file's origin if they leave it open (default: UTC)")
	flags.BoolVar(&r.JSON, "json", false, "print a JSON object on a line for each row")
	flags.StringVarP(&r.output, "output", "o", "", "write to `FILE`, as its name says: .csv, .tsv or .jsonl, each also with .gz, or .parquet")
	guardFlag(cmd, &r.NoGuard)
	outputFlags(cmd, &r.Options)
	intFlag(cmd, &r.Workers, "workers", "", 0, 1024, "the number of goroutines (default one for each core, up to 16)")
	onFirstRank(cmd, func([]string) string { return r.output })
	return cmd
}

// compactDate matches 20240401, and that with an hour.
var compactDate = regexp.MustCompile(`^((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])?$`)

func (r *audataRead) moment(flag, text string) (audata.Moment, error) {
	if text == "" {
		return nil, nil
	} else if m := compactDate.FindStringSubmatch(text); m != nil {
		return nil, fmt.Errorf("%s %s could be a date or seconds: write %s-%s-%sT%s:00 or %[2]ss", flag, text, m[1], m[2], m[3], cmp.Or(m[4], "00"))
	}
	span := text
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "eE") {
		span = strconv.FormatFloat(seconds, 'f', -1, 64) + "s"
	} else if err == nil {
		span += "s" // with all its digits
	}
	if d, err := time.ParseDuration(span); err == nil {
		return audata.After(d), nil
	}
	ns, err := layouts.ParseTime(text, table.CSV{Zone: r.Zone})
	if err != nil {
		return nil, fmt.Errorf("%s must be a time such as 2024-03-01T08:00Z, or seconds such as 90.5: %w", flag, err)
	}
	return audata.At(time.Unix(0, ns)), nil
}

func (r *audataRead) run(ctx context.Context, path, name string) error {
	if launcher.Environ()["GOGC"] == "" { // little stays live, and a short window is then done before the first collection
		debug.SetGCPercent(400)
	}
	if r.output != "" {
		if err := cmp.Or(publish.VictimsOf(r.output).Spare(path), layouts.CheckRows(r.output, r.Format, r.Options)); err != nil {
			return suggestForce(err)
		}
	}
	f, err := openAudata(path)
	if err != nil {
		return err
	}
	defer f.Close()
	f.Zone = r.Zone
	for _, text := range []string{r.from, r.to} {
		if inUTC, err := layouts.ParseTime(text, table.CSV{}); err == nil && r.Zone == nil {
			zone := f.ImportZone(name)
			if local, _ := layouts.ParseTime(text, table.CSV{Zone: zone}); local != inUTC {
				return fmt.Errorf("%q states no zone, and %s was imported in %v: say which is meant with --zone %[3]v or --zone UTC", text, name, zone)
			}
		}
	}
	t, err := f.Select(ctx, name, r.Query)
	if err != nil {
		return err
	}
	if r.output == "" {
		return audata.Print(ctx, os.Stdout, t, r.Format, r.Options)
	}
	draw, wipe := progressBar(inItems)
	defer wipe()
	r.Progress = draw
	return suggestForce(audata.Save(ctx, r.output, t, r.Format, r.Options))
}
