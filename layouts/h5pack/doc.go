// Package h5pack writes and reads audio data sets in the layout of the h5pack tool,
// version 1.3: one HDF5 dataset for each field, with a row for each line of a CSV file.
//
//	/                       text attributes: the user's, producer and creation_date
//	/data/FIELD             (rows, ...), with the name of its parser as an attribute
//	/data/FIELD__filepath   for audio: where each row came from
//
// A data set can be split into partitions, each a complete file, which a virtual
// file joins. A .sha256 file lists their checksums.
package h5pack
