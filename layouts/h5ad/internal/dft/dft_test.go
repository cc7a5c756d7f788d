package dft

import (
	"fmt"
	"math"
	"math/bits"
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
)

func TestEveryWayAgreesWithGonumsRealTransform(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	lengths := []int{997, 1024, 1500, 2048, 2 * 1009, 4096, 5120, 8192, 32 * 31, 32 * 45, 64 * 77}
	for n := range 130 {
		lengths = append(lengths, n+1)
	}
	var transformer Transformer
	var r Real
	for _, n := range lengths {
		signal := make([]float64, n)
		for i := range signal {
			signal[i] = random.NormFloat64()
		}
		transformer.Real(&r, signal)
		got := new(Buffer).Sized(n/2 + 1)
		r.Doubled(got, 0)
		for k, want := range fourier.NewFFT(n).Coefficients(nil, signal) {
			if c := complex(got.Re[k], got.Im[k]) / 2; !(cmplx.Abs(c-want) < 1e-11*float64(n)) {
				t.Fatalf("bin %d of %d is %v, not %v", k, n, c, want)
			}
		}
	}
}

func TestNarrowEnvelopesAgreeWithGonumsWholeTransforms(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var transformer Transformer
	for _, n := range []int{3, 5, 6, 7, 12, 23, 25, 33, 34, 63, 70, 97, 150, 409} {
		signal, got, fft := make([]float64, n), make([]float64, n), fourier.NewCmplxFFT(n)
		for i := range signal {
			signal[i] = 1 + random.NormFloat64()
		}
		spectrum, widest := fourier.NewFFT(n).Coefficients(nil, signal), 1<<bits.Len(uint(n))-n+1
		for _, bins := range []int{1, 2, min(widest, len(spectrum)), min(widest+1, len(spectrum))} {
			for _, first := range []int{0, (len(spectrum) - bins) / 2, len(spectrum) - bins} {
				if done := transformer.NarrowEnvelope(got, signal, first, first+bins); done != (bins <= widest) {
					t.Fatalf("%d bins of %d were taken: %v", bins, n, done)
				} else if !done {
					continue
				}
				z := make([]complex128, n)
				for k := first; k < first+bins; k++ {
					z[k] = spectrum[k]
					if k != 0 && 2*k != n {
						z[k] *= 2
					}
				}
				for i, want := range fft.Sequence(nil, z) {
					if !(math.Abs(got[i]-cmplx.Abs(want)) < 1e-11*float64(n)) {
						t.Fatalf("sample %d of %d, with %d bins from %d, is %v, not %v", i, n, bins, first, got[i], cmplx.Abs(want))
					}
				}
			}
		}
	}
}

func BenchmarkForward(b *testing.B) {
	for _, n := range []int{6, 12, 20, 30, 90, 150, 600, 12000, 2560, 4096, 4099, 5120, 8192, 25600, 100003} {
		var t Transformer
		x := new(Buffer).Sized(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				t.Forward(x)
			}
		})
	}
}
