package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/selection"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// A Search prints the matches of a query. [Search.Prepare] comes first.
type Search struct {
	Steps *selection.Range
	Box   selection.List
	// Show names further variables or components to print for each match.
	Show []string
	// Limit, unless 0, is the most matches to find.
	Limit int
	// Count prints only how many there are.
	Count bool
	// TrustRanges is that of [reader.Query].
	TrustRanges bool
	// NoGuard is that of a [Dump].
	NoGuard bool

	file      *reader.File
	query     *reader.Query
	selectors [][]reader.Selector // for each step
	sum       reader.Searched
	limited   bool
	lacking   int // the chosen steps that lack a variable
}

var errEnough = errors.New("the limit is reached")

// run calls print for each match.
func (s *Search) run(ctx context.Context, print func(reader.Match) error) error {
	printed := 0
	visit := func(m reader.Match) error {
		s.limited = printed == s.Limit && s.Limit > 0
		if s.limited {
			return errEnough
		}
		printed++
		return print(m)
	}
	if s.Count {
		visit = nil
	}
	for _, selectors := range s.selectors {
		sum, err := s.query.Run(ctx, visit, selectors...)
		s.sum = reader.Searched{Matches: s.sum.Matches + sum.Matches, Steps: s.sum.Steps + sum.Steps, Blocks: s.sum.Blocks + sum.Blocks, Skipped: s.sum.Skipped + sum.Skipped}
		if s.limited {
			s.sum.Matches--
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// Prepare checks the condition, the steps and the box before anything is printed. It resolves
// the box for each step that is searched, since the shape may change.
func (s *Search) Prepare(f *reader.File, condition string) (err error) {
	if s.query, err = f.Query(condition, s.Show...); err != nil {
		return err
	}
	s.file, s.query.TrustRanges = f, s.TrustRanges
	chosen, err := s.Steps.Steps(f.Steps())
	if err != nil {
		return err
	}
	variables := s.query.Variables()
	array := slices.IndexFunc(variables, func(v *reader.Variable) bool { return v.Kind() == bpindex.Global })
	if s.Box != nil && array < 0 {
		return errors.New("the query has no global array, so a box does not apply to it")
	}
	steps, err := s.query.Steps(chosen)
	if err != nil {
		return err
	}
	for _, step := range chosen {
		if slices.ContainsFunc(variables, func(v *reader.Variable) bool { _, ok := v.StepFor(step); return !ok }) {
			s.lacking++
		}
	}
	for _, step := range steps {
		selectors := []reader.Selector{reader.Step(step)}
		if s.Box != nil {
			box, _, err := s.Box.Resolve(s.query.Shape(step))
			if err != nil {
				return fmt.Errorf("step %d: %s: %w", step, s.query.Names()[array], err)
			}
			selectors = append(selectors, reader.Box(box.Start, box.Count))
		}
		s.selectors = append(s.selectors, selectors)
	}
	return nil
}

// Summary says what the search found, and what it saved.
func (s *Search) Summary() string {
	matches := fmt.Sprintf("%d matches", s.sum.Matches)
	if s.sum.Matches == 1 {
		matches = "1 match"
	}
	if s.limited {
		matches = "stopped after " + matches
	}
	summary := fmt.Sprintf("%s in %s; skipped %d of %s", matches, text.Counted(s.sum.Steps, "step"), s.sum.Skipped, text.Counted(s.sum.Blocks, "block"))
	if s.lacking > 0 {
		summary += fmt.Sprintf("; left out %s without one of the variables", text.Counted(s.lacking, "step"))
	}
	return summary
}

// Text prints a line for each match, or the count.
func (s *Search) Text(ctx context.Context, w io.Writer) error {
	out, names := buffered(w), s.query.Names()
	err := s.run(ctx, func(m reader.Match) error {
		fmt.Fprint(out, stepTitle(s.file, m.Step))
		if m.Block >= 0 {
			fmt.Fprintf(out, ", block %d", m.Block)
		}
		if len(m.Index) > 0 {
			fmt.Fprintf(out, "  [%s]", appendIndex(nil, m.Index, ", "))
		}
		for i, name := range names {
			fmt.Fprintf(out, "  %s=%v", text.Name(name), m.Values[i])
		}
		return out.WriteByte('\n')
	})
	if err == nil && s.Count {
		fmt.Fprintln(out, s.sum.Matches)
	}
	return cmp.Or(err, out.Flush()) // the matches before an error are valid
}

// CSV prints a header, and a line for each match.
func (s *Search) CSV(ctx context.Context, w io.Writer) error {
	var (
		out   = buffered(w)
		own   = []string{"step"}
		names []string
	)
	for i, v := range s.query.Variables() {
		names = append(names, text.GuardFormulas.Unless(s.NoGuard).CSVCell(s.query.Names()[i]))
		if v.Kind() == bpindex.Local {
			own = []string{"step", "block"}
		}
	}
	partial := len(partialSteps(s.file)) > 0
	if partial {
		own = slices.Insert(own, 1, "partial")
	}
	fmt.Fprintln(out, csvHeader(own, s.query.Axes(), names))
	return cmp.Or(s.run(ctx, func(m reader.Match) error {
		line := strconv.AppendInt(out.AvailableBuffer(), int64(m.Step), 10)
		if partial {
			line = append(line, ',', '0'+byte(min(1, len(s.file.Missing(m.Step)))))
		}
		if m.Block >= 0 {
			line = strconv.AppendInt(append(line, ','), int64(m.Block), 10)
		}
		if len(m.Index) > 0 {
			line = appendIndex(append(line, ','), m.Index, ",")
		}
		_, err := out.Write(append(csvFloats.appendAll(append(line, ','), m.Values), '\n'))
		return err
	}), out.Flush())
}

// JSON prints one object, which docs/reference/script-output.md describes.
func (s *Search) JSON(ctx context.Context, w io.Writer) error {
	out, printed := buffered(w), 0
	fmt.Fprintf(out, `{"variables":%s,`, jsonValue(s.query.Names()))
	if !s.Count {
		fmt.Fprint(out, `"matches":[`)
	}
	err := s.run(ctx, func(m reader.Match) error {
		line := fmt.Appendf(out.AvailableBuffer(), "%s\n {\"step\":%d,", comma(printed), m.Step)
		if len(s.file.Missing(m.Step)) > 0 {
			line = append(line, `"partial":true,`...)
		}
		printed++
		if m.Block >= 0 {
			line = fmt.Appendf(line, `"block":%d,`, m.Block)
		}
		line = appendIndex(append(line, `"index":[`...), m.Index, ",")
		_, err := out.Write(append(jsonFloats.appendAll(append(line, `],"values":[`...), m.Values), "]}"...))
		return err
	})
	if err != nil {
		return cmp.Or(err, out.Flush())
	}
	if !s.Count {
		fmt.Fprint(out, "],\n")
	}
	fmt.Fprintf(out, `"count":%d,"limited":%t,"steps":%d,"blocks":%d,"skipped_blocks":%d}`+"\n", s.sum.Matches, s.limited, s.sum.Steps, s.sum.Blocks, s.sum.Skipped)
	return out.Flush()
}

// appendAll appends real numbers, with commas between them.
func (e *exactFloats) appendAll(dst []byte, values []any) []byte {
	for i, value := range values {
		dst = append(dst, comma(i)...)
		if x := reflect.ValueOf(value); x.CanFloat() {
			dst = e.append(dst, x.Float())
		} else {
			dst = fmt.Append(dst, value)
		}
	}
	return dst
}
