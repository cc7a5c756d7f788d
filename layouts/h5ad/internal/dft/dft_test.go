package dft

import (
	"fmt"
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

func BenchmarkForward(b *testing.B) {
	for _, n := range []int{30, 90, 150, 600, 12000, 2560, 4096, 4099, 5120, 8192, 25600, 100003} {
		var t Transformer
		x := new(Buffer).Sized(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				t.Forward(x)
			}
		})
	}
}
