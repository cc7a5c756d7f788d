package reader

import "github.com/sheaf/sheaf/bpindex"

// MaxError returns how far the variable's values, in any step, may be from those that were first
// written. It is zero unless a writer or a copy has rounded them within an error bound.
func (v *Variable) MaxError() bpindex.MaxError {
	stated := func(key string) float64 {
		a, _ := v.Attribute(key)
		value, _ := a.Value.(float64)
		return value
	}
	return bpindex.MaxError{Absolute: stated(bpindex.AbsoluteErrorAttribute), Relative: stated(bpindex.RelativeErrorAttribute)}
}
