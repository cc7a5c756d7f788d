//go:build !amd64 || purego

package kernel

func placesFast([]uint32, []byte, byte, byte) (n, done int) { return 0, 0 }
func censusFast([]byte, byte) (c Census, done int)          { return c, 0 }
