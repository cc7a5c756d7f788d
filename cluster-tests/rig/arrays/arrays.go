// Package arrays reads whole HDF5 arrays, for tests. It is apart from package rig, which needs no cgo.
package arrays

import "github.com/sheaf/sheaf/internal/hdf5"

// Read returns all cells of an array, and how they were stored.
func Read(f *hdf5.File, path string) (hdf5.Cells, hdf5.Plan, error) {
	a, err := f.OpenArray(path)
	if err != nil {
		return hdf5.Cells{}, hdf5.Plan{}, err
	}
	defer a.Close()
	cells, err := a.Read(0, a.Rows())
	if err != nil {
		return hdf5.Cells{}, hdf5.Plan{}, err
	}
	return cells[0], a.Plan, nil
}
