package vtkhdf

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/export/plan/mesh"
	"github.com/sheaf/sheaf/internal/mem"
)

const root = "/VTKHDF"

// version is that of the format. A reader of an earlier minor version reads all that it knows.
var version = []int64{2, 7}

// A Layout is what a VTKHDF file holds.
type Layout struct {
	// Remarks say what is left out or ignored.
	Remarks []string

	frames     []mesh.Frame
	worker     worker
	rebuilt    pieceCache
	attributes []attribute
	datasets   []*dataset
	byPath     map[string]*dataset
	// links has pairs of a soft link and its target.
	links [][2]string
	// gridFields has the names of the fields of structured grids. VTK's reader
	// caches those by name alone, so two grids must not share one.
	gridFields map[string]bool
}

type attribute struct {
	group, name string
	value       any
}

// LayOut lays out the meshes of a plan. narrowed says that its variables were chosen by name.
// It reads and checks all cells, so that a faulty mesh is refused before anything is written.
func LayOut(ctx context.Context, p *plan.Plan, narrowed bool) (*Layout, error) {
	timeline, err := mesh.Collect(ctx, p, narrowed)
	if err != nil {
		return nil, err
	}
	l := &Layout{Remarks: timeline.Remarks, frames: timeline.Frames, byPath: map[string]*dataset{}, gridFields: map[string]bool{}}
	l.worker.File = p.Source
	leftOut := listLeftOut(timeline.LeftOut)
	l.Remarks = append(l.Remarks, leftOut...)
	if len(timeline.Series) == 0 {
		reasons := slices.Insert(leftOut[:min(3, len(leftOut))], 0, "nothing to show: VTKHDF needs a real global array of 2 or 3 axes, or attributes that describe a mesh, such as mesh_points")
		reasons = append(reasons, timeline.Remarks[:min(3, len(timeline.Remarks))]...)
		return nil, errors.New(strings.Join(reasons, "; "))
	}
	return l, l.addAll(ctx, timeline.Series)
}

// addAll adds a mesh at the root, or else makes the root a composite of meshes.
func (l *Layout) addAll(ctx context.Context, all []mesh.Series) error {
	blocks := make([]*block, len(all))
	for i, s := range all {
		blocks[i] = l.newBlock(s)
	}
	if b := blocks[0]; b.refined && len(blocks) == 1 { // VTK's reader finds levels only at the root
		levels, err := b.findHierarchy(ctx)
		if err != nil {
			return err
		}
		b.levels, b.structured = levels, b.structured && levels == nil
	}
	primed := slices.ContainsFunc(blocks, (*block).needsPrimer)
	switch {
	case primed:
		l.setType(root, "PartitionedDataSetCollection")
	case len(blocks) > 1:
		l.setType(root, "MultiBlockDataSet")
	default:
		return blocks[0].add(ctx)
	}
	// The format has times in each block, but without them here the reader forgets that there are any.
	l.addTimes(root)
	names := map[string]bool{"Assembly": true, "Steps": true}
	for _, b := range blocks {
		name := uniqueName(b.name, names)
		b.at = root + "/" + name
		l.links = append(l.links, [2]string{root + "/Assembly/" + name, b.at})
	}
	// The reader takes every group at the root of a collection for a dataset, so Steps is the first primer too.
	primer := "Steps"
	for i, b := range blocks {
		if b.needsPrimer() {
			b.primerAt = root + "/" + primer
			l.set(b.primerAt, "Index", int64(i))
			primer = uniqueName("Primer", names)
		}
		if primed {
			l.set(b.at, "Index", int64(i))
		}
		if err := b.add(ctx); err != nil {
			return err
		}
	}
	return nil
}

// listLeftOut returns a remark for each reason, which names all the variables that it applies to.
func listLeftOut(reasons map[string]string) (remarks []string) {
	names := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(reasons)) {
		names[reasons[name]] = append(names[reasons[name]], fmt.Sprintf("%q", name))
	}
	for _, reason := range slices.Sorted(maps.Keys(names)) {
		remarks = append(remarks, fmt.Sprintf("left out: %s (%s)", strings.Join(names[reason], ", "), reason))
	}
	return remarks
}

// uniqueName returns a name that HDF5 allows and that is not yet taken, and takes it.
func uniqueName(name string, taken map[string]bool) string {
	name = strings.NewReplacer("/", "_", "\x00", "\u2400").Replace(name)
	if name == "" || name == "." {
		name += "_"
	}
	unique := name
	for n := 2; taken[unique]; n++ {
		unique = fmt.Sprint(name, "_", n)
	}
	taken[unique] = true
	return unique
}

// newBlock returns the block of a mesh, at the root.
func (l *Layout) newBlock(s mesh.Series) *block {
	b := &block{Layout: l, at: root, name: s.Name}
	for _, m := range s.Meshes {
		m = cmp.Or(m, &mesh.Mesh{})
		b.meshes, b.parts, b.refined = append(b.meshes, m), append(b.parts, m.Parts), b.refined || m.Refined
	}
	b.structured = hasOneShape(b.parts)
	return b
}

// add adds a mesh in the most compact of VTK's types that can hold all its frames.
func (b *block) add(ctx context.Context) (err error) {
	switch {
	case b.levels != nil:
		err = b.addLevels(ctx, b.levels)
	case b.structured:
		err = b.addStructured(ctx)
	default:
		err = b.addUnstructured(ctx)
	}
	b.addTimes(b.at)
	if !b.temporal() && b.levels == nil {
		// The reader makes this array itself, but only if there are several times.
		addValues(b.dataset(b.at+"/FieldData/Time", bpindex.Float64, 1), b.frames[0].Time)
	}
	return err
}

func (l *Layout) addTimes(group string) {
	if !l.temporal() {
		return
	}
	l.set(group+"/Steps", "NSteps", int64(len(l.frames)))
	for _, f := range l.frames {
		addValues(l.dataset(group+"/Steps/Values", bpindex.Float64, 1), f.Time)
	}
}

// A block is one mesh in the file.
type block struct {
	*Layout
	at, name string
	// meshes has one for each frame, and parts has their parts, or a sample of those.
	meshes              []*mesh.Mesh
	parts               [][]mesh.Part
	refined, structured bool
	// levels is nil unless the block is stored as overlapping AMR.
	levels *hierarchy
	// primerAt is the group of the block's primer, or "".
	primerAt string
}

func (b *block) fail(frame int, err error) error {
	return fmt.Errorf("step %d: %s: %w", b.frames[frame].Step, b.name, err)
}

// temporal reports whether there are several frames. VTK reads a file of one as if it had no time.
func (l *Layout) temporal() bool { return len(l.frames) > 1 }

func (l *Layout) set(group, name string, value any) {
	l.attributes = append(l.attributes, attribute{group, name, value})
}

func (l *Layout) setType(group, name string) {
	l.set(group, "Version", version)
	l.set(group, "Type", name)
}

// dataset returns the dataset at a path, which it makes if there is none.
func (l *Layout) dataset(path string, t bpindex.Type, width int) *dataset {
	if l.byPath[path] == nil {
		l.byPath[path] = &dataset{path: path, typ: t, width: width, stored: map[string]int{}}
		l.datasets = append(l.datasets, l.byPath[path])
	}
	return l.byPath[path]
}

// addValues adds rows that are known at once. T is the dataset's type.
func addValues[T int32 | int64 | float64](d *dataset, values ...T) {
	d.add(piece{rows: len(values) / d.width, read: func(_ context.Context, _ *worker, dst []byte, first int) error {
		copy(dst, mem.Bytes(values[first*d.width:]))
		return nil
	}})
}

// addCount adds a number to a list of counts or offsets.
func (l *Layout) addCount(path string, n int) { addValues(l.dataset(path, bpindex.Int64, 1), int64(n)) }

// addStep adds the next frame's entry to a list below Steps.
func (b *block) addStep(name string, n int) {
	if b.temporal() {
		b.addCount(b.at+"/Steps/"+name, n)
	}
}
