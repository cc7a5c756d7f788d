package xdmf

import (
	"context"
	"math"
	"reflect"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/reader"
)

// A span is what is exported of an axis of some length.
type span struct{ length, start, count, stride int }

// An axisSource gives the positions along an axis: from an array if it has one that fits,
// and otherwise evenly.
type axisSource struct {
	array           *reader.Variable
	origin, spacing float64
	stated          bool
}

type axisKey struct {
	axisSource
	span
	step int // of the array
}

func (c *layout) axisSources(v *plan.Variable, step int) []axisSource {
	origin, spacing := c.perAxis(v, "origin", step), c.perAxis(v, "spacing", step)
	axisSources := make([]axisSource, v.Axes())
	for d := range axisSources {
		r := axisSource{spacing: 1}
		if origin != nil {
			r.origin = origin[d]
		}
		if spacing != nil {
			r.spacing = spacing[d]
		}
		if v.AxisNames != nil {
			r.array = c.Visible(v, v.AxisNames[d])
		}
		r.stated = origin != nil || spacing != nil || r.array != nil
		axisSources[d] = r
	}
	return axisSources
}

// perAxis returns an attribute's number for each stored axis in a step, or nil.
func (c *layout) perAxis(v *plan.Variable, key string, step int) []float64 {
	value := c.AttributeAt(v, key, step)
	if value == nil {
		return nil
	}
	numbers := finite(value)
	if len(numbers) == 1 {
		numbers = slices.Repeat(numbers, v.Axes())
	}
	if len(numbers) != v.Axes() || key == "spacing" && slices.Contains(numbers, 0) {
		c.remark("the XDMF file ignores %q: it needs 1 or %d finite numbers, and no spacing of zero", v.TreeName+"/"+key, v.Axes())
		return nil
	}
	if v.ColumnMajor() {
		slices.Reverse(numbers)
	}
	return numbers
}

func (c *layout) axis(ctx context.Context, r axisSource, step int, s span) (Axis, error) {
	key := axisKey{axisSource: r, span: s}
	if r.array != nil {
		// Use the latest coordinates at or before this step, or else the first that were written.
		steps := r.array.Steps()
		after, _ := slices.BinarySearch(steps, step+1)
		key.step = steps[max(0, after-1)]
	}
	if axis, ok := c.axes[key]; ok {
		return axis, nil
	}
	positions, err := c.readPositions(ctx, r.array, key.step, s)
	if err != nil {
		return Axis{}, err
	}
	for i := len(positions); i < s.count; i++ {
		// The conversion keeps the sum from being fused, so that all processors agree.
		positions = append(positions, r.origin+float64(r.spacing*float64(s.start+i*s.stride)))
	}
	c.axes[key] = newAxis(positions)
	return c.axes[key], nil
}

// readPositions returns nil if there is no array, or it does not fit.
func (c *layout) readPositions(ctx context.Context, v *reader.Variable, step int, s span) (positions []float64, err error) {
	if v == nil {
		return nil, nil
	}
	if size := v.Type().Size(); v.Kind() == bpindex.Global && slices.Equal(v.Shape(step), []int{s.length}) {
		cells := make([]byte, s.count*size)
		err := c.Source.ReadBytes(ctx, cells, v.Name(), reader.Step(step), reader.Box([]int{s.start}, []int{s.count}), reader.Stride([]int{s.stride}))
		if err != nil {
			return nil, err
		}
		for cell := range slices.Chunk(cells, size) {
			positions = append(positions, finite(v.Type().Decode(cell))...)
		}
	}
	if len(positions) != s.count || !monotonic(positions) {
		c.remark("the XDMF file ignores %q: it needs a finite position for each point of its axis, rising or falling", v.Name())
		return nil, nil
	}
	return positions, nil
}

func monotonic(x []float64) bool {
	for i := 1; i < len(x); i++ {
		if x[i] == x[i-1] || x[i] > x[i-1] != (x[1] > x[0]) {
			return false
		}
	}
	return true
}

// finite converts a real number or a list of them. It returns nil for anything else.
func finite(value any) (numbers []float64) {
	v, float := reflect.ValueOf(value), reflect.TypeFor[float64]()
	if v.Kind() == reflect.Slice {
		for i := range v.Len() {
			numbers = append(numbers, finite(v.Index(i).Interface())...)
			if len(numbers) <= i {
				return nil
			}
		}
	} else if v.IsValid() && v.CanConvert(float) {
		if x := v.Convert(float).Float(); !math.IsNaN(x) && !math.IsInf(x, 0) {
			return []float64{x}
		}
	}
	return numbers
}
