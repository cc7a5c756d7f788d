package plot

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// fewestTicks is always allowed: thinning so few could leave one, which shows no scale.
const fewestTicks = 5

// A tick is a mark at a place from 0 to 1. A minor one has no label.
type tick struct {
	place float64
	label string
}

// ticks returns up to about the given number of marks at round indices.
func (a axis) ticks(most int) []tick {
	first, last := big.NewRat(int64(a.first), 1), big.NewRat(int64(a.last), 1)
	return roundTicks(first, last, most, true, func(index *big.Rat) float64 { return a.place(int(index.Num().Int64())) })
}

// ticks returns marks at round values, of which up to about the given number have labels.
func (c scale) ticks(most int) []tick {
	if c.blank {
		return nil
	}
	if c.curved() && c.high/c.low >= 10 {
		return c.decades(most)
	}
	low, high := decimal(c.low), decimal(c.high)
	span := new(big.Rat).Sub(high, low)
	return roundTicks(low, high, most, c.whole && c.high-c.low >= 1, func(v *big.Rat) float64 {
		if c.curved() {
			f, _ := v.Float64()
			return c.place(f)
		}
		offset := new(big.Rat).Sub(v, low)
		place, _ := offset.Quo(offset, span).Float64()
		return place
	})
}

// decimal returns v as it is printed, so that a scale from 0.1 has a tick at 0.1.
func decimal(v float64) *big.Rat {
	r, _ := new(big.Rat).SetString(strconv.FormatFloat(v, 'e', -1, 64))
	return r
}

// roundTicks marks the multiples of the least of 1, 2 or 5 times a power of ten that
// has few enough from low to high. It works in fractions, because a span may be
// too large for a float, or a step too small.
func roundTicks(low, high *big.Rat, most int, whole bool, place func(*big.Rat) float64) []tick {
	span := new(big.Rat).Sub(high, low)
	exponent := len(span.Num().String()) - len(span.Denom().String()) - 3
	if whole {
		exponent = max(exponent, 0)
	}
	for ; ; exponent++ {
		for _, mantissa := range []int{1, 2, 5} {
			step, _ := new(big.Rat).SetString(fmt.Sprintf("%de%d", mantissa, exponent))
			first, last := floor(new(big.Rat).Neg(low), step), floor(high, step)
			count := new(big.Int).Add(first, last).Int64() + 1
			if count > int64(max(most, fewestTicks)) {
				continue
			}
			ticks, digits := make([]tick, count), make([]string, count)
			for i := range ticks {
				n := new(big.Int).Sub(big.NewInt(int64(i)), first)
				ticks[i].place = place(new(big.Rat).Mul(new(big.Rat).SetInt(n), step))
				digits[i] = n.Mul(n, big.NewInt(int64(mantissa))).String()
			}
			for i, label := range labels(digits, exponent) {
				ticks[i].label = label
			}
			return ticks
		}
	}
}

func floor(v, step *big.Rat) *big.Int {
	quotient := new(big.Rat).Quo(v, step)
	return new(big.Int).Div(quotient.Num(), quotient.Denom())
}

// labels writes integers times ten to the exponent, all in the same notation: with
// an exponent only if that spares several zeros.
func labels(integers []string, exponent int) []string {
	longest := 0
	for _, digits := range integers {
		longest = max(longest, len(strings.TrimPrefix(digits, "-")))
	}
	scientific := exponent > 3 && longest+exponent > 6 || longest+exponent < -2
	written := make([]string, len(integers))
	for i, digits := range integers {
		value, _ := new(big.Rat).SetString(digits + "e" + strconv.Itoa(exponent))
		label := value.FloatString(max(0, -exponent))
		if scientific && digits == "0" {
			label = digits
		} else if scientific {
			point := strings.IndexAny(digits, "123456789") + 1
			mantissa := strings.TrimSuffix(strings.TrimRight(digits[:point]+"."+digits[point:], "0"), ".")
			label = mantissa + "e" + strconv.Itoa(exponent+len(digits)-point)
		}
		written[i] = strings.ReplaceAll(label, "-", "−")
	}
	return written
}

// decades labels powers of ten: every few if there are many, and with their doubles
// and halves if there are few.
func (c scale) decades(most int) (ticks []tick) {
	low, high := math.Log2(c.low)/math.Log2(10), math.Log2(c.high)/math.Log2(10)
	every, labelled := 1, []int{1}
	for _, every = range []int{1, 2, 5, 10, 20, 50, 100, 200} {
		if high-low < float64(every*max(most, fewestTicks)) {
			break
		}
	}
	if high-low < 2.5 {
		labelled = []int{1, 2, 5}
	}
	for exponent := int(math.Floor(low)) - 1; exponent <= int(high)+1; exponent++ {
		for mantissa := 1; mantissa <= 9 && exponent%every == 0; mantissa++ {
			text := strconv.Itoa(mantissa) + "e" + strconv.Itoa(exponent)
			v, _ := strconv.ParseFloat(text, 64) // zero or infinite beyond the floats
			switch {
			case v < c.low || v > c.high:
			case !slices.Contains(labelled, mantissa):
				if high-low < 8 && every == 1 {
					ticks = append(ticks, tick{place: c.place(v)})
				}
			case low > -4 && high < 6 || v == 1:
				ticks = append(ticks, tick{c.place(v), strconv.FormatFloat(v, 'f', -1, 64)})
			default:
				ticks = append(ticks, tick{c.place(v), strings.ReplaceAll(text, "-", "−")})
			}
		}
	}
	return ticks
}
