// Package plot draws a variable: a line or an image with a colour bar as a PNG, or
// its steps as a GIF. It holds one frame at a time, and of a large array only about
// as many values as there are pixels. It changes no file but the target.
// The names of axes, coordinates and times are those of the exports' plan.
//
// Text, rules and colour maps come from gonum/plot's subpackages, but the layout and the
// ticks do not. Version 0.17 of its root package and plotter adds 7 MB to a program, takes
// four times the processor time for an image of 512 x 512 cells, and labels every tick from
// 300 to 300.000001 as "300".
package plot
