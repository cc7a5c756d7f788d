// Package text has the phrasing that messages share, and spells names and numbers for
// terminals, JSON and CSV.
package text

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Counted returns a number and its noun, as in "1 step" and "2 steps".
func Counted[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// AppendFloat appends the fewest digits that give back a float of 32 or 64 bits. A whole
// number has no point, and an exponent only if it is too large for its digits to be exact.
func AppendFloat(b []byte, x float64, bits int) []byte {
	form, exact := byte('f'), float64(1<<53)
	if bits == 32 {
		exact = 1 << 24
	}
	if size := max(x, -x); size != 0 && size < 1e-6 || size > exact {
		form = 'e'
	}
	return strconv.AppendFloat(b, x, form, -1, bits)
}

// longestGuess bounds the work, which grows with the product of two lengths.
const longestGuess = 100

// Nearest returns the end of a message about an unknown name, as in `: the nearest is "x"`.
// It ignores case, and is empty if there is nothing to offer.
func Nearest(name string, known []string) string {
	name = strings.ToLower(name)
	nearest, least := "", longestGuess
	for _, k := range known {
		if max(len(name), len(k)) > longestGuess {
			continue
		}
		// The name may have been typed without its group.
		lower := strings.ToLower(k)
		distance := min(levenshtein.ComputeDistance(name, lower), levenshtein.ComputeDistance(name, path.Base(lower)))
		if distance < least {
			nearest, least = k, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return fmt.Sprintf(": the nearest is %q", nearest)
}
