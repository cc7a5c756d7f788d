package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// Remarks says what anybody who uses an output should know about it.
func Remarks(f *reader.File) (remarks []string) {
	if f.Stranded() != nil {
		remarks = append(remarks, "damaged: the journal of a later job is missing, and with it that job's steps")
	} else if !f.Finished() {
		remarks = append(remarks, "unfinished: it is being written, or its job crashed; these are the committed steps")
	}
	if why := f.Failure(); why != "" {
		remarks = append(remarks, "ended early: "+text.Name(why))
	}
	for _, err := range f.Unreadable() {
		remarks = append(remarks, "left out: "+text.Name(err.Error()))
	}
	for _, a := range f.Attributes() {
		if a.Rounded {
			remarks = append(remarks, fmt.Sprintf("rounded: attribute %s is a long double, and is given as a float64", valueText(a.Name)))
		}
	}
	partial := partialSteps(f)
	for len(partial) > 0 {
		first, n := partial[0], 1
		for n < len(partial) && partial[n] == first+n && slices.Equal(f.Missing(first+n), f.Missing(first)) {
			n++
		}
		steps := fmt.Sprintf("step %d lacks", first)
		if n > 1 {
			steps = fmt.Sprintf("steps %d to %d lack", first, first+n-1)
		}
		remarks, partial = append(remarks, fmt.Sprintf("partial: %s the ranks %s", steps, valueText(f.Missing(first)))), partial[n:]
	}
	return remarks
}

// Origin says what wrote an output, and whether its values can be checked.
func Origin(f *reader.File) string {
	checked := "with"
	if !f.Checksummed() {
		checked = "without"
	}
	return fmt.Sprintf("%s, %s checksums, group %s", text.Name(f.Format()), checked, valueText(f.Group()))
}

func partialSteps(f *reader.File) (steps []int) {
	for step := range f.Steps() {
		if len(f.Missing(step)) > 0 {
			steps = append(steps, step)
		}
	}
	return steps
}

func stepTitle(f *reader.File, step int) string {
	if len(f.Missing(step)) > 0 {
		return fmt.Sprintf("step %d (partial)", step)
	}
	return fmt.Sprintf("step %d", step)
}

// shapeText gives a variable's shape in some of its steps, with a range for each axis that changes.
func shapeText(v *Variable, steps ...int) string {
	if v.Kind() != bpindex.Global {
		return v.Kind().String()
	}
	if !v.ShapeChanges() {
		steps = steps[:1]
	}
	var lengths []string
	for d, n := range v.Shape(steps[0]) {
		least, most := n, n
		for _, step := range steps[1:] {
			least, most = min(least, v.Shape(step)[d]), max(most, v.Shape(step)[d])
		}
		lengths = append(lengths, strconv.Itoa(least))
		if least != most {
			lengths[d] += ".." + strconv.Itoa(most)
		}
	}
	return strings.Join(lengths, " x ")
}

// compressedSize returns the bytes that the chosen steps of a compressed variable take, and
// the bytes of their elements. For any other it returns zeros and lists no block.
func compressedSize(v *Variable) (stored, size int64, _ error) {
	for i := 0; i < len(v.Chosen) && v.Compressed(); i++ {
		blocks, err := v.Blocks(v.Chosen[i])
		if err != nil {
			return 0, 0, err
		}
		for _, b := range blocks {
			bytes := int64(b.Box.Cells() * v.Type().Size())
			stored, size = stored+cmp.Or(b.Stored, bytes), size+bytes
		}
	}
	return stored, size, nil
}

// notes returns a cell with what is unusual about a variable after the list given, or none.
func notes(v *reader.Variable, list ...string) []string {
	if v.Constant() {
		list = append(list, "constant")
	}
	if v.ColumnMajor() {
		list = append(list, "column-major (axes shown reversed)")
	}
	if v.HasNaN() {
		list = append(list, "has NaN")
	}
	if fill := valueText(v.Fill()); fill != valueText(v.Type().Decode(nil)) {
		list = append(list, "fill "+fill)
	}
	if list == nil {
		return nil
	}
	return []string{strings.Join(list, ", ")}
}
