// Package hdf5 writes and reads HDF5 files. It is a thin layer over libhdf5, 1.10.7 or
// later, and the only code in Sheaf that calls it.
//
// Objects are named by their path in the file, and Go types stand for HDF5's:
// the sized integers and floats for their little-endian equals, complex numbers
// for the compound (r, i), and string for variable-length UTF-8.
//
// A [Dataset] is for boxes of numbers. An [Array] is for rows of any [Type]: it does
// its own filtering and its own I/O where it can, and so uses all cores.
//
// The library trusts what a file says. Where that has no checksum, in the heap and in the
// headers of the oldest format, this package checks it first.
//
// All calls run in turn, so the package is safe for concurrent
// use whether or not libhdf5 was built to be.
//
// The library is found as the pkg-config package hdf5-serial, because on Debian
// plain hdf5 may be an MPI flavour; the build tag hdf5_generic asks for hdf5
// instead. Without cgo the package still builds, and [Available] says why it
// cannot be used.
package hdf5
