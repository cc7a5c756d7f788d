// Package mesh tells which arrays of an output make up meshes: points and cells, grids, or refined blocks.
//
// A describer understands one convention, such as Sheaf's own attributes or the vtk.xml of DOLFINx, and
// turns it into a [Mesh] for each step. A mesh only refers to arrays, so it is small however large they
// are. The package only reads its source, and needs no cgo. Like package plan, it may change in any release.
package mesh
