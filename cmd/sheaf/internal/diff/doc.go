// Package diff compares two outputs by what they mean: the values that each variable and attribute
// has in each step. The format, the compression and the decomposition of a global array do not count.
//
// It reads on all cores, in slabs of bounded size, and passes over the regions that neither output
// has written. The result does not depend on the number of cores.
package diff
