// Package xdmf is the sink for XDMF: XML that shows the datasets of an HDF5 export as time series
// on rectilinear meshes. [LayOut] takes the grids from the description in package mesh, and [Write] writes them.
//
// XDMF has two libraries, which accept different things: ParaView has a reader for
// each, and VisIt uses the older. The package keeps to what they all read alike.
// It reads the coordinates from the plan's source, and opens no file.
package xdmf
