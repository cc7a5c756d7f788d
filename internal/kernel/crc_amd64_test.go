//go:build !purego

package kernel

import "testing"

func TestSumPagesWithoutFolding(t *testing.T) {
	defer func(before bool) { canFold = before }(canFold)
	canFold = false
	TestSumPagesAgreesWithTheStandardLibrary(t)
}
