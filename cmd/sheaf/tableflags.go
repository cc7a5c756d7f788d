package main

import (
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/layouts"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

// converting is the flags of a command that takes tables to a layout.
type converting struct {
	table.Options
	alone, asJSON bool
}

// tableFlags adds --force, --no-sync, --alone, --json and, unless the command has its own, --workers.
func tableFlags(cmd *cobra.Command, c *converting) {
	flags := cmd.Flags()
	if flags.Lookup("workers") == nil {
		intFlag(cmd, &c.Workers, "workers", "", 0, 1024, "the number of goroutines in each process (default one for each core, up to 16)")
	}
	flags.BoolVar(&c.alone, "alone", false, "do not share the work with the other ranks of a launcher")
	flags.BoolVar(&c.asJSON, "json", false, "report the result as JSON")
	outputFlags(cmd, &c.Options)
}

// outputFlags adds --force and --no-sync.
func outputFlags(cmd *cobra.Command, opts *table.Options) {
	cmd.Flags().BoolVar(&opts.Replace, "force", false, "replace the output if it exists")
	cmd.Flags().BoolVar(&opts.NoSync, "no-sync", false, "do not wait for the output to reach storage")
}

// guardFlag adds --no-guard to a command that writes CSV.
func guardFlag(cmd *cobra.Command, off *bool) {
	cmd.Flags().BoolVar(off, "no-guard", false, "in CSV, put no apostrophe before text that a spreadsheet would run as a formula")
}

// run gives work the options, with a progress bar, and with remarks about the file of that name.
func (c *converting) run(name string, work func(table.Options) error) error {
	opts := c.Options
	if c.alone {
		opts.Job = &worker.Job{Size: 1}
	}
	draw, wipe := progressBar(inItems)
	defer wipe()
	opts.Progress = draw
	opts.Remark = func(remark string) {
		wipe()
		remarkOn(name, strings.TrimPrefix(remark, name+": ")) // the CSV reader names its file too
	}
	return suggestForce(work(opts))
}

// place returns this process's place in its job. A bad environment is left for the conversion to report.
func (c *converting) place() launcher.Place {
	place, err := launcher.Environ().Place()
	if err != nil || c.alone {
		return launcher.Place{Size: 1}
	}
	return place
}

// reports says whether this process is to print the result as JSON: of a job's ranks, only the first does.
func (c *converting) reports() bool { return c.asJSON && c.place().Rank == 0 }

// csvFlags adds the flags that settle what a CSV file leaves open.
func csvFlags(cmd *cobra.Command, o *table.CSV) {
	parsedFlag(cmd, &o.Delimiter, "delimiter", "", parseDelimiter, "the `MARK` between the cells: a character, or comma, semicolon, tab or space (default: detect)")
	parsedFlag(cmd, &o.Decimal, "decimal", "", parseDecimal, "the decimal `MARK`: point or comma (default: detect)")
	parsedFlag(cmd, &o.Encoding, "encoding", "", func(name string) (string, error) { return name, layouts.CheckEncoding(name) },
		"the text's `ENCODING`, such as windows-1250, unless it has a byte order mark (default: UTF-8)")
	intFlag(cmd, &o.HeaderLine, "header-line", "", 0, math.MaxInt32, "the line, from 1, that names the columns (default: detect)")
	cmd.Flags().BoolVar(&o.NoHeader, "no-header", false, "no line names the columns: call them 0, 1, ...")
	intFlag(cmd, &o.SkipRows, "skip-rows", "", 0, math.MaxInt32, "ignore so many rows before the data, such as one of units")
	parsedFlag(cmd, &o.FooterRows, "footer-rows", "", pointerTo(parseRowCount), "ignore the last `N` rows, such as one of totals; 0 reads them all (default: detect)")
	choiceFlag(cmd, &o.Quoting, "quoting", "the `STYLE` of quoting: %s, where quotes are text (default: detect)", "standard", "none")
	cmd.Flags().BoolVar(&o.KeepApostrophes, "keep-apostrophes", false, "do not remove the apostrophes that Sheaf writes before formulas")
	choiceFlag(cmd, &o.DateOrder, "date-order", "the `ORDER` in dates like 01/02/03: %s (default: detect)", "dmy", "mdy", "ymd")
	intFlag(cmd, &o.CenturyStart, "century-start", "", 1678, 2162, "the first of the hundred years that years of two digits stand for (default: 1969, up to this year)")
	cmd.Flags().Func("time-format", "`[COLUMN=]FORMAT` of times, as for strptime: %d/%m/%Y %H:%M; may be repeated", func(text string) error {
		column, format, named := strings.Cut(text, "=")
		if !named || strings.HasPrefix(text, "%") {
			column, format = "", text
		}
		if o.TimeFormats == nil {
			o.TimeFormats = map[string]string{}
		}
		o.TimeFormats[column] = format
		return layouts.CheckTimeFormat(format)
	})
	cmd.Flags().Func("date-time", "`DATE,TIME`: join a column of dates to one of times of day", func(text string) error {
		o.DateTime[0], o.DateTime[1], _ = strings.Cut(text, ",")
		if o.DateTime[0] == "" || o.DateTime[1] == "" || o.DateTime[0] == o.DateTime[1] {
			return errors.New("it must be the names of two columns, with a comma between them")
		}
		return nil
	})
	choiceFlag(cmd, &o.RepeatedTime, "repeated-time", "`WHICH` is meant of a time that came twice, if the rows' order does not tell: %s", "first", "last")
	cmd.Flags().StringArrayVar(&o.Text, "text", nil, "a `COLUMN` that is text, whatever it looks like; may be repeated")
	cmd.Flags().StringArrayVar(&o.Numbers, "number", nil, "a `COLUMN` that is numbers; may be repeated")
	parsedFlag(cmd, &o.Zone, "zone", "", layouts.ParseZone, "the `ZONE` of times that state none, such as Europe/Oslo or +02:00 (default: UTC)")
	cmd.Flags().StringArrayVar(&o.Missing, "missing", nil, "a `word` that stands for an empty cell; may be repeated")
}

var markNames = map[string]string{"comma": ",", "semicolon": ";", "tab": "\t", `\t`: "\t", "space": " ", "pipe": "|", "point": ".", "dot": "."}

func parseMark(text string) byte {
	if mark, named := markNames[strings.ToLower(text)]; named {
		text = mark
	}
	if len(text) != 1 {
		return 0
	}
	return text[0]
}

func parseDelimiter(text string) (byte, error) {
	if mark := parseMark(text); layouts.CanDelimit(mark) {
		return mark, nil
	}
	return 0, errors.New("it must be comma, semicolon, tab, space or one ASCII character other than a quote")
}

func parseRowCount(text string) (n int, err error) {
	err = bounded{&n, 0, math.MaxInt32}.Set(text)
	return n, err
}

func parseDecimal(text string) (byte, error) {
	if mark := parseMark(text); mark == '.' || mark == ',' {
		return mark, nil
	}
	return 0, errors.New("it must be point or comma")
}
