package mesh

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/reader"
)

// A catalog finds an output's variables and attributes by their names without the slashes at the ends.
// Unlike the reader, it spends no time on a name that is absent.
type catalog struct {
	in         *reader.File
	variables  map[string]*reader.Variable
	attributes map[string]reader.Attribute
}

func newCatalog(in *reader.File) *catalog {
	c := &catalog{in: in, variables: map[string]*reader.Variable{}, attributes: map[string]reader.Attribute{}}
	for _, v := range in.Variables() {
		c.variables[trimmed(v.Name())] = v
	}
	for _, a := range in.Attributes() {
		c.attributes[trimmed(a.Name)] = a
	}
	return c
}

// newForeign returns the describer for the convention of another project. If an output follows several,
// as ADIOS2's gray-scott does, the first is used. Sheaf's own attributes take the place of vtk.xml and Fides.
func newForeign(in *reader.File) describer {
	c := newCatalog(in)
	if c.hasAttribute(openPMDVersion) {
		series := newPMDSeries(c)
		return func(_ context.Context, step int, d *Description) error {
			series.describe(&stepView{c, d, step})
			return nil
		}
	}
	attribute, describe := vtkXML, describeVTKXML
	if !c.hasAttribute(attribute) {
		attribute, describe = fidesModel, describeFides
	}
	if !c.hasAttribute(attribute) || c.hasAttribute(pointsKey) || c.hasAttribute(blocksKey) {
		return nil
	}
	return func(ctx context.Context, step int, d *Description) error {
		if err := describe(ctx, &stepView{c, d, step}); err != nil && !errors.Is(err, errNotYet) {
			return fmt.Errorf("the attribute %s: %w", attribute, err)
		}
		return nil
	}
}

func (c *catalog) variable(name string) *reader.Variable { return c.variables[trimmed(name)] }

func (c *catalog) hasAttribute(name string) bool { return c.attributes[name].Value != nil }

// A stepView is a catalog in one step, with the description that is being made of that step.
type stepView struct {
	*catalog
	*Description
	step int
}

// value returns an attribute's value, or nil. One that has had only one value has it in all steps.
func (s *stepView) value(name string) any {
	a := s.attributes[name]
	if s.step < a.ChangedAt {
		a, _ = s.in.AttributeAt(a.Name, s.step) // it fails only if there is no value yet
	}
	return a.Value
}

// texts returns the strings of an attribute, or nil.
func (s *stepView) texts(name string) []string {
	value := s.value(name)
	if text, ok := value.(string); ok {
		return []string{text}
	}
	list, _ := value.([]string)
	return slices.Clone(list)
}

// text returns the first string of an attribute, or "".
func (s *stepView) text(name string) string { return append(s.texts(name), "")[0] }

// numbers returns the numbers of an attribute, or nil unless all are real and finite.
func (s *stepView) numbers(name string) []float64 { return finiteNumbers(s.value(name)) }

// number returns the first number of an attribute, or else the fallback.
func (s *stepView) number(name string, fallback float64) float64 {
	return append(s.numbers(name), fallback)[0]
}

// scalarIn returns the value that the first rank gave to a scalar in a step, if that is real and finite.
func scalarIn(v *reader.Variable, step int) (*float64, error) {
	if v == nil || v.Kind() != bpindex.Scalar || !v.In(step) {
		return nil, nil
	}
	blocks, err := v.Blocks(step)
	if len(blocks) == 0 || finiteNumbers(blocks[0].Value) == nil {
		return nil, err
	}
	return &finiteNumbers(blocks[0].Value)[0], nil
}

// firstNumbers reads the first elements of a source, which must have one axis and be that long.
func (c *catalog) firstNumbers(ctx context.Context, s *Source, count int) (numbers []float64, err error) {
	v := s.Variable
	if len(s.Shape) == 1 && s.Len() >= count {
		selectors := []reader.Selector{reader.Step(s.Step), reader.Box([]int{0}, []int{count})}
		if s.Block >= 0 {
			selectors = append(selectors, reader.Block(s.Block))
		}
		cells := make([]byte, count*v.Type().Size())
		if err := c.in.ReadBytes(ctx, cells, v.Name(), selectors...); err != nil {
			return nil, err
		}
		for cell := range slices.Chunk(cells, v.Type().Size()) {
			numbers = append(numbers, finiteNumbers(v.Type().Decode(cell))...)
		}
	}
	if len(numbers) != count {
		return nil, fmt.Errorf("%s must be a 1-D array that begins with %d finite numbers", v.Name(), count)
	}
	return numbers, nil
}

// blockSources returns a source for each block that was written in a step, even of a global array.
func blockSources(v *reader.Variable, step int) ([]*Source, error) {
	blocks, err := v.Blocks(step)
	sources := make([]*Source, len(blocks))
	for i, b := range blocks {
		sources[i] = &Source{Variable: v, Step: step, Block: i, Rank: b.Rank, Shape: b.Box.Count}
	}
	return sources, err
}
