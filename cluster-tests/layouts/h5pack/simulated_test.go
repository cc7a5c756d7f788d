package h5pack_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
	"github.com/sheaf/sheaf/layouts/table"
	"github.com/sheaf/sheaf/worker"
)

func TestASimulationsTableIsExported(t *testing.T) {
	t.Parallel()
	type C = table.Column
	cases := []struct {
		C
		values      table.Values
		field, want string
	}{
		{C{Name: "km/h", Kind: table.Number, Type: bpindex.Uint8}, table.Numbers([]uint8{255, 1}), "km_h", "as_int16 <i2 (2,) [255 1]"},
		{C{Name: "id", Kind: table.Number, Type: bpindex.Uint64}, table.Numbers([]uint64{1<<63 - 1, 1}), "id", "as_int64 <i8 (2,) [9223372036854775807 1]"},
		{C{Name: "z", Kind: table.Number, Type: bpindex.Complex64}, table.Numbers([]complex64{1i, 2}), "z", "as_listfloat32 <f4 (2, 2) [[0.0, 1.0] [2.0, 0.0]]"},
		{C{Name: "on", Kind: table.Bool}, table.Bools([]bool{true, false}), "on", "as_int8 |i1 (2,) [1 0]"},
		{C{Name: "t", Kind: table.Time}, table.Times([]time.Time{time.Unix(1, 0), time.Unix(0, 5)}), "t", "as_int64 <i8 (2,) [1000000000 5]"},
		{C{Name: "l", Kind: table.List, Type: bpindex.Uint16}, table.Lists([][]uint16{{65535}, {1, 2}}), "l", "as_listint32 vlen <i4 (2,) [[65535] [1, 2]]"},
		{C{Name: "c", Kind: table.Category, Levels: []string{"z", "a"}}, table.Categories([]string{"z", ""}), "c", "as_categorical |u1 (2,) [2 0]"},
		{
			C{Name: "mic", Kind: table.List, Type: bpindex.Int16, Meta: map[string]string{"parser": "as_audioint16", "sample_rate": "8000", "num_channels": "2"}},
			table.Lists([][]int16{{1, 2}, {3, 4}}), "mic", "as_audioint16 <i2 (2, 2, 1) [[[1], [2]] [[3], [4]]]",
		},
	}
	dir, probes := t.TempDir(), &table.Table{Name: "probes"}
	var values []table.Values
	for _, c := range cases {
		probes.Columns, values = append(probes.Columns, c.C), append(values, c.values)
	}
	w, err := worker.Create(t.Context(), filepath.Join(dir, "run.bp"), worker.Options{Job: &worker.Job{Size: 1}})
	rig.Must(t, err)
	rig.Must(t, table.Describe(w, &table.Set{Tables: []*table.Table{probes}, Meta: map[string]string{"attrs/model": "wave"}}))
	step := w.BeginStep()
	rig.Must(t, table.Put(step, probes, values...))
	rig.Must(t, step.Close(t.Context()))
	rig.Must(t, w.Close(t.Context()))

	rig.In(dir, rig.Sheaf(t), "export", "run.bp", "run.h5", "--layout", "h5pack").Output(t)
	checkSums(t, dir, "run.sha256", "run.h5")
	got := contentsOf(t, tools.H5py(t), dir, "run.h5")[0]
	for _, c := range cases {
		if f := got.Fields[c.field]; f == nil || fmt.Sprint(f.Attributes["parser"], " ", f.Type, " ", f.Rows) != textAttribute+c.want {
			t.Errorf("%s is %v, want %s", c.field, f, c.want)
		}
	}
	if got.Attributes["model"] != textAttribute+"wave" || got.Fields["c"].Attributes["categories"] != textAttribute+`["", "a", "z"]` {
		t.Errorf("the attributes are %v and %v", got.Attributes, got.Fields["c"])
	}
}
