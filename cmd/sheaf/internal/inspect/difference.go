package inspect

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/diff"
	"github.com/sheaf/sheaf/internal/text"
)

// DiffText prints what differs between two outputs, and a last line that sums it up.
func DiffText(w io.Writer, r *diff.Result) error {
	out := bufio.NewWriter(w)
	if r.Steps[0] != r.Steps[1] {
		fmt.Fprintf(out, "the numbers of steps are %d and %d\n", r.Steps[0], r.Steps[1])
	}
	different := 0
	for _, e := range r.Variables {
		entryText(out, text.Name(e.Name), e)
		if e.Differs() {
			different++
		}
	}
	for _, e := range r.Attributes {
		entryText(out, "attribute "+text.Name(e.Name), e)
	}
	scope := text.Counted(len(r.Variables), "variable")
	if different > 0 || len(r.Attributes) > 0 {
		scope = fmt.Sprintf("differences in %d of %s and in %s", different, scope, text.Counted(len(r.Attributes), "attribute"))
	} else {
		scope = "no difference in " + scope
	}
	fmt.Fprintf(out, "%s, over %s\n", scope, text.Counted(min(r.Steps[0], r.Steps[1]), "step"))
	return out.Flush()
}

func entryText(out io.Writer, name string, e *diff.Entry) {
	if e.Types != nil {
		fmt.Fprintf(out, "%s: compared by value, as the types are %s\n", name, strings.Join(e.Types, " and "))
	}
	if e.Mismatch != "" {
		fmt.Fprintf(out, "%s: %s\n", name, text.Line(e.Mismatch))
	}
	if e.Different == 0 {
		return
	}
	fmt.Fprintf(out, "%s: differs in %d of %s\n  first    %s\n", name, e.Different, text.Counted(e.Compared, "value"), differenceText(e.First))
	if e.Different > 1 {
		fmt.Fprintf(out, "  largest  %s\n", differenceText(e.Largest))
	}
}

func differenceText(d *diff.Difference) string {
	line := d.String()
	if len(d.Index) > 0 {
		line += ", " + valueText(d.Index)
	}
	line += fmt.Sprintf(": %s and %s", valueText(d.Values[0]), valueText(d.Values[1]))
	if !math.IsInf(d.Distance, 0) {
		line += fmt.Sprintf(", %.6g apart", d.Distance)
	}
	return line
}

// DiffJSON prints the result of a comparison as one line of JSON.
func DiffJSON(w io.Writer, r *diff.Result) error {
	unread := []string{}
	for _, err := range r.Unread {
		unread = append(unread, err.Error())
	}
	_, err := fmt.Fprintf(w, `{"agree":%t,"steps":%s,"variables":{%s},"attributes":{%s},"unread":%s}`+"\n",
		!r.Differs() && len(unread) == 0, jsonValue(r.Steps[:]), entriesJSON(r.Variables), entriesJSON(r.Attributes), jsonValue(unread))
	return err
}

func entriesJSON(entries []*diff.Entry) string {
	var members []string
	for _, e := range entries {
		member := fmt.Sprintf(`%s:{"agree":%t,"compared":%d,"different":%d`, jsonValue(e.Name), !e.Differs(), e.Compared, e.Different)
		if e.Types != nil {
			member += `,"types":` + jsonValue(e.Types)
		}
		if e.Mismatch != "" {
			member += `,"mismatch":` + jsonValue(e.Mismatch)
		}
		if e.Different > 0 {
			member += `,"first":` + differenceJSON(e.First) + `,"largest":` + differenceJSON(e.Largest)
		}
		members = append(members, member+"}")
	}
	return strings.Join(members, ",")
}

func differenceJSON(d *diff.Difference) string {
	var steps, block any
	if d.Steps[0] != diff.AtClose {
		steps = d.Steps[:]
	}
	if d.Block >= 0 {
		block = d.Block
	}
	return fmt.Sprintf(`{"steps":%s,"block":%s,"index":%s,"values":%s,"distance":%s}`,
		jsonValue(steps), jsonValue(block), jsonValue(d.Index), jsonValue(d.Values[:]), jsonValue(d.Distance))
}
