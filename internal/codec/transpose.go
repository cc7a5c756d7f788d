package codec

// Shuffle moves byte j of element i to j*n + i, for n elements of a size.
func Shuffle(dst, src []byte, size int) {
	n, done := len(src)/size, 0
	switch size {
	case 1:
		done = copy(dst, src)
	case 4:
		done = shuffle4(dst, src, n)
	case 8, 16:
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
