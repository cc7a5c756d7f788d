// Package fit has the one rule for storing a number in the type that was asked for.
// It touches nothing but its arguments.
package fit
