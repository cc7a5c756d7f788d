package adios

import (
	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
)

// A set describes one block or one value of an attribute:
//
//	u8 number of characteristics | u32 their length | (u8 id, body)...
//
// Its slices are used again for the next set.
type set struct {
	typ            bpindex.Type // before compression
	time, file     uint32
	entry, payload int64  // no payload is at 0
	axes           []axis // as stored
	hasValue       bool
	value          []byte
	count          uint64 // of the elements in value
	variable       uint64 // the member id that an attribute refers to
	bounds         bpindex.Range

	method   []byte // of compression, or empty
	metadata []byte
	stored   uint64 // the cells of the dimensions that id 11 replaced
	counts   []int  // of a compressed block, in the order in which zfp got them, with any time dimension
}

type axis struct{ count, size, start uint64 }

const (
	idValue      = 0
	idMin        = 1
	idMax        = 2
	idEntry      = 3
	idDimensions = 4
	idVariable   = 5
	idPayload    = 6
	idFile       = 7
	idTime       = 8
	idBitmap     = 9 // which statistics id 10 has
	idStatistics = 10
	idTransform  = 11
	idMinMax     = 12

	setHeaderSize = 5
)

// set reads the next set of an entry into s. It returns an error if Sheaf does not
// support the entry. Damage is recorded in the decoder instead.
func (d *decoder) set(s *set, t bpindex.Type, attribute bool) error {
	*s = set{typ: t, bounds: bpindex.UnknownRange(), axes: s.axes[:0], value: s.value[:0], method: s.method[:0], metadata: s.metadata[:0], counts: s.counts[:0]}
	d.skip(1)
	defer d.leave(d.enter(d.number(4)))
	var least, bitmap uint64
	hasMin := false
	for d.at < d.end && d.err == nil {
		switch id := d.number(1); id {
		case idValue:
			s.hasValue, s.count = true, 1
			if attribute && len(s.axes) > 0 && s.typ != bpindex.String {
				s.count = s.axes[0].count
			}
			s.value = d.values(s.value[:0], s.typ, s.count)
		case idMin:
			least, hasMin = d.bound(s.typ), true
		case idMax:
			if greatest := d.bound(s.typ); hasMin {
				s.bounds = s.typ.RangeBetween(least, greatest)
			}
		case idEntry:
			s.entry = d.offset()
		case idDimensions:
			d.axes(s)
		case idVariable:
			s.variable = d.number(d.idSize)
		case idPayload:
			s.payload = d.offset()
		case idFile:
			s.file = uint32(d.number(4))
		case idTime:
			s.time = uint32(d.number(4))
		case idBitmap:
			bitmap = d.number(4)
		case idStatistics:
			d.statistics(s, bitmap)
		case idTransform:
			d.transform(s)
			if err := checkType(s.typ); err != nil {
				return err
			}
		case idMinMax:
			d.minMax(s)
		default:
			return codec.Unsupported("its index has the unknown characteristic %d", id)
		}
	}
	return nil
}

func (d *decoder) bound(t bpindex.Type) uint64 {
	if !t.Ordered() {
		d.skip(uint64(elementSize(t)))
		return 0
	}
	return d.number(t.Size())
}

// axes reads
//
//	u8 axes | u16 length | for each: u64 count, u64 global size, u64 start
func (d *decoder) axes(s *set) {
	n := d.number(1)
	d.skip(2)
	for s.axes = s.axes[:0]; n > 0 && d.err == nil; n-- {
		s.axes = append(s.axes, axis{d.number(8), d.number(8), d.number(8)})
	}
}

// cells wraps around for a block that is too large, which is refused later.
func (s *set) cells() uint64 {
	n := uint64(1)
	for _, a := range s.axes {
		n *= a.count
	}
	return n
}

// transform reads
//
//	u8 length, method | u8 type | dimensions | u16 length, metadata
//
// ADIOS 1 describes the compressed bytes in the rest of the set, and the array here.
func (d *decoder) transform(s *set) {
	s.method = append(s.method[:0], d.take(int(d.number(1)))...)
	t := d.typeCode()
	if s.hasValue && t != s.typ {
		d.fail("a value changes its type")
	}
	s.typ, s.stored = t, s.cells()
	d.axes(s)
	s.counts = s.counts[:0]
	for _, a := range s.axes {
		s.counts = append(s.counts, int(min(a.count, bpindex.MaxBytes)))
	}
	s.metadata = append(s.metadata[:0], d.str()...)
}

// minMax reads
//
//	u16 pieces | min | max | if several: u8 | u64 | u16 for each axis | min and max of each
func (d *decoder) minMax(s *set) {
	pieces := d.number(2)
	s.bounds = s.typ.RangeBetween(d.bound(s.typ), d.bound(s.typ))
	if pieces > 1 {
		d.skip(1 + 8 + 2*uint64(len(s.axes)) + 2*pieces*uint64(s.typ.Size()))
	}
}

// statistics reads ADIOS 1's list of those whose bits are set.
func (d *decoder) statistics(s *set, bitmap uint64) {
	const hasMin, hasMax, hasCount, hasSum, hasSquares, hasHistogram, hasFinite = 1, 2, 4, 8, 16, 32, 64
	if !s.typ.Ordered() {
		// Their length depends on the writer's long double, and nothing follows them.
		d.at = d.end
		return
	}
	statistic := func(bit uint64, size int, absent uint64) uint64 {
		if bitmap&bit == 0 {
			return absent
		}
		return d.number(size)
	}
	bounds := s.typ.RangeBetween(statistic(hasMin, s.typ.Size(), 0), statistic(hasMax, s.typ.Size(), 0))
	// A smaller count shows that cells were left out, and they may be infinite.
	whole := uint32(statistic(hasCount, 4, s.cells())) == uint32(s.cells())
	statistic(hasSum, 8, 0)
	statistic(hasSquares, 8, 0)
	if bitmap&hasHistogram != 0 {
		breaks := d.number(4)
		d.skip(8 + 8 + 4*(breaks+1) + 8*breaks)
	}
	if statistic(hasFinite, 1, 1) != 0 && whole && bitmap&(hasMin|hasMax) == hasMin|hasMax {
		s.bounds = bounds
	}
}

// valueRange returns the range of the block's elements.
func (s *set) valueRange() bpindex.Range {
	if s.hasValue {
		return s.typ.RangeOfValue(s.value)
	} else if string(s.method) == "zfp" {
		return bpindex.UnknownRange() // the bounds are those of the values before they were rounded
	}
	return s.bounds
}
