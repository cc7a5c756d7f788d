package h5ad

import (
	"cmp"
	"context"
	"io"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/internal/rows"
	"github.com/sheaf/sheaf/layouts/table"
)

// featureCells is about how many cells of X make a part of the table of features.
const featureCells = 1 << 16

// A Format says how [File.PrintFeatures] and [File.SaveFeatures] spell rows. The zero value is CSV, with
// times in UTC. JSON gives an object on a line for each row, and Zone is that of times.
type Format = rows.Format

// PrintFeatures writes the [File.FeatureTable] as text. NaN is an empty cell.
func (f *File) PrintFeatures(ctx context.Context, out io.Writer, requests []Request, format Format, opts table.Options) error {
	t, err := f.FeatureTable(ctx, requests)
	if err != nil {
		return err
	}
	return withKind(ErrSerialization, rows.Print(out, t.Columns, format, opts, func(w *rows.Writer) error { return w.Copy(ctx, t) }))
}

// SaveFeatures writes the [File.FeatureTable] to a file, which appears all at once, in the format that its
// name says: .csv, .tsv or .jsonl, each also with .gz, or .parquet.
func (f *File) SaveFeatures(ctx context.Context, target string, requests []Request, format Format, opts table.Options) error {
	if err := cmp.Or(publish.VictimsOf(target).Spare(f.path), rows.Check(target, format, opts)); err != nil {
		return withKind(ErrConfiguration, err)
	}
	t, err := f.FeatureTable(ctx, requests)
	if err != nil {
		return err
	}
	return withKind(ErrSerialization, rows.Save(ctx, target, t.Columns, format, opts, func(w *rows.Writer) error { return w.Copy(ctx, t) }))
}

// FeatureTable returns a table that reads the stored features in parts, for as long as the file is open. It has
// a row for each snapshot. Its columns are snapshot_id, source and machine if obs has them, snap_t, timestamp,
// and then the features that the requests name as they do for [Remove]. With no requests it has all features.
func (f *File) FeatureTable(ctx context.Context, requests []Request) (*table.Table, error) {
	ids, chosen, err := f.chooseFeatures(requests)
	if err != nil {
		return nil, err
	} else if err := f.checkSnapshotTimes(ctx); err != nil {
		return nil, err
	}
	t, texts := &table.Table{Name: "features", Columns: []table.Column{{Name: "snapshot_id", Kind: table.Text}}}, []string{"/obs"}
	for _, name := range []string{"source", "machine"} {
		if _, err := f.texts("/obs/"+name, 0, min(1, f.Rows)); err == nil {
			t.Columns, texts = append(t.Columns, table.Column{Name: name, Kind: table.Text}), append(texts, "/obs/"+name)
		}
	}
	t.Columns = append(t.Columns, table.Column{Name: "snap_t", Kind: table.Number, Type: bpindex.Int64}, table.Column{Name: "timestamp", Kind: table.Time})
	element, readX := bpindex.Float64, readFeatures[float64]
	if f.x.Type.Size == 4 {
		element, readX = bpindex.Float32, readFeatures[float32]
	}
	for _, column := range chosen {
		t.Columns = append(t.Columns, table.Column{Name: ids[column], Kind: table.Number, Type: element})
	}
	step := max(1, featureCells/(f.Columns+len(texts)))
	for first := 0; first < f.Rows; first += step {
		t.Parts = append(t.Parts, min(step, f.Rows-first))
	}
	t.Read = func(_ context.Context, part int, into []table.Values) error {
		first, count := part*step, t.Parts[part]
		for i, at := range texts {
			cells, err := f.texts(at, first, count)
			if err != nil {
				return f.broken(err)
			}
			into[i] = table.Texts(cells)
		}
		into = into[len(texts):]
		return f.broken(cmp.Or(f.readTimes(first, count, &into[0], &into[1]), readX(f, first, count, chosen, into[2:])))
	}
	return t, nil
}

// chooseFeatures returns the ids of all features, and the columns of those requested, in the order of the requests.
func (f *File) chooseFeatures(requests []Request) (ids []string, chosen []int, err error) {
	if f.Columns == 0 {
		return nil, nil, errorf(ErrFeature, "%s has no features: sheaf h5ad add computes them", f.path)
	}
	e := &featureEdit{file: f}
	if e.old, err = f.Var(); err != nil {
		return nil, nil, err
	}
	for i := 0; i < f.Columns && len(requests) == 0; i++ {
		chosen = append(chosen, i)
	}
	for _, r := range requests {
		found, err := e.findOld(&r)
		if err != nil {
			return nil, nil, err
		}
		chosen = append(chosen, slices.DeleteFunc(found, func(i int) bool { return slices.Contains(chosen, i) })...)
	}
	return e.old.Index, chosen, nil
}

func (f *File) readTimes(first, count int, micros, nanos *table.Values) error {
	times, err := f.snapshotTimes(first, count)
	if err != nil {
		return err
	} else if row := slices.Index(times, table.Missing); row >= 0 {
		return errorf(ErrContract, "row %d of /obs has no time, neither in snap_t nor at the end of its id", first+row)
	}
	copy(extend[int64](micros, count), times)
	stamps := extend[int64](nanos, count)
	for i, t := range times {
		stamps[i] = 1000 * t
	}
	return nil
}

func readFeatures[T float32 | float64](f *File, first, count int, chosen []int, into []table.Values) error {
	x, err := anndata.ReadRows[T](f.x, first, count, nil)
	if err != nil {
		return err
	}
	for i, column := range chosen {
		cells := extend[T](&into[i], count)
		for row := range cells {
			cells[row] = x[row*f.Columns+column]
		}
	}
	return nil
}
