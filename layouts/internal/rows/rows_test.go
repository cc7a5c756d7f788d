package rows

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/layouts/table"
)

var columns = []table.Column{{Name: "label", Kind: table.Category}, {Name: "value", Kind: table.Number, Type: bpindex.Float32}}

func fill(w *Writer) error {
	return w.Write(table.Categories([]string{"=1", ""}), table.Numbers([]float32{0.1, float32(math.NaN())}))
}

func TestTheNameSaysTheFormat(t *testing.T) {
	for _, c := range []struct {
		name, start string
		format      Format
		opts        table.Options
	}{
		{name: "a.csv", start: "label,value\n\"'=1\",0.1\n,\"\"\n", format: Format{Tabs: true}},
		{name: "a.TSV", start: "label\tvalue\n=1\t0.1\n\tNaN\n", format: Format{KeepNaN: true}, opts: table.Options{NoGuard: true}},
		{name: "a.jsonl", start: `{"label":"=1","value":0.1}` + "\n" + `{"label":null,"value":null}` + "\n"},
		{name: "a.001", start: "label,value\n"},
		{name: "a", start: "label\tvalue\n", format: Format{Tabs: true}},
		{name: "a.tsv.gz", start: "\x1f\x8b"},
		{name: "a.parquet", start: "PAR1"},
		{name: "a", start: "PAR1", format: Format{Parquet: true}},
	} {
		target := filepath.Join(t.TempDir(), c.name)
		err := Save(t.Context(), target, columns, c.format, c.opts, fill)
		if got, _ := os.ReadFile(target); err != nil || !strings.HasPrefix(string(got), c.start) {
			t.Errorf("%s: got %.80q and %v, want %q", c.name, got, err, c.start)
		}
		if err := Check(target, c.format, c.opts); !errors.Is(err, fs.ErrExist) {
			t.Errorf("%s would be replaced: %v", c.name, err)
		}
	}
}

func TestAFailureLeavesNothing(t *testing.T) {
	folder, failure := t.TempDir(), errors.New("the source failed")
	for _, name := range []string{"a.csv", "a.csv.gz", "a.parquet"} {
		err := Save(t.Context(), filepath.Join(folder, name), columns, Format{}, table.Options{}, func(w *Writer) error {
			return errors.Join(fill(w), failure)
		})
		if left, _ := os.ReadDir(folder); !errors.Is(err, failure) || len(left) > 0 {
			t.Errorf("%s: %v, and %v is left", name, err, left)
		}
	}
}
