package predicate

import (
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/internal/mem"
)

// Judging a single value by its range must agree with testing it.
func FuzzQuery(f *testing.F) {
	for _, seed := range []string{"T > 300 && P <= 2", `!(1 < "a b" < 1e40) or isnan(x)`, "x != -.5e-400", "((x"} {
		f.Add(seed, int64(2))
		f.Add(seed, int64(-1)) // which is missing
	}
	f.Fuzz(func(t *testing.T, text string, value int64) {
		e, err := Parse(text)
		if err != nil {
			return
		}
		for kind := range tests {
			c, err := e.Bind(slices.Repeat([]Variable{{Type: kind, Missing: []any{kind.Decode(mem.Bytes([]int64{-1})[:kind.Size()])}}}, len(e.Names)))
			if err != nil && strings.Contains(err.Error(), "missing") {
				continue
			} else if err != nil {
				t.Fatal(err)
			}
			cell := mem.Bytes([]int64{value})[:kind.Size()]
			var o Outlook
			for variable := range e.Names {
				o = o.And(c.Exactly(variable, kind.Decode(cell)))
			}
			mayMatch, mayMiss := c.Judge(o)
			if match := (&Evaluator{Condition: c}).Match(3, slices.Repeat([][]byte{cell}, len(e.Names)))[2]; mayMatch != match || mayMiss == match {
				t.Fatalf("%s: the %s %v matches: %t, and was judged %t, %t", text, kind, kind.Decode(cell), match, mayMatch, mayMiss)
			}
		}
	})
}
