package plan

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"math"
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
)

// Missing returns the values that mark a cell of v as missing, by the attributes that are exported.
// See [reader.Variable.MissingValues].
func (p *Plan) Missing(v *Variable) []any {
	if p.lastValues {
		return v.MissingValues()
	}
	return v.MissingValuesAt(p.Steps[len(p.Steps)-1])
}

// defaultFills has the value that netCDF4 masks in a variable that has no _FillValue. It masks none in
// bytes. The types of 64 bits are left out: given a _FillValue, xarray would round all their values.
var defaultFills = map[bpindex.Type]float64{
	bpindex.Int16: -32767, bpindex.Uint16: 65535, bpindex.Int32: -2147483647, bpindex.Uint32: 4294967295,
	bpindex.Float32: 9.9692099683868690e+36, bpindex.Float64: 9.9692099683868690e+36,
}

var errReadEnough = errors.New("the limit on reading is reached")

// AvoidDefaultFills finds a _FillValue that no cell has for each variable whose data hold netCDF's default
// fill value, so that readers do not mask those data. It reads the integers whose range leaves that in doubt.
// Once it has read mostBytes, it leaves the remaining ones of those without a _FillValue.
func (p *Plan) AvoidDefaultFills(ctx context.Context, mostBytes int64) (err error) {
	for _, v := range p.Variables {
		value, masked := defaultFills[v.Type()]
		if !p.NetCDF || !masked || v.spare != nil || p.Missing(v) != nil {
			continue
		}
		least, greatest, known := v.bounds()
		switch spare := v.outsideRange(); {
		case known && (value < least || value > greatest):
		case v.isFloat() && !known:
		case v.isFloat(), spare != nil && (value == least || value == greatest):
			v.spare = spare
		default:
			v.spare, err = p.unusedNear(ctx, v, int64(value), &mostBytes)
			if err != nil && !errors.Is(err, errReadEnough) {
				return err
			}
		}
	}
	return nil
}

func (v *Variable) isFloat() bool { return v.Type() == bpindex.Float32 || v.Type() == bpindex.Float64 }

func (v *Variable) bounds() (least, greatest float64, known bool) {
	low, high := v.Range()
	if low == nil {
		return 0, 0, false
	}
	return bpindex.Float(low), bpindex.Float(high), true
}

// outsideRange returns NaN for floats. For integers it returns a value that the index shows no cell
// to have, or nil. It also returns nil if xarray, which masks in floats, would round some cell.
func (v *Variable) outsideRange() any {
	if v.isFloat() {
		return v.Convert(math.NaN())[0]
	}
	const exact = 1 << 53
	least, greatest, known := v.bounds()
	if !known || least <= -exact+1 || greatest >= exact-1 {
		return nil
	}
	// Unwritten cells are zero.
	if fitting := v.Convert([]float64{min(least, 0) - 1, max(greatest, 0) + 1, least - 1}); fitting != nil && bpindex.Float(fitting[0]) != 0 {
		return fitting[0]
	}
	return nil
}

// unusedNear returns an integer near value that no exported cell of v has. It returns nil if no cell has
// value itself, or if none is left. value is at one end of the type's range.
func (p *Plan) unusedNear(ctx context.Context, v *Variable, value int64, bytesLeft *int64) (any, error) {
	const window = 1 << 16
	first := value - window + 1
	if value < 0 {
		first = value - 1
	}
	used := make([]bool, window)
	mark := func(n int64) {
		if n >= first && n < first+window {
			used[n-first] = true
		}
	}
	mark(0) // unwritten cells
	if err := p.eachInteger(ctx, v, bytesLeft, mark); err != nil || !used[value-first] {
		return nil, err
	}
	if free := slices.Index(used, false); free >= 0 {
		return v.Convert(first + int64(free))[0], nil
	}
	return nil, nil
}

// eachInteger visits the written cells of a variable that has integers of 16 or 32 bits.
// It takes what it reads from bytesLeft, and returns errReadEnough if they do not suffice.
func (p *Plan) eachInteger(ctx context.Context, v *Variable, bytesLeft *int64, visit func(int64)) error {
	for i := 0; i < len(v.ChosenSteps) && v.Kind() == bpindex.Scalar; i++ {
		value, err := v.ScalarAt(v.ChosenSteps[i])
		if err != nil {
			return err
		}
		visit(int64(bpindex.Float(value)))
	}
	decode := map[bpindex.Type]func([]byte) int64{
		bpindex.Int16:  func(b []byte) int64 { return int64(int16(binary.LittleEndian.Uint16(b))) },
		bpindex.Uint16: func(b []byte) int64 { return int64(binary.LittleEndian.Uint16(b)) },
		bpindex.Int32:  func(b []byte) int64 { return int64(int32(binary.LittleEndian.Uint32(b))) },
		bpindex.Uint32: func(b []byte) int64 { return int64(binary.LittleEndian.Uint32(b)) },
	}[v.Type()]
	var buffer []byte
	return v.Arrays(ctx, func(a *Array) error {
		for row := range a.Steps {
			regions, _, err := a.Regions(p.Source, row)
			if err != nil {
				return err
			}
			for slab := range a.SlabsOf(regions) {
				buffer = slices.Grow(buffer[:0], slab.Cells()*a.Cell)[:slab.Cells()*a.Cell]
				*bytesLeft -= int64(max(len(buffer), 4096)) // no read costs less than a page
				if *bytesLeft < 0 {
					return errReadEnough
				}
				if err := a.Read(ctx, p.Source, buffer, row, slab); err != nil {
					return err
				}
				for cell := range slices.Chunk(buffer, a.Cell) {
					visit(decode(cell))
				}
			}
		}
		return nil
	})
}

// missingAttributes returns the attributes by which netCDF's readers mask a dataset of v. There is
// only one _FillValue, so missing_value has the other values. It also has those that the writer put there.
func (p *Plan) missingAttributes(v *Variable) (attributes []Property) {
	missing := p.Missing(v)
	if missing == nil && v.spare != nil {
		return []Property{{FillAttribute, v.spare}}
	} else if missing == nil {
		return nil
	}
	attributes = []Property{{FillAttribute, missing[0]}}
	others := missing[1:]
	if slices.ContainsFunc(v.Convert(p.attribute(v, missingAttribute)), func(n any) bool { return Identical(n, missing[0]) }) {
		others = missing
	}
	switch len(others) {
	case 0:
		return attributes
	case 1:
		return append(attributes, Property{missingAttribute, others[0]})
	}
	return append(attributes, Property{missingAttribute, typed(others)})
}

// fitsWhole reports whether all of an attribute's value is among v's missing values.
func (v *Variable) fitsWhole(value any) bool {
	n := 1
	if list := reflect.ValueOf(value); list.Kind() == reflect.Slice {
		n = list.Len()
	}
	return len(v.Convert(value)) == n
}

func encode(number any) []byte {
	bits, _ := binary.Append(nil, binary.LittleEndian, number) // it fails only for what is no number
	return bits
}

// Identical compares two strings, or two numbers by their bits: a NaN equals itself, and -0 is not 0.
func Identical(a, b any) bool {
	if _, ok := a.(string); ok {
		return a == b
	}
	return bytes.Equal(encode(a), encode(b))
}
