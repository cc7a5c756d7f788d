package audata

import (
	"encoding/binary"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/internal/fit"
)

var le = binary.LittleEndian

// realTypes has the types of integers and floats by class and size, since a map would be too slow for each cell.
var realTypes = [...][9]bpindex.Type{
	hdf5.Signed:   {1: bpindex.Int8, 2: bpindex.Int16, 4: bpindex.Int32, 8: bpindex.Int64},
	hdf5.Unsigned: {1: bpindex.Uint8, 2: bpindex.Uint16, 4: bpindex.Uint32, 8: bpindex.Uint64},
	hdf5.Float:    {4: bpindex.Float32, 8: bpindex.Float64},
}

func load(t *hdf5.Type, cell []byte) fit.Number { return fit.Load(realTypes[t.Class][t.Size], cell) }

// store puts a number at the start of a cell, and reports whether it fits.
func store(n fit.Number, t *hdf5.Type, cell []byte) bool {
	_, fits := n.AppendAs(cell[:0], realTypes[t.Class][t.Size])
	return fits
}
