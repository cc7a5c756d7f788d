package reader

import (
	"context"
	"slices"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
)

// Read returns the selected elements of a variable of type T, in row-major
// order. A scalar gives one. Cells that nobody wrote have the fill value, and
// where blocks overlap the later one wins.
func Read[T bpindex.Element](ctx context.Context, f *File, name string, selectors ...Selector) ([]T, error) {
	p, err := planFor[T](f, name, selectors)
	if err != nil {
		return nil, err
	}
	// A sparse array can be far larger than its file, and Go cannot recover
	// from a failed allocation.
	if p.size() > float64(mem.Total()) {
		return nil, p.errorf("the selection is %.0f bytes, more than the memory that this process may use: read it by boxes", p.size())
	}
	values := mem.Huge[T](int(p.size()) / p.Type().Size())
	if err := p.read(ctx, mem.Bytes(values)); err != nil {
		return nil, err
	}
	return values, nil
}

// ReadInto is Read into a slice of exactly the right length. After an error its
// contents are not to be used.
func ReadInto[T bpindex.Element](ctx context.Context, f *File, dst []T, name string, selectors ...Selector) error {
	p, err := planFor[T](f, name, selectors)
	if err != nil {
		return err
	}
	if cells := p.size() / float64(p.Type().Size()); cells != float64(len(dst)) {
		return p.errorf("the selection is %.0f elements, and the slice has %d", cells, len(dst))
	}
	return p.read(ctx, mem.Bytes(dst))
}

// ReadBytes is ReadInto for any numeric type. The elements are little-endian.
func (f *File) ReadBytes(ctx context.Context, dst []byte, name string, selectors ...Selector) error {
	p, err := f.plan(name, selectors)
	switch {
	case err != nil:
		return err
	case p.Type() == bpindex.String:
		return p.errorf("its type is string, not a number")
	case float64(len(dst)) != p.size():
		return p.errorf("the selection is %.0f cells of %s, or %.0f bytes, and the buffer has %d bytes", p.size()/float64(p.Type().Size()), p.Type(), p.size(), len(dst))
	}
	return p.read(ctx, dst)
}

// ReadString returns the value of a string variable in one step.
func ReadString(ctx context.Context, f *File, name string, selectors ...Selector) (string, error) {
	p, err := f.plan(name, selectors)
	switch {
	case err != nil:
		return "", err
	case p.Type() != bpindex.String:
		return "", p.errorf("its type is %s, not string", p.Type())
	case len(p.steps) != 1:
		return "", p.errorf("strings are read one step at a time")
	}
	return string(p.first.blocks[p.first.chosen[0]].Value), context.Cause(ctx)
}

// A plan is a read of some steps. Only the first is looked up in advance, so that
// a long range needs no more memory than one step.
type plan struct {
	*Variable
	*request
	steps []int
	first *selection
}

func (f *File) plan(name string, selectors []Selector) (p plan, err error) {
	if p.Variable, err = f.Variable(name); err != nil {
		return p, err
	}
	p.request = newRequest(selectors)
	if p.steps, err = p.stepsIn(p.request); len(p.steps) > 0 {
		p.first, err = p.selection(p.request, p.steps[0])
	}
	return p, err
}

func planFor[T bpindex.Element](f *File, name string, selectors []Selector) (plan, error) {
	p, err := f.plan(name, selectors)
	if t := bpindex.TypeOf[T](); err == nil && t != p.Type() {
		return p, p.errorf("its type is %s, not %s", p.Type(), t)
	}
	return p, err
}

// size returns the bytes in all steps, which may be too many for an int.
func (p plan) size() float64 {
	if p.first == nil {
		return 0
	}
	return float64(len(p.steps)) * float64(p.first.size())
}

func (p plan) read(ctx context.Context, dst []byte) (err error) {
	for i, step := range p.steps {
		s := p.first
		if i > 0 {
			if s, err = p.selection(p.request, step); err != nil {
				return err
			}
		}
		if !slices.Equal(s.Count, p.first.Count) {
			return s.errorf(step, "its shape is %v, and in step %d %v: read one step at a time, or a box", s.Count, p.first.step, p.first.Count)
		}
		if err := s.read(ctx, dst[i*s.size():][:s.size()]); err != nil {
			return err
		}
	}
	return context.Cause(ctx)
}

func (p plan) errorf(format string, args ...any) error {
	if p.first == nil {
		return p.Variable.errorf(p.request.steps.first, format, args...)
	}
	return p.Variable.errorf(p.first.step, format, args...)
}
