// Package dft computes discrete Fourier transforms at their exact length, in O(n log n)
// whatever the length's factors. The way depends on the length alone, so a result does
// not depend on what was transformed before.
package dft

import (
	"math"
	"math/bits"

	"github.com/sheaf/sheaf/layouts/h5ad/internal/dsp"
)

// keptBytes bounds the tables that are kept for lengths that may come again.
const keptBytes = 16 << 20

// A Transformer has the tables and scratch space of one goroutine. Its zero value is ready.
type Transformer struct {
	plans         map[int]*plan
	kept, last    int // the bytes in plans, and the length of the last real signal
	spare, padded Buffer
}

// A plan has the tables of one length, each made when it is first needed.
type plan struct {
	chirp, filter dsp.Complexes // Bluestein's
	roots         dsp.Complexes
	twiddles      []float64
	band          bandPlan
}

func (t *Transformer) plan(n int) *plan {
	p := t.plans[n]
	if p == nil {
		if t.plans == nil {
			t.plans = map[int]*plan{}
		}
		p = new(plan)
		t.plans[n] = p
	}
	return p
}

func (t *Transformer) table(n int) dsp.Complexes {
	t.kept += 16 * n
	return new(Buffer).Sized(n)
}

// A Buffer is space for complex numbers that is used again and again.
type Buffer struct{ values []float64 }

// Sized returns n numbers, of any value.
func (b *Buffer) Sized(n int) dsp.Complexes {
	const gap = 72 // keeps the two parts out of each other's cache sets
	if len(b.values) < 2*n+gap {
		b.values = make([]float64, max(2*n+gap, len(b.values)*5/4))
	}
	return dsp.Complexes{Re: b.values[:n], Im: b.values[n+gap:][:n]}
}

// Forward replaces x by its transform. That of x.Swapped() is the inverse, times the length.
func (t *Transformer) Forward(x dsp.Complexes) {
	if vectorLength(len(x.Re)) {
		t.stockham(x)
	} else {
		t.bluestein(x)
	}
}

// vectorLength reports whether the kernels take a length directly.
func vectorLength(n int) bool { return n&(n-1) == 0 || n%16 == 0 && smooth(n) }

// smooth reports whether no prime factor of n is over 31.
func smooth(n int) bool {
	for factor := 2; factor <= 31; factor++ {
		for n%factor == 0 {
			n /= factor
		}
	}
	return n == 1
}

// stockham splits off the fours first, which leaves long vectors to the other factors.
func (t *Transformer) stockham(x dsp.Complexes) {
	n := len(x.Re)
	from, to := x, t.spare.Sized(n)
	for left, factor := n, 3; left > 1; {
		switch {
		case left%4 == 0:
			p := t.plan(left)
			if p.twiddles == nil {
				p.twiddles = dsp.Twiddles(left)
				t.kept += 8 * len(p.twiddles)
			}
			dsp.Radix4(to, from, p.twiddles, n/left)
			from, to, left = to, from, left/4
		case left == 2:
			dsp.Radix2(from.Re)
			dsp.Radix2(from.Im)
			left = 1
		case left%factor == 0:
			dsp.Radix(to, from, t.roots(left), factor, n/left)
			from, to, left = to, from, left/factor
		default:
			factor += 2
		}
	}
	if n > 0 && &from.Re[0] != &x.Re[0] {
		copy(x.Re, from.Re)
		copy(x.Im, from.Im)
	}
}

// roots returns the powers of exp(-2 pi i / n).
func (t *Transformer) roots(n int) dsp.Complexes {
	p := t.plan(n)
	if p.roots.Re == nil {
		p.roots = t.table(n)
		for k := 0; k <= n/2; k++ {
			sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(n))
			p.roots.Re[(n-k)%n], p.roots.Im[(n-k)%n] = cos, sin
			p.roots.Re[k], p.roots.Im[k] = cos, -sin
		}
	}
	return p.roots
}

// bluestein makes the transform a convolution with a chirp, whose length is a power of two.
func (t *Transformer) bluestein(x dsp.Complexes) {
	n := len(x.Re)
	size := 1 << bits.Len(uint(2*n-2))
	p := t.plan(n)
	if p.chirp.Re == nil {
		p.chirp, p.filter = t.table(n), t.table(size)
		for i := range n {
			sin, cos := math.Sincos(chirpAngle(i, n))
			p.chirp.Re[i], p.chirp.Im[i] = cos, -sin
			for _, at := range [...]int{i, (size - i) & (size - 1)} {
				p.filter.Re[at], p.filter.Im[at] = cos/float64(size), sin/float64(size)
			}
		}
		t.stockham(p.filter)
	}
	padded := t.padded.Sized(size)
	dsp.Multiply(padded.Cut(0, n), x, p.chirp)
	padded.Cut(n, size).Clear()
	t.convolve(padded, p.filter)
	dsp.Multiply(x, padded, p.chirp)
}

// chirpAngle reduces the square first, which keeps the angle exact for long signals.
func chirpAngle(i, n int) float64 {
	return math.Pi * float64(int64(i)*int64(i)%int64(2*n)) / float64(n)
}

// convolve takes the transform of a filter, over its length.
func (t *Transformer) convolve(x, filter dsp.Complexes) {
	t.stockham(x)
	dsp.Multiply(x, x, filter)
	t.stockham(x.Swapped())
}

// begin comes before the work on a real signal. However large the tables of one length are,
// they stay for as long as it is repeated.
func (t *Transformer) begin(n int) {
	if n != t.last && t.kept > keptBytes {
		t.plans, t.kept = nil, 0
	}
	t.last = n
}

// A Real is the transform of a real signal. One of even length is held as the transform of
// half as many complex numbers, and only the bins that are asked for are worked out.
type Real struct {
	buffer   Buffer
	z, roots dsp.Complexes
	n        int
}

// Real makes r the transform of a signal that is not empty.
func (t *Transformer) Real(r *Real, signal []float64) {
	r.n = len(signal)
	t.begin(r.n)
	if r.n%2 == 1 {
		r.z = r.buffer.Sized(r.n)
		copy(r.z.Re, signal)
		clear(r.z.Im)
		t.Forward(r.z)
		return
	}
	r.z = r.buffer.Sized(r.n / 2)
	dsp.Deinterleave(r.z, signal)
	t.Forward(r.z)
	r.roots = t.roots(r.n)
}

// Doubled fills to with twice the bins from first on, which end at half the length or before.
func (r *Real) Doubled(to dsp.Complexes, first int) {
	if r.n%2 == 0 {
		dsp.Untangle(to, r.z, r.roots, first)
		return
	}
	for i := range to.Re {
		to.Re[i], to.Im[i] = 2*r.z.Re[first+i], 2*r.z.Im[first+i]
	}
}

// A bandPlan has Bluestein's tables for convolutions of half the usual length.
type bandPlan struct{ chirp, forward, inverse dsp.Complexes }

// NarrowEnvelope fills to with the length of a signal times the magnitude of its analytic
// signal in the bins from first up to end. It does nothing, and returns false, unless that
// is faster than whole transforms: where they would be Bluestein's, and the band is narrow.
//
// Only the band's bins come out of the one convolution and go into the other, so both can be
// shorter. The chirps between them cancel, and phases do not show in a magnitude.
func (t *Transformer) NarrowEnvelope(to, signal []float64, first, end int) bool {
	n, bins := len(signal), end-first
	size := 1 << bits.Len(uint(n-1))
	if vectorLength(n) || n+bins-1 > size {
		return false
	}
	t.begin(n)
	p, z := t.bandPlan(n, size), t.padded.Sized(size)
	copy(z.Re, signal)
	clear(z.Re[n:])
	clear(z.Im)
	dsp.Multiply(z.Cut(0, n), z, p.chirp.Cut(first, first+n))
	t.convolve(z, p.forward)
	// The filter doubles each bin to take over the share of its negative twin, which these lack.
	if first == 0 {
		z.Re[0], z.Im[0] = z.Re[0]/2, z.Im[0]/2
	}
	if last := bins - 1; 2*(end-1) == n {
		z.Re[last], z.Im[last] = z.Re[last]/2, z.Im[last]/2
	}
	z.Cut(bins, size).Clear()
	t.convolve(z, p.inverse)
	dsp.Magnitudes(to, z)
	return true
}

func (t *Transformer) bandPlan(n, size int) *bandPlan {
	p := &t.plan(n).band
	if p.chirp.Re != nil {
		return p
	}
	*p = bandPlan{t.table(n + n/2), t.table(size), t.table(size)}
	for i := range p.chirp.Re {
		sin, cos := math.Sincos(chirpAngle(i, n))
		p.chirp.Re[i], p.chirp.Im[i] = cos, -sin
	}
	scale := float64(size)
	for lag := 1 - n; lag <= size-n; lag++ {
		i, at, opposite := max(lag, -lag), lag&(size-1), -lag&(size-1)
		p.forward.Re[at], p.forward.Im[at] = 2*p.chirp.Re[i]/scale, -2*p.chirp.Im[i]/scale
		p.inverse.Re[opposite], p.inverse.Im[opposite] = p.chirp.Re[i]/scale, p.chirp.Im[i]/scale
	}
	t.stockham(p.forward)
	t.stockham(p.inverse)
	return p
}
