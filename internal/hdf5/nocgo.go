//go:build !cgo

package hdf5

import (
	"context"
	"errors"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/partition"
)

var errNoCgo = errors.New("this program was built without cgo, so it cannot write HDF5: " +
	"install a C compiler, pkg-config and libhdf5 (on Debian: gcc pkg-config libhdf5-dev) " +
	"and rebuild with CGO_ENABLED=1")

// Available says that HDF5 is missing from this build, and how to get it.
func Available() error { return errNoCgo }

// These stand in for the real API, so that callers need no build tags.
type (
	File struct {
		direct   *storage.File
		writable bool
		heapSize int64
	}
	Dataset struct{}
)

func Create(string, Style) (*File, error)                                 { return nil, errNoCgo }
func Open(string) (*File, error)                                          { return nil, errNoCgo }
func (*File) Read(string, partition.Box, any) error                       { return errNoCgo }
func (*File) CreateGroup(string) error                                    { return errNoCgo }
func (*File) CreateDataset(string, []int, any, Storage) (*Dataset, error) { return nil, errNoCgo }

func (*File) SetAttribute(_, _ string, _ any) error          { return errNoCgo }
func (*File) SetASCIIAttribute(_, _, _ string) error         { return errNoCgo }
func (*File) CreateSoftLink(_, _ string) error               { return errNoCgo }
func (*File) MakeScales(context.Context, []Scale) error      { return errNoCgo }
func (*File) Close() error                                   { return errNoCgo }
func (*Dataset) Write(partition.Box, []byte) error           { return errNoCgo }
func (*Dataset) WriteValues(partition.Box, any) error        { return errNoCgo }
func (*Dataset) WriteChunk([]int, []byte) error              { return errNoCgo }
func (*Dataset) Offset() (int64, error)                      { return 0, errNoCgo }
func (*Dataset) Close() error                                { return errNoCgo }
func Edit(string) (*File, error)                             { return nil, errNoCgo }
func (*File) NewArray(string, Plan) (*Array, error)          { return nil, errNoCgo }
func (*File) OpenArray(string) (*Array, error)               { return nil, errNoCgo }
func (*File) List(string) ([]Entry, error)                   { return nil, errNoCgo }
func (*File) Has(string) bool                                { return false }
func (*File) Attributes(string) (map[string]any, error)      { return nil, errNoCgo }
func (*File) SetComment(_, _ string) error                   { return errNoCgo }
func (*File) Comment(string) (string, error)                 { return "", errNoCgo }
func (*File) AttributeNamed(_, _ string) (any, error)        { return nil, errNoCgo }
func (*File) Delete(string) error                            { return errNoCgo }
func (*File) DeleteAttribute(_, _ string) error              { return errNoCgo }
func (*File) Copy(*File, string) error                       { return errNoCgo }
func (*File) reserve(int) (int64, error)                     { return 0, errNoCgo }
func (*Array) Read(int, int, ...string) ([]Cells, error)     { return nil, errNoCgo }
func (*Array) Resize(int) error                              { return errNoCgo }
func (*Array) Close() error                                  { return errNoCgo }
func (*Array) putChunk(*chunkJob) error                      { return errNoCgo }
func (*Array) getChunk(int, []byte) ([]byte, uint32, error)  { return nil, 0, errNoCgo }
func (*Array) locate(int, int) ([]location, error)           { return nil, errNoCgo }
func (*File) CopyAttributes(*File, string) error             { return errNoCgo }
func (*Array) CheckStored() error                            { return errNoCgo }
func (*File) OpenArrays(string, ...string) ([]*Array, error) { return nil, errNoCgo }
