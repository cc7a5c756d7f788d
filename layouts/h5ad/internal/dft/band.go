package dft

import (
	"math"
	"math/bits"

	"github.com/sheaf/sheaf/layouts/h5ad/internal/dsp"
)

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
