//go:build !linux

package storage

import (
	"io/fs"
	"os"
)

func allocate(*os.File, int64, int64) error { return nil }

func punch(*os.File, int64, int64) error { return nil }

func startWriteback(*os.File, int64, int64) {}

func clone(_, _ *os.File) bool { return false }

func dropCache(*os.File) {}

func willRead(*os.File, int64, int64) {}

// StillNames reports cheaply that path leads to the file that info describes. False proves nothing.
func (FS) StillNames(string, fs.FileInfo) bool { return false }
