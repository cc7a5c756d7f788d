// Package vtkhdf writes the meshes of an output as a VTKHDF file, which ParaView opens as a time series.
//
// [LayOut] decides what the file holds, as a list of datasets. Each is made of pieces that can produce any
// of their rows on demand, so that datasets are written on all cores and in bounded memory. The format
// is the one in VTK's documentation, narrowed to what vtkHDFReader reads correctly.
package vtkhdf
