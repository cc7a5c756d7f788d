package codec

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
