//go:build !linux

package sysmem

// AdviseHugePages does nothing here.
func AdviseHugePages([]byte) {}
