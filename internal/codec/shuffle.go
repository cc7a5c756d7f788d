package codec

import "github.com/sheaf/sheaf/internal/kernel"

// Unshuffle undoes the move of byte j of element i to j*n + i, for n elements.
// Bytes after the last whole element were left in place.
func Unshuffle(dst, src []byte, element int) {
	n := len(src) / element
	copy(dst[n*element:], src[n*element:])
	// Planes are taken eight at a time for whole groups of eight elements, then four at a time, then singly.
	for j := 0; j+8 <= element && n >= 8; j += 8 {
		unshuffle8(dst[j:], src[j*n:], n, element)
	}
	for j := 0; j+4 <= element; j += 4 {
		done := 0
		if j < element&^7 {
			done = n &^ 7
		}
		a, b, c, d := src[j*n:][:n], src[(j+1)*n:][:n], src[(j+2)*n:][:n], src[(j+3)*n:][:n]
		for i := done; i < n; i++ {
			le.PutUint32(dst[i*element+j:], uint32(a[i])|uint32(b[i])<<8|uint32(c[i])<<16|uint32(d[i])<<24)
		}
	}
	for j := element &^ 3; j < element; j++ {
		for i, b := range src[j*n:][:n] {
			dst[i*element+j] = b
		}
	}
}

// unshuffleBits is unshuffle for bits, lowest first. Only whole groups of eight
// elements were moved.
func unshuffleBits(dst, src []byte, element int) {
	groups := len(src) / element / 8
	copy(dst[8*groups*element:], src[8*groups*element:])
	for j := range element {
		for g := range groups {
			var square uint64
			for bit := range 8 {
				square |= uint64(src[(8*j+bit)*groups+g]) << (8 * bit)
			}
			square = transpose(square)
			for i := range 8 {
				dst[(8*g+i)*element+j] = byte(square >> (8 * i))
			}
		}
	}
}

// transpose mirrors 8 x 8 bits, by swapping the corners of squares of 2, 4 and 8.
func transpose(x uint64) uint64 {
	swap := func(shift int, mask uint64) {
		t := (x ^ x>>shift) & mask
		x ^= t | t<<shift
	}
	swap(7, 0x00aa00aa00aa00aa)
	swap(14, 0x0000cccc0000cccc)
	swap(28, 0x00000000f0f0f0f0)
	return x
}

// Shuffle moves byte j of element i to j*n + i, for n elements of a size.
func Shuffle(dst, src []byte, size int) {
	n, done := len(src)/size, kernel.Shuffle(dst, src, size)
	switch {
	case done > 0:
	case size == 1:
		done = copy(dst, src)
	case size == 4:
		done = shuffle4(dst, src, n)
	case size == 8 || size == 16:
		for at := 0; at < size; at += 8 {
			done = shuffle8(dst[at*n:], src[min(at, len(src)):], n, size)
		}
	}
	for j := range size {
		plane := dst[j*n:][:n]
		for i := done; i < n; i++ {
			plane[i] = src[i*size+j]
		}
	}
}

// exchange swaps the bits of b under mask with those of a that lie shift higher.
func exchange(a, b uint64, shift uint, mask uint64) (uint64, uint64) {
	t := (a>>shift ^ b) & mask
	return a ^ t<<shift, b ^ t
}

const (
	evenBytes = 0x00ff00ff00ff00ff
	evenPairs = 0x0000ffff0000ffff
	lowHalf   = 0x00000000ffffffff
)

// transpose4 transposes the 4 x 4 bytes in each half of four words.
func transpose4(a, b, c, d uint64) (_, _, _, _ uint64) {
	a, c = exchange(a, c, 16, evenPairs)
	b, d = exchange(b, d, 16, evenPairs)
	a, b = exchange(a, b, 8, evenBytes)
	c, d = exchange(c, d, 8, evenBytes)
	return a, b, c, d
}

// shuffle8 does the first 8 bytes of elements, 8 at a time, and returns how many it did.
func shuffle8(dst, src []byte, n, size int) (i int) {
	for ; i+8 <= n; i += 8 {
		var w [8]uint64
		for k := range 4 {
			w[k], w[k+4] = exchange(le.Uint64(src[(i+k)*size:]), le.Uint64(src[(i+k+4)*size:]), 32, lowHalf)
		}
		w[0], w[1], w[2], w[3] = transpose4(w[0], w[1], w[2], w[3])
		w[4], w[5], w[6], w[7] = transpose4(w[4], w[5], w[6], w[7])
		for j, word := range w {
			le.PutUint64(dst[j*n+i:], word)
		}
	}
	return i
}

func shuffle4(dst, src []byte, n int) (i int) {
	for ; i+8 <= n; i += 8 {
		var w [4]uint64
		for k := range w {
			w[k] = uint64(le.Uint32(src[4*(i+k):])) | uint64(le.Uint32(src[4*(i+k+4):]))<<32
		}
		w[0], w[1], w[2], w[3] = transpose4(w[0], w[1], w[2], w[3])
		for j, word := range w {
			le.PutUint64(dst[j*n+i:], word)
		}
	}
	return i
}

// unshuffle8 undoes shuffle8, for the first whole groups of 8 among n elements.
func unshuffle8(dst, src []byte, n, size int) {
	p0, p1, p2, p3 := src[:n], src[n:][:n], src[2*n:][:n], src[3*n:][:n]
	p4, p5, p6, p7 := src[4*n:][:n], src[5*n:][:n], src[6*n:][:n], src[7*n:][:n]
	for i := 0; i+8 <= n; i += 8 {
		a, e := exchange(le.Uint64(p0[i:i+8]), le.Uint64(p4[i:i+8]), 32, lowHalf)
		b, f := exchange(le.Uint64(p1[i:i+8]), le.Uint64(p5[i:i+8]), 32, lowHalf)
		c, g := exchange(le.Uint64(p2[i:i+8]), le.Uint64(p6[i:i+8]), 32, lowHalf)
		d, h := exchange(le.Uint64(p3[i:i+8]), le.Uint64(p7[i:i+8]), 32, lowHalf)
		a, b, c, d = transpose4(a, b, c, d)
		e, f, g, h = transpose4(e, f, g, h)
		for k, word := range [...]uint64{a, b, c, d, e, f, g, h} {
			le.PutUint64(dst[(i+k)*size:], word)
		}
	}
}
