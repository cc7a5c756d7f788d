// Package fit has the one rule for storing a number as a float of the type that was asked for.
// It touches nothing but its arguments.
package fit
