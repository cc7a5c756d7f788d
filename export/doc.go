// Package export converts a BP output to HDF5 or netCDF-4, or its meshes to VTKHDF.
//
// The layout is the plain one, which keeps every value and attribute:
//
//	/NAME              constant shape, scalar or string: one dataset, steps first
//	/NAME/STEP         a global array whose shape changes
//	/NAME/STEP/BLOCK   a local array
//
// Names that the layout adds begin with _sheaf_.
//
// Package plan decides what is exported, with its names, dimensions and coordinates. A sink
// writes that plan: the one here for HDF5 and netCDF-4, internal/xdmf for XDMF, and internal/vtkhdf for VTKHDF.
//
// libhdf5 runs on one thread, so it writes only the structure and what is small.
// Large arrays go through a store: filled in from outside the library, compressed
// on all cores, or linked to where they are. Of an array that is mostly unwritten, only
// the written chunks are stored.
//
// The package only reads its source, and writes nothing but the target, its
// sidecar and temporaries beside it. It needs cgo and libhdf5; without cgo it still builds,
// and [Available] says what is missing.
package export
