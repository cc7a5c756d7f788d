//go:build !amd64 || purego

package kernel

func finiteRangeFast[T FloatBits]([]T) (lo, hi int64, done int) {
	_, _, unsigned := format[T]()
	return unsigned, -unsigned, 0
}

func roundFast[T FloatBits](_, _ []T, _ *grid[T]) (done int) { return 0 }
func shuffleFast(_, _ []byte, _ int) (done int)              { return 0 }
