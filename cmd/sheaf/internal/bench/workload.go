// Package bench times Sheaf on the workloads by which it is compared with ADIOS
// and parallel HDF5: in real processes, through the public API, checking the
// values afterwards. docs/reference/performance.md has the method.
package bench

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/partition"
)

// Names lists the workloads.
var Names = []string{"bulk", "durable", "overlap", "small", "wide", "ghosts", "checkpoint", "read", "read-cold", "slice", "open", "export", "export-gzip", "export-link", "copy", "copy-small", "diff", "diff-close"}

var writing = Names[:7]

// A Workload is float64 arrays, indexed (z, y, x), of which each writer has a slab.
type Workload struct {
	Name string
	// Ranks do the work that is timed. If that is reading, Writers go first.
	Ranks, Writers   int
	Steps, Variables int
	Block            [3]int
	// Ghosts is the depth of the cells around a block in memory, which are not written.
	Ghosts      int
	Files       int
	Compression int
	// Async closes steps with CloseAsync, which may hold Buffer bytes.
	Async  bool
	Buffer int64
	// Pause stands for the simulation's work between steps.
	Pause time.Duration
	// Profile, with ".RANK.pprof" added, names a CPU profile of each rank's timed part.
	Profile string
	// Cold skips the memory warm-up.
	Cold bool
	// Unchecked skips the reading back of an output that is only the input of a workload.
	Unchecked bool
	// Nudge is added to each value that is written.
	Nudge float64
	// Path is the output. Run writes one of its own, unless this names one to read.
	Path string
}

// New returns the workload of that name. With 0 ranks it has its own number. scale
// multiplies the depth of a block, or the steps of small, wide, checkpoint and open.
func New(name string, ranks int, scale float64) (Workload, error) {
	scaled := func(n int) int { return max(1, int(float64(n)*scale+0.5)) }
	w := Workload{Name: name, Ranks: cmp.Or(ranks, 1), Writers: 2, Steps: 8, Variables: 4, Block: [3]int{scaled(64), 256, 256}}
	switch name {
	case "bulk", "durable", "read", "read-cold":
		w.Ranks = cmp.Or(ranks, 2)
	case "ghosts":
		w.Ranks, w.Ghosts = cmp.Or(ranks, 2), 2
	case "checkpoint":
		w.Ranks, w.Steps, w.Variables, w.Block = cmp.Or(ranks, 2), scaled(200), 10, [3]int{8, 32, 32}
	case "overlap":
		w.Ranks, w.Pause = cmp.Or(ranks, 2), 100*time.Millisecond
	case "wide":
		w.Ranks, w.Steps, w.Variables, w.Block = cmp.Or(ranks, 32), scaled(20), 10, [3]int{8, 32, 32}
	case "slice", "export", "export-link", "copy", "diff", "diff-close":
	case "export-gzip":
		w.Block[0] = scaled(8)
	case "small":
		w.Ranks = cmp.Or(ranks, 2)
		fallthrough
	case "open", "copy-small":
		w.Steps, w.Variables, w.Block = scaled(1000), 50, [3]int{2, 8, 8}
	default:
		return w, fmt.Errorf("there is no workload %q: there are %v", name, Names)
	}
	if w.writes() {
		w.Writers = w.Ranks
	}
	if name != "open" && commands[name] == nil && w.box(w.Ranks-1).Empty() || strings.HasPrefix(name, "diff") && w.Ranks > 1 {
		return w, fmt.Errorf("%s has no work for %d ranks", name, w.Ranks)
	}
	return w, nil
}

func (w *Workload) writes() bool { return slices.Contains(writing, w.Name) }
func (w *Workload) shape() []int { return []int{w.Writers * w.Block[0], w.Block[1], w.Block[2]} }

// box returns what a rank writes or reads of each variable.
func (w *Workload) box(rank int) partition.Box {
	if w.Name == "read" || w.Name == "read-cold" {
		return partition.Block(w.shape(), []int{1, w.Ranks, 1}, rank)
	}
	box := partition.Block(w.shape(), []int{w.Ranks, 1, 1}, rank)
	if w.Name == "slice" {
		box.Start[1], box.Count[1] = w.Block[1]/2, 1
	}
	return box
}

// memory returns the shape in which a rank holds a box of one variable.
func (w *Workload) memory(box partition.Box) [3]int {
	return [3]int{box.Count[0] + 2*w.Ghosts, box.Count[1] + 2*w.Ghosts, box.Count[2] + 2*w.Ghosts}
}

// heldCells returns the cells of that shape.
func (w *Workload) heldCells(box partition.Box) int {
	m := w.memory(box)
	return m[0] * m[1] * m[2]
}

// row returns a row of a variable, without its ghost cells. z and y count from the box's start.
func (w *Workload) row(data []float64, box partition.Box, v, z, y int) []float64 {
	m, g := w.memory(box), w.Ghosts
	return data[((v*m[0]+z+g)*m[1]+y+g)*m[2]+g:][:box.Count[2]]
}

// An output is a run of the workload's steps under one name.
type output struct {
	path         string
	first, steps int
}

// outputs returns what a workload writes: one output, or for a checkpoint one for each step.
func (w *Workload) outputs() []output {
	if w.Name != "checkpoint" {
		return []output{{w.Path, 0, w.Steps}}
	}
	list := make([]output, w.Steps)
	for n := range list {
		list[n] = output{filepath.Join(filepath.Dir(w.Path), fmt.Sprintf("%d-%s", n, filepath.Base(w.Path))), n, 1}
	}
	return list
}

func (w *Workload) totalBytes() int {
	return 8 * w.Steps * w.Variables * partition.Whole(w.shape()).Cells()
}

// stepBytes returns what a rank writes or reads in one step.
func (w *Workload) stepBytes(rank int) int { return 8 * w.Variables * w.box(rank).Cells() }

func variableName(v int) string { return fmt.Sprintf("v%02d", v) }

// value is a smooth field with noise in its low bits, from integer arithmetic alone,
// so that any language gets the same bits.
func (w *Workload) value(v, step, z, y, x int) float64 {
	if x == 0 && y == w.Block[1]/2 {
		return -float64(step + 1)
	}
	arch := func(t int) uint64 { return uint64(t % 256 * (256 - t%256)) }
	h := uint64(((v*w.Writers*w.Block[0]+z)*w.Block[1]+y)*w.Block[2]+x) + 0x9e3779b97f4a7c15
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	smooth := arch(x+16*v) + arch(y+32) + arch(z+64)
	return float64(int64(smooth<<36+(h^h>>31)>>24)) / (1 << 50)
}

// eachRow visits the rows of every dz-th plane of a box of all variables, until that fails.
func (w *Workload) eachRow(data []float64, box partition.Box, dz int, visit func(row []float64, v, z, y int) error) error {
	for v := range w.Variables {
		for z := 0; z < box.Count[0]; z += dz {
			for y := range box.Count[1] {
				if err := visit(w.row(data, box, v, z, y), v, box.Start[0]+z, box.Start[1]+y); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (w *Workload) fill(data []float64, box partition.Box) error {
	return w.eachRow(data, box, 1, func(row []float64, v, z, y int) error {
		for x := range row {
			row[x] = w.value(v, 0, z, y, x) + w.Nudge
		}
		return nil
	})
}

// compare checks every dz-th plane and dx-th column of a step.
func (w *Workload) compare(data []float64, box partition.Box, step, dz, dx int) error {
	return w.eachRow(data, box, dz, func(row []float64, v, z, y int) error {
		for x := 0; x < len(row); x += dx {
			if row[x] != w.value(v, step, z, y, x) {
				return fmt.Errorf("step %d: %s has a wrong value at [%d, %d, %d]", step, variableName(v), z, y, x)
			}
		}
		return nil
	})
}
