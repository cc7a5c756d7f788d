package h5pack

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// readDataset is the source. Its first table has the fields that are not audio, if
// there are any. Each audio field has a table, whose parts go by the size of the
// sounds, and another for its paths.
func readDataset(ctx context.Context, crew *table.Crew, d *datasetConfig, target string, opts *PackOptions) (_ *table.Set, err error) {
	folder, err := realFolder(d.path)
	if err != nil {
		return nil, err
	}
	path := locate(folderOf(d.path), d.Data.File)
	if path == "-" { // not standard input
		path = "./-"
	}
	file, err := csv.Open(ctx, path, d.Data.CSV.fill(opts.CSV))
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = file.Close() // it has only read
		}
	}()
	storage, err := json.Marshal(opts.Storage)
	if err != nil {
		return nil, err
	}
	set := &table.Set{Layout: "h5pack", Meta: map[string]string{metaStorage: string(storage)}, Close: file.Close}
	for _, a := range d.Attrs {
		set.Meta[metaAttribute+a.Key] = a.Value.Text
	}

	var (
		hints  []csv.Hint
		plain  []parser
		sounds []*soundField
		first  csv.Block
	)
	if file.Parts() > 0 {
		_ = file.ReadPart(0, &first) // the survey reports it
	}
	for _, f := range d.Data.Fields {
		p, _ := parserNamed(f.Value.Parser)
		column, err := file.Find(f.Value.Column)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", d.path, f.Errorf("%w", err))
		} else if p.audio() {
			sounds = append(sounds, &soundField{parser: p, field: f.Key, column: column, folder: folder})
			continue
		}
		hint := csv.Hint{Column: column, Name: f.Key, Kind: p.kind, Required: true, WholeLevels: p.kind == table.Category}
		if p.name == "as_int8" && first.Rows() > 0 && isTruth(first.Cell(0, column)) {
			hint.Kind = table.Bool
		} else if p.kind == table.Number || p.kind == table.List {
			hint.Type, hint.Typed = p.element, true
		}
		hints, plain = append(hints, hint), append(plain, p)
	}
	t, err := file.Survey(ctx, crew, hints)
	if err != nil {
		return nil, err
	}
	t.Name = "fields"
	if t.Rows() == 0 {
		return nil, fmt.Errorf("%s has no rows", file.Name)
	}
	outputs, err := opts.files(target, t.Rows())
	if err != nil {
		return nil, err
	}
	victims := publish.VictimsOf(outputs...)
	if err := victims.Spare(d.path, path); err != nil {
		return nil, err
	}
	for i, p := range plain {
		c := &t.Columns[i]
		c.Meta = map[string]string{metaParser: p.name}
		if c.Kind == table.Bool {
			c.Kind, c.Type = table.Number, bpindex.Int8 // the same bytes
		}
	}
	if len(plain) > 0 {
		set.Tables = append(set.Tables, t.Table)
	}
	rows := newCSVRows(t)
	for _, s := range sounds {
		if err := s.survey(ctx, crew, rows, victims, opts.Lossy); err != nil {
			return nil, err
		}
		if !opts.SkipFilepaths {
			set.Tables = append(set.Tables, s.paths())
		}
		set.Tables = append(set.Tables, s.samples())
	}
	return set, nil
}

func isTruth(cell []byte) bool {
	cell = bytes.TrimSpace(cell)
	return bytes.EqualFold(cell, []byte("true")) || bytes.EqualFold(cell, []byte("false"))
}

// csvRows gives random access to the rows of a CSV file. One part of the CSV file lists the sounds of many
// parts of an audio table, so the latest parts are cached.
type csvRows struct {
	*csv.Table
	firsts []int

	mu     sync.Mutex
	recent []*cachedBlock // the latest last
}

type cachedBlock struct {
	part int
	csv.Block
}

// cachedBlocks is enough for the goroutines of as many partitions.
const cachedBlocks = 16

func newCSVRows(t *csv.Table) *csvRows { return &csvRows{Table: t, firsts: t.FirstRows()} }

func (r *csvRows) block(part int) (*csv.Block, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	kept := &cachedBlock{part: part}
	if i := slices.IndexFunc(r.recent, func(k *cachedBlock) bool { return k.part == part }); i >= 0 {
		kept = r.recent[i]
		r.recent = slices.Delete(r.recent, i, i+1)
	} else if err := r.File.ReadPart(part, &kept.Block); err != nil {
		return nil, err
	} else if kept.Rows() != r.Parts[part] {
		return nil, fmt.Errorf("%s has changed since it was first read", r.File.Name)
	} else {
		// A caller that asks for this part no longer needs the part two before it.
		r.recent = slices.DeleteFunc(r.recent, func(k *cachedBlock) bool { return k.part == part-2 })
	}
	r.recent = append(slices.Delete(r.recent, 0, max(0, len(r.recent)+1-cachedBlocks)), kept)
	return &kept.Block, nil
}

// each visits a column's cells in the rows from first to before end, and says where an error is.
func (r *csvRows) each(ctx context.Context, column, first, end int, visit func(cell string) error) error {
	for row := first; row < end; {
		part := sort.SearchInts(r.firsts, row+1) - 1
		b, err := r.block(part)
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			return err
		}
		for ; row < min(end, r.firsts[part+1]); row++ {
			if err := visit(string(b.Cell(row-r.firsts[part], column))); err != nil {
				return b.Errorf(row-r.firsts[part], column, "%w", err)
			}
		}
	}
	return nil
}
