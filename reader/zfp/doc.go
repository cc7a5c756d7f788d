// Package zfp lets package reader read the blocks that ADIOS has compressed with zfp. It is apart
// because it needs cgo. Import it for that effect alone:
//
//	import _ "github.com/sheaf/sheaf/reader/zfp"
//
// It loads libzfp when an output first has such a block, from SHEAF_ZFP if that is set.
package zfp
