package worker

import (
	"reflect"
	"testing"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/partition"
)

func TestPackingKeepsEveryFieldOfAPayload(t *testing.T) {
	full := native.Payload{
		Variable: 1, Box: partition.Box{Start: []int{0, 300}, Count: []int{2, 3}}, Data: []byte{1},
		Memory: partition.Box{Start: []int{-1, 298}, Count: []int{4, 7}}, Level: 3, Origin: &native.Origin{Rank: 5},
		Rounding: rounding.New(Bound{Digits: 3}, new(rounding.Markers)),
	}
	for field, value := range reflect.ValueOf(full).Fields() {
		if value.IsZero() {
			t.Fatalf("pack must keep the field %s, and this test must set it", field.Name)
		}
	}
	want := []native.Payload{{Data: []byte{2}}, full, {Data: []byte{3}}}
	fragment := bpindex.Step{Variables: []bpindex.Variable{{}, {Definition: bpindex.Definition{Dims: 2}}}}
	packed := pack(want)
	if got := packed.unpack(nil, &fragment); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
