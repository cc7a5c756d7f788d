// Package h5ad turns vibration captures into an AnnData file, and computes features from
// that file alone.
//
// Rows are snapshots and columns are features. The captures are ragged arrays in obsm, so
// only those that exist take space. [Open] reads one capture without loading the rest.
//
// Every change is made to a copy, which is validated and then takes the file's place.
// Ground truth is kept apart: it enters neither X, obs nor any calculation.
//
// Errors match one of six kinds, such as [ErrConfiguration], with [errors.Is].
package h5ad
