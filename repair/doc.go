// Package repair gives a crashed output the indexes and footer that the stock
// readers need. Sheaf's own reader needs no repair.
//
// It changes files only as a job of one rank that appends no step, so it is
// fenced like any other job, and can itself be cut short at any point.
package repair
