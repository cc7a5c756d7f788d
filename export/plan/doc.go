// Package plan decides what an export holds: which variables, steps and cells, where each
// lies in the tree of groups, and what it means: its dimensions, coordinates and times, whether
// it is a constant, and which of its values are missing.
//
// [New] reads only the index. [Plan.FindCoordinates] then settles the shapes that netCDF gets, for
// which it compares some values, and [Plan.Walk] lists the groups and datasets with their attributes.
//
// A sink writes a [Plan] in one format. Package export has the sinks for HDF5, netCDF and XDMF,
// and libsheaf gives the same objects to xarray. The package only reads its source, and
// needs neither cgo nor libhdf5. It is public so that both can import it, and may change in any
// release: programs should call package export.
package plan
