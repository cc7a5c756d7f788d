//go:build !cgo

package zfp

import (
	"github.com/sheaf/sheaf/internal/bp/adios"
	"github.com/sheaf/sheaf/internal/codec"
)

func init() { adios.RegisterZfp(adios.ZfpDecoder{Available: Available}) }

// Available says that this build cannot load a library.
func Available() error {
	return codec.Unsupported(`it is compressed with "zfp", which needs a build of Sheaf with cgo`)
}
