package machine

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/cluster/wire"
)

func TestAChangeToATableLeavesItsEarlierCopiesAlone(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	tables, lists := make([]Table[int], 1), make([][]int, 1)
	for range 200 {
		// Going on from an earlier copy is what follows a command that has failed.
		from := max(0, len(tables)-1-rng.IntN(2))
		table, list := tables[from], slices.Clone(lists[from])
		table.fork()
		for range 1 + rng.IntN(40) {
			table.append(len(list))
			list = append(list, len(list))
			i, value := rng.IntN(len(list)), rng.Int()
			*table.edit(i), list[i] = value, value
		}
		tables, lists = append(tables, table), append(lists, list)
	}
	if last := tables[len(tables)-1]; last.Len() <= fanOut*fanOut {
		t.Fatalf("%d items make only two levels", last.Len())
	}
	// A snapshot has a plain list, as it had before there were tables.
	for i := 1; i < len(tables); i++ {
		var restored Table[int]
		want := wire.Encode(lists[i])
		if err := wire.Decode(want, &restored); err != nil || !bytes.Equal(wire.Encode(&tables[i]), want) || !bytes.Equal(wire.Encode(&restored), want) {
			t.Fatalf("copy %d differs from its list (%v)", i, err)
		}
	}
}

func TestASnapshotOfVersion1Restores(t *testing.T) {
	type job struct {
		ID      uuid.UUID
		Members []Member
		Files   []File
	}
	joining, writing := job{ID: uuid.UUID{1}}, job{uuid.UUID{2}, []Member{{Host: "a"}, {Lost: "has died"}}, []File{{Number: 3}}}
	var jobs []*Job
	if err := wire.Decode(wire.Encode([]job{joining, writing}), &jobs); err != nil {
		t.Fatal(err)
	}
	var state State
	state.Restore(jobs)
	jobs = state.Jobs()
	if j := jobs[1]; jobs[0].Members.Len() != 0 || j.Members.Len() != 2 || j.Members.At(0).Host != "a" || j.lost != 1 || j.Files.At(0).Number != 3 {
		t.Errorf("it has the jobs %s", wire.Encode(jobs))
	}
}
