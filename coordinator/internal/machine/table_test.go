package machine

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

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
