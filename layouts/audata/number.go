package audata

import (
	"encoding/binary"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/internal/fit"
)

var le = binary.LittleEndian

// realTypes is numberTypes in reverse, by class and size, since a map would be too slow for each cell.
var realTypes = func() (types [hdf5.Float + 1][9]bpindex.Type) {
	for number, stored := range numberTypes {
		if stored.Class != hdf5.Record {
			types[stored.Class][stored.Size] = number
		}
	}
	return types
}()

func load(t *hdf5.Type, cell []byte) fit.Number { return fit.Load(realTypes[t.Class][t.Size], cell) }

// store puts a number at the start of a cell, and reports whether it fits.
func store(n fit.Number, t *hdf5.Type, cell []byte) bool {
	_, fits := n.AppendAs(cell[:0], realTypes[t.Class][t.Size])
	return fits
}
