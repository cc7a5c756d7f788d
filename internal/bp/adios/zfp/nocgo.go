//go:build !cgo

package zfp

import (
	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
)

// Available says that this build cannot load a library.
func Available() error {
	return codec.Unsupported(`it is compressed with "zfp", which needs a build of Sheaf with cgo`)
}

// Decode fails as [Available] does.
func Decode(_, _ []byte, _ bpindex.Type, _ []int, _ map[string]string) error { return Available() }
