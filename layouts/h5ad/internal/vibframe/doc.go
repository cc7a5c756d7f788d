// Package vibframe reads a VibFrame data set, and is the only code that knows its tree:
//
//	dataset.json
//	machine=ID/machine.json, metric_catalog.json, waves.parquet, spectra.parquet
//	evaluation/, ground-truth/, ground_truth/
//
// That is a folder, or the root of a zip file. A signal table is one file, or a folder of them.
// [Part.Examine] is the first pass over such a file. It reads no samples, and says where runs
// of rows are, so that any goroutine or process can then read any of them, as often as it likes.
// Memory is bounded by the size of a Parquet page, not that of a row group.
package vibframe
