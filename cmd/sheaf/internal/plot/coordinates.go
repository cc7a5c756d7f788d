package plot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/partition"
)

// A coordinate is an array that gives positions to the cells of the subject.
type coordinate struct {
	*plan.Variable
	// along has the subject's axis for each of its own.
	along []int
}

// A ruler is one side of the picture. Without a coordinate, it shows indices.
type ruler struct {
	*coordinate
	// extent covers the positions in all frames.
	extent limits
}

func (r ruler) scale() scale { return scale{low: r.extent.least, high: r.extent.greatest} }

// An unfit is the reason why a coordinate cannot place the cells.
type unfit string

func (u unfit) Error() string { return string(u) }

// chooseCoordinates gives each ruler the coordinate that the plan has for it, if there is one.
func (s *subject) chooseCoordinates() {
	s.rulers = make([]ruler, len(s.axes))
	if s.kind == Series {
		if s.clock != nil && s.clock.Name() != s.variable.Name() && len(s.steps) > 1 {
			s.rulers[0].coordinate = &coordinate{Variable: s.clock}
		}
		return
	}
	var planar []*coordinate
	linear := make([][]*coordinate, len(s.axes))
	for _, c := range s.auxiliaries() {
		var spanned []int
		for i, a := range s.axes {
			if slices.Contains(c.along, a.number) {
				spanned = append(spanned, i)
			}
		}
		if len(spanned) == 2 {
			planar = append(planar, c)
		} else if len(spanned) == 1 {
			linear[spanned[0]] = append(linear[spanned[0]], c)
		}
	}
	for i, a := range s.axes {
		s.rulers[i].coordinate = s.axisCoordinate(a.number)
		if s.rulers[i].coordinate == nil && len(linear[i]) == 1 {
			s.rulers[i].coordinate = linear[i][0]
		}
	}
	switch {
	case len(planar) == 0 || s.rulers[0].coordinate != nil && s.rulers[1].coordinate != nil:
	case len(planar) > 1:
		slices.SortStableFunc(planar, func(a, b *coordinate) int { return cmp.Compare(s.direction(a), s.direction(b)) })
		if s.direction(planar[0]) == northwards {
			planar[0], planar[1] = planar[1], planar[0]
		}
		s.rulers[1].coordinate, s.rulers[0].coordinate, s.curvilinear = planar[0], planar[1], true
	case s.rulers[1].coordinate != nil: // as for heights that follow the terrain
		s.rulers[0].coordinate, s.curvilinear = planar[0], true
	}
}

// axisCoordinate returns the array that has the name of an axis, or nil.
func (s *subject) axisCoordinate(d int) *coordinate {
	c := s.plan.AxisCoordinate(s.meaning, d)
	if c == nil || c.Name() == s.variable.Name() || s.variable.Kind() != bpindex.Global {
		return nil
	}
	return &coordinate{c, []int{d}}
}

// auxiliaries returns the arrays that the subject's attribute "coordinates" names. Axes
// without names are taken to be the subject's last.
func (s *subject) auxiliaries() (found []*coordinate) {
	for _, c := range s.meaning.Coordinates {
		along := make([]int, c.Axes())
		for d := range along {
			along[d] = s.variable.Axes() - c.Axes() + d
			if c.AxisNames != nil && s.meaning.AxisNames != nil {
				along[d] = slices.Index(s.meaning.AxisNames, c.AxisNames[d])
			}
		}
		if c.Real() && c.Kind() == bpindex.Global && s.variable.Kind() == bpindex.Global && slices.Min(append(along, 0)) == 0 {
			found = append(found, &coordinate{c, along})
		}
	}
	return found
}

// The directions of a coordinate, in the order in which they are wanted.
const (
	eastwards = iota
	northwards
	undirected
)

func (s *subject) direction(c *coordinate) int {
	for _, word := range []string{s.plan.Text(c.Variable, "axis"), s.plan.Text(c.Variable, "units"), s.plan.Text(c.Variable, "standard_name"), plan.Base(c.TreeName)} {
		switch word = strings.ToLower(word); {
		case word == "x" || strings.HasSuffix(word, "_east") || strings.Contains(word, "lon"):
			return eastwards
		case word == "y" || strings.HasSuffix(word, "_north") || strings.Contains(word, "lat"):
			return northwards
		}
	}
	return undirected
}

// locate finds the rulers' extents. A ruler whose coordinate is unfit in some frame shows indices in all.
func (s *subject) locate(ctx context.Context) error {
	s.chooseCoordinates()
	for i := range s.rulers {
		s.rulers[i].extent = noLimits
	}
	for _, step := range s.frameSteps() {
		part, err := s.slice(step)
		if err != nil {
			return err
		}
		if part.absent != nil && s.kind != Series {
			continue
		}
		for i := range s.rulers {
			err := s.extend(ctx, i, part)
			if why, ok := errors.AsType[unfit](err); ok {
				s.abandon(i, why)
			} else if err != nil {
				return err
			}
		}
	}
	for i, r := range s.rulers {
		if r.coordinate != nil && !(r.extent.least < r.extent.greatest && placeable(r.extent.greatest-r.extent.least, false)) {
			s.abandon(i, unfit(r.Name()+" spans no distance that can be drawn"))
		} else if r.coordinate != nil && s.kind != Image {
			// A line that touched the frame would be hard to see.
			s.rulers[i].extent = limits{r.scale().value(-0.02), r.scale().value(1.02)}
		}
	}
	return nil
}

// extend widens a ruler to hold the cells of a frame.
func (s *subject) extend(ctx context.Context, i int, part slice) (err error) {
	r := &s.rulers[i]
	var reach []float64
	switch {
	case r.coordinate == nil:
	case s.curvilinear:
		reach, err = s.corners(ctx, i, s.thinned(part))
	case s.kind == Image:
		reach, err = s.edges(ctx, i, s.thinned(part))
	default:
		var k knots
		k, err = s.knots(ctx, part)
		reach = k.positions
	}
	if len(reach) > 0 {
		r.extent = r.extent.with(limits{slices.Min(reach), slices.Max(reach)})
	}
	return err
}

func (s *subject) abandon(i int, why unfit) {
	s.rulers[i].coordinate, s.unplaced = nil, append(s.unplaced, "by index, since "+string(why))
	if s.curvilinear {
		s.rulers[1-i].coordinate, s.curvilinear = nil, false
	}
}

// positions reads a coordinate for the cells of a slice, in the order of its own axes. All are finite.
func (s *subject) positions(ctx context.Context, c *coordinate, part slice) ([]float64, error) {
	own := slice{written: c.StepNear(part.step), Box: partition.Whole(c.along), stride: make([]int, len(c.along))}
	shape := s.variable.Shape(part.written)
	for j, d := range c.along {
		if c.Shape(own.written)[j] != shape[d] {
			return nil, unfit(fmt.Sprintf("%s has the shape %v", c.Name(), c.Shape(own.written)))
		}
		own.Start[j], own.Count[j], own.stride[j] = part.Start[d], part.Count[d], part.stride[d]
		if part.origin != nil {
			own.Start[j] += part.origin[d]
		}
	}
	in := decoder{file: s.file, variable: c.Variable.Variable}
	values, err := in.readAll(ctx, own)
	if slices.ContainsFunc(values, func(v float64) bool { return !placeable(v, false) }) {
		return nil, unfit(c.Name() + " has values that are missing or not finite")
	}
	return values, err
}

// checkOrder reports positions that neither rise nor fall all the way.
func (c *coordinate) checkOrder(positions []float64) error {
	for i := 1; i < len(positions); i++ {
		if order := cmp.Compare(positions[i-1], positions[i]); order == 0 || order != cmp.Compare(positions[0], positions[1]) {
			return unfit(c.Name() + " is not in order")
		}
	}
	return nil
}

// edges returns the borders of an image's cells along a ruler, which are their bounds or else lie halfway between their positions.
func (s *subject) edges(ctx context.Context, i int, part slice) ([]float64, error) {
	c := s.rulers[i].coordinate
	centres, err := s.positions(ctx, c, part)
	if err = cmp.Or(err, c.checkOrder(centres)); err != nil {
		return nil, err
	}
	if len(centres) < 2 {
		return nil, unfit(fmt.Sprintf("step %d has one cell along %s", part.step, c.Name()))
	}
	if edges, err := s.bounds(ctx, c, part, centres); edges != nil || err != nil {
		return edges, err
	}
	edges := make([]float64, len(centres)+1)
	for k := range edges {
		edges[k] = between(k, len(centres), func(k int) float64 { return centres[k] })
	}
	return edges, nil
}

// bounds returns the edges that a coordinate's attribute "bounds" gives its cells, or nil. Each
// cell must hold its position, and begin where the one before it ends.
func (s *subject) bounds(ctx context.Context, c *coordinate, part slice, centres []float64) ([]float64, error) {
	b, d := c.Bounds, c.along[0]
	if b == nil || !b.Real() || part.stride[d] != 1 || part.origin != nil {
		return nil, nil
	}
	written := b.StepNear(part.step)
	if !slices.Equal(b.Shape(written), []int{part.shape[d], 2}) {
		return nil, nil
	}
	in := decoder{file: s.file, variable: b.Variable}
	box := partition.Box{Start: []int{part.Start[d], 0}, Count: []int{len(centres), 2}}
	pairs, err := in.readAll(ctx, slice{written: written, Box: box, stride: []int{1, 1}})
	if err != nil {
		return nil, err
	}
	edges := make([]float64, len(centres)+1)
	for k, centre := range centres {
		from, to := min(pairs[2*k], pairs[2*k+1]), max(pairs[2*k], pairs[2*k+1])
		holds := from <= centre && centre <= to && from < to && placeable(to-from, false)
		if centres[0] > centres[1] {
			from, to = to, from
		}
		if !holds || k > 0 && math.Abs(from-edges[k]) > math.Abs(to-from)/100 {
			return nil, nil
		}
		edges[k], edges[k+1] = from, to
	}
	return edges, nil
}

// between returns the border before the k-th of n positions. At either end it goes on by half a step.
func between(k, n int, position func(int) float64) float64 {
	switch k {
	case 0:
		return position(0) - (position(1)-position(0))/2
	case n:
		return position(n-1) + (position(n-1)-position(n-2))/2
	}
	return position(k-1)/2 + position(k)/2
}

// mostKnots bounds the positions that are read for a line. It is far more than there are pixels.
const mostKnots = 1 << 18

// knots are the positions of some of a line's indices, among them the first and the last.
type knots struct {
	indices   []int
	positions []float64
}

// at returns the position of an index, which it interpolates between two knots.
func (k knots) at(index int) float64 {
	i, found := slices.BinarySearch(k.indices, index)
	if found || i == 0 || i == len(k.indices) {
		return k.positions[min(i, len(k.indices)-1)]
	}
	share := float64(index-k.indices[i-1]) / float64(k.indices[i]-k.indices[i-1])
	return k.positions[i-1] + share*(k.positions[i]-k.positions[i-1])
}

// knots returns the positions along a line, or the times of a series. There are none if its ruler shows indices.
func (s *subject) knots(ctx context.Context, part slice) (k knots, err error) {
	c := s.rulers[0].coordinate
	if c == nil {
		return k, nil
	}
	if s.kind == Series {
		for _, step := range s.steps {
			time, ok, err := s.plan.Time(s.meaning, step)
			if err != nil || !ok || !placeable(time, false) {
				return knots{}, cmp.Or[error](err, unfit(fmt.Sprintf("step %d has no %s", step, c.Name())))
			}
			k.positions = append(k.positions, time)
		}
		return knots{s.steps, k.positions}, c.checkOrder(k.positions)
	}
	own := part.along(s.axes[0].number)
	hop := divideUp(own.cells(), mostKnots)
	pieces := []slice{part.thinned(own.number, hop)}
	if (own.cells()-1)%hop != 0 {
		pieces = append(pieces, part.piece(own.number, own.cells()-1, 1))
	}
	for _, piece := range pieces {
		positions, err := s.positions(ctx, c, piece)
		if err != nil {
			return knots{}, err
		}
		for i := range positions {
			k.indices = append(k.indices, piece.Start[own.number]+i*piece.stride[own.number])
		}
		k.positions = append(k.positions, positions...)
	}
	return k, c.checkOrder(k.positions)
}
