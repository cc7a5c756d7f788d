package worker

import (
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/partition"
)

// Put adds a block of an array to a step. It does not copy data, which must stay
// unchanged until the step's Close or Flush returns. A rank may put any number of
// blocks of a variable, empty ones too. A Put that fails has no effect.
//
// A variable keeps its type, kind, order and number of axes in all steps. Its name is stored as
// it is first given, and another spelling, such as "/T" for "T", then means the same variable. Only
// if one rank puts both spellings in one step are they two variables. See also [Options.ExactNames].
func Put[T bpindex.Element](s *Step, name string, data []T, layout Layout) error {
	return s.put(name, func(name string) error { return s.w.putArray(name, bpindex.TypeOf[T](), mem.Bytes(data), &layout) })
}

// PutScalar adds a single number to a step. If several ranks put one, all are
// kept, and readers give the lowest rank's by default.
func PutScalar[T bpindex.Element](s *Step, name string, value T) error {
	var b [16]byte
	return s.put(name, func(name string) error { return s.w.putScalar(name, bpindex.TypeOf[T](), mem.Append(b[:0], value)) })
}

// PutString is PutScalar for UTF-8 text of up to [bpindex.MaxText] bytes.
func PutString(s *Step, name, value string) error {
	return s.put(name, func(name string) error {
		if err := bpindex.CheckText(value); err != nil {
			return fmt.Errorf("the string %w", err)
		}
		return s.w.putScalar(name, bpindex.String, []byte(value))
	})
}

func (s *Step) put(name string, add func(name string) error) error {
	if err := s.usable(); err != nil {
		return err
	}
	var err error
	if !s.w.names.expects(name) {
		err = bpindex.CheckName(name)
	}
	if err == nil {
		err = add(name)
	}
	if err != nil {
		return s.errorf("%s: %w", brief(name), err)
	}
	return nil
}

func (w *Writer) putScalar(name string, t bpindex.Type, value []byte) error {
	d := w.buffered
	variable, err := d.variable(&w.names, bpindex.Definition{Name: name, Type: t}, nil)
	if err != nil {
		return err
	}
	d.values = append(d.values, value...)
	w.addPayload(&native.Payload{Variable: variable, Data: d.values[len(d.values)-len(value):]})
	return nil
}

func (w *Writer) putArray(name string, t bpindex.Type, data []byte, l *Layout) error {
	if err := l.check(t, len(data)/t.Size()); err != nil {
		return err
	}
	def := bpindex.Definition{Name: name, Type: t, Kind: l.kind, Dims: len(l.count), ColumnMajor: l.columnMajor}
	if f, ok := setting(w, &w.fills, name); ok {
		def.Fill = f.value
		if f.Type != t {
			return fmt.Errorf("it is %s, and its fill value is %s", t, f.Type)
		}
	}

	d := w.buffered
	axes := func(list []int) []int { return d.axes(list, def.Dims, l.columnMajor) }
	p := native.Payload{Box: partition.Box{Start: axes(l.start), Count: axes(l.count)}, Data: data}
	var shape []int
	switch l.kind {
	case bpindex.Global:
		shape = axes(l.shape)
	case bpindex.Joined:
		shape = axes(l.count)
		shape[0] = 0
	}
	var err error
	if p.Variable, err = d.variable(&w.names, def, shape); err != nil {
		return err
	}
	if p.Level, p.Rounding, err = w.compressionOf(&def); err != nil {
		return err
	}
	switch empty := p.Box.Empty(); {
	case empty && !w.emptyBlocks:
		return nil
	case empty:
		p.Data = nil // it may hold ghost cells
	case l.ghosts:
		surround(&p, axes(l.memory), axes(l.offset))
	}
	w.addPayload(&p)
	return nil
}

// surround notes that p's block begins at offset in an array of shape memory.
func surround(p *native.Payload, memory, offset []int) {
	// Ghost cells along the slowest axis alone leave the block in one piece.
	if slices.Equal(memory[1:], p.Box.Count[1:]) {
		row := len(p.Data) / memory[0]
		p.Data = p.Data[offset[0]*row:][:p.Box.Count[0]*row]
		return
	}
	for d := range offset {
		offset[d] = p.Box.Start[d] - offset[d]
	}
	p.Memory = partition.Box{Start: offset, Count: memory}
}
