//go:build !linux

package mem

func total() int { return 0 }

// AdviseHugePages does nothing here.
func AdviseHugePages([]byte) {}
