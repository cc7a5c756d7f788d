package codec

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/sheaf/sheaf/internal/kernel"
	"github.com/sheaf/sheaf/internal/mem"
)

func BenchmarkRoundedField(b *testing.B) {
	field := make([]float64, 64*128*128)
	for i := range field {
		x, y, z := float64(i%128)/127, float64(i/128%128)/127, float64(i/128/128)/63
		field[i] = 300 + 20*(math.Sin(7*x)*math.Cos(5*y)*math.Sin(3*z+1)+math.Cos(4*x*y+z))
	}
	for _, exponent := range []int{-7, -10, -14} {
		b.Run(fmt.Sprint("2^", exponent), func(b *testing.B) {
			var e Encoder
			rounded, stored := make([]int64, PieceSize/8), 0
			b.SetBytes(int64(8 * len(field)))
			for b.Loop() {
				stored = 0
				for piece := range slices.Chunk(mem.Bytes(field), PieceSize) {
					kernel.Round(rounded, mem.View[int64](piece), kernel.Precision{Exponent: exponent})
					stored += len(e.Encode(mem.Bytes(rounded), 8, 1))
				}
			}
			b.ReportMetric(float64(8*len(field))/float64(stored), "ratio")
		})
	}
}
