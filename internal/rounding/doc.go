// Package rounding applies an error bound to floats before they are compressed. The result is ordinary
// floats whose low bits are zero, so no reader has anything to undo. It touches no file.
package rounding
