package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/stamp"
	"github.com/sheaf/sheaf/partition"
	"github.com/sheaf/sheaf/reader"
)

// maxSegments keeps a dataset's list of external segments within the 64 KiB of an
// object header's message.
const maxSegments = 2048

// maxMappings bounds a virtual dataset: the library needs 27 KiB for each.
const maxMappings = 4096

// A linker is a store that copies nothing. If an array's blocks, end to end, are its cells in
// row-major order, they become the dataset's external storage. Any other array becomes a virtual
// dataset. Each of its sources is an external dataset that holds one block position for a run of steps.
type linker struct {
	*sink
	// copies takes the arrays that cannot be linked.
	copies  store
	sources int
}

// A piece is a block that reaches into an array's box, or several on top of each other.
type piece struct {
	row      int
	box      partition.Box // all of it, in the variable's coordinates
	segments []hdf5.Segment
}

func (l *linker) add(ctx context.Context, v *plan.Variable, a *plan.Array) (bool, error) {
	pieces, ok, err := l.piecesOf(ctx, v, a)
	if err != nil {
		return false, err
	} else if !ok {
		return l.copies.add(ctx, v, a)
	}
	storage := hdf5.Storage{Blank: len(pieces) == 0}
	if len(pieces) <= maxSegments && inOrder(a, pieces) {
		storage.External = segments(pieces)
	} else if runs := runsOf(stack(pieces)); len(runs) > maxMappings {
		return l.copies.add(ctx, v, a)
	} else if storage.Virtual, err = l.mappings(ctx, v, a, runs); err != nil {
		return false, err
	}
	l.progress.add(l.bytesOf(a))
	return true, l.createDataset(a.Path, a.Shape(), v.Fill(), storage)
}

func (l *linker) wait() error { return l.copies.wait() }

// piecesOf reports false if the blocks are not stored as HDF5 would read them, have
// no link, or overlap: a virtual dataset does not say which would win.
func (l *linker) piecesOf(ctx context.Context, v *plan.Variable, a *plan.Array) (pieces []piece, ok bool, err error) {
	if a.Strided() || a.Boxes != nil {
		return nil, false, nil
	}
	for row, step := range a.Steps {
		selectors := []reader.Selector{reader.Step(step), reader.Box(a.Box.Start, a.Box.Count)}
		if a.Block >= 0 {
			selectors = append(selectors, reader.Block(a.Block))
		}
		places, err := v.Locate(ctx, selectors...)
		if err != nil {
			return nil, false, err
		}
		slices.SortFunc(places, func(a, b reader.Place) int { return slices.Compare(a.Box.Start, b.Box.Start) })
		var boxes []partition.Box
		for _, p := range places {
			if p.Path == "" {
				return nil, false, nil
			}
			link, ok := l.hardLinks.of(p.Path)
			if !ok {
				return nil, false, nil
			}
			boxes = append(boxes, p.Box)
			pieces = append(pieces, piece{row, p.Box, []hdf5.Segment{{File: link, Offset: p.Offset, Size: int64(p.Box.Cells() * a.Cell)}}})
		}
		if _, _, overlap := partition.FindOverlap(boxes); overlap {
			return nil, false, nil
		}
	}
	return pieces, true, nil
}

// inOrder reports whether the pieces, one after another, are the dataset.
func inOrder(a *plan.Array, pieces []piece) bool {
	var next int64
	for _, p := range pieces {
		for run := range partition.Runs(a.Box, p.box) {
			if run.Len != p.box.Cells() || int64(p.row)*a.StepBytes()+int64(run.Dst*a.Cell) != next {
				return false
			}
		}
		next += int64(p.box.Cells() * a.Cell)
	}
	return next == a.Bytes()
}

func segments(pieces []piece) (list []hdf5.Segment) {
	for _, p := range pieces {
		list = append(list, p.segments...)
	}
	return list
}

// stack joins the pieces of a step that continue each other along the first axis.
func stack(pieces []piece) (stacks []piece) {
	slices.SortStableFunc(pieces, func(p, q piece) int { return cmp.Or(p.row-q.row, slices.Compare(p.box.Start[1:], q.box.Start[1:])) })
	for _, p := range pieces {
		if n := len(stacks); n > 0 {
			top := &stacks[n-1]
			aligned := slices.Equal(top.box.Start[1:], p.box.Start[1:]) && slices.Equal(top.box.Count[1:], p.box.Count[1:])
			if aligned && top.row == p.row && top.box.Start[0]+top.box.Count[0] == p.box.Start[0] && len(top.segments) < maxSegments {
				top.box.Count[0], top.segments = top.box.Count[0]+p.box.Count[0], append(top.segments, p.segments...)
				continue
			}
		}
		stacks = append(stacks, p)
	}
	return stacks
}

// runsOf groups the pieces that have the same place in consecutive steps. A job keeps
// its decomposition, so there are usually no more runs than it had ranks.
func runsOf(pieces []piece) (runs [][]piece) {
	slices.SortStableFunc(pieces, func(p, q piece) int { return slices.Compare(p.box.Start, q.box.Start) })
	for len(pieces) > 0 {
		first, n, held := pieces[0], 1, len(pieces[0].segments)
		for ; n < len(pieces) && pieces[n].row == first.row+n && pieces[n].box.Equal(first.box); n++ {
			held += len(pieces[n].segments)
			if held > maxSegments {
				break
			}
		}
		runs, pieces = append(runs, pieces[:n]), pieces[n:]
	}
	return runs
}

// mappings makes a source for each run.
func (l *linker) mappings(ctx context.Context, v *plan.Variable, a *plan.Array, runs [][]piece) (mappings []hdf5.Mapping, err error) {
	for i := 0; i < len(runs) && err == nil; i++ {
		first, n := runs[i][0], len(runs[i])
		shared, _ := first.box.Intersect(a.Box)
		within := func(row int, outer partition.Box) partition.Box {
			start := slices.Clone(shared.Start)
			for d := range start {
				start[d] -= outer.Start[d]
			}
			return partition.Box{Start: a.WithStep(row, start), Count: a.WithStep(n, shared.Count)}
		}
		m := hdf5.Mapping{Source: fmt.Sprint(linksGroup, "/", l.sources), Shape: a.WithStep(n, first.box.Count), From: within(0, first.box), To: within(first.row, a.Box)}
		l.sources++
		if err = cmp.Or(context.Cause(ctx), l.makeGroups(linksGroup)); err == nil {
			err = l.createDataset(m.Source, m.Shape, v.Fill(), hdf5.Storage{External: segments(runs[i])})
		}
		mappings = append(mappings, m)
	}
	return mappings, err
}

const linksSuffix = ".links"

// hardLinks are the hard links through which a link export reads its source's data files.
// HDF5 checks nothing about an external file, so a path in the export must always lead to the
// same bytes. That holds because a link's name is never reused, and because no job overwrites,
// truncates or punches holes in a data file that has a second name.
//
// The links lie in a new folder in SOURCE.links, so that the target can be moved. If that
// folder cannot be made, they lie in TARGET.links.
type hardLinks struct {
	fsys           storage.FS
	in             *reader.File
	source, target string
	noSync         bool

	folder string
	byFile map[string]string // "" for a data file that cannot be linked
	// linkErr is the error for the first data file that could not be linked.
	linkErr error
}

// of returns the link to a data file, which it makes on first use. It reports false if that fails.
func (h *hardLinks) of(file string) (string, bool) {
	link, tried := h.byFile[file]
	if !tried {
		var err error
		link, err = h.link(file)
		h.linkErr = cmp.Or(h.linkErr, err)
		h.byFile[file] = link
	}
	return link, link != ""
}

func (h *hardLinks) link(file string) (string, error) {
	if !h.in.Checksummed() {
		return "", errors.New("ADIOS overwrites its files in place, after which a link would give wrong values")
	}
	file, err := h.fsys.EvalSymlinks(file)
	if err != nil {
		return "", err
	}
	name := strconv.Itoa(len(h.byFile))
	if h.folder != "" {
		err = h.fsys.Link(file, filepath.Join(h.folder, name))
	} else if err = h.createDir(h.source, file, name); err != nil {
		err = h.createDir(h.target, file, name)
	}
	if err != nil {
		return "", fmt.Errorf("no hard link can be made to %s: %w", file, cmp.Or(errors.Unwrap(err), err))
	}
	return filepath.Join(h.folder, name), nil
}

// createDir makes the folder beside a path, with its first link, or leaves nothing.
func (h *hardLinks) createDir(beside, file, name string) error {
	parent, err := paths.Resolve(h.fsys, beside+linksSuffix)
	if err != nil {
		return err
	}
	folder := filepath.Join(parent, stamp.NewLinksName(h.fsys, h.target))
	err = h.fsys.EnsureDir(parent)
	if err == nil {
		err = h.fsys.Mkdir(folder)
	}
	if err == nil {
		err = h.fsys.Link(file, filepath.Join(folder, name))
	}
	if err != nil {
		stamp.RemoveLinks(h.fsys, folder)
		return err
	}
	h.folder = folder
	return nil
}

// dir returns the folder, or "" if there is none.
func (h *hardLinks) dir() string {
	if h == nil {
		return ""
	}
	return h.folder
}

// commit syncs the links, after checking that they lead to the steps that were exported. The
// source may have been replaced or rewound since it was opened.
func (h *hardLinks) commit() error {
	if h.folder == "" {
		return nil
	}
	again, err := reader.OpenSnapshotIn(h.fsys, h.source, h.in.Snapshot())
	if err != nil {
		return err
	}
	if err := again.Close(); err != nil || h.noSync {
		return err
	}
	// After a power loss, data that had not reached storage would read as zeros.
	for _, link := range h.byFile {
		if link != "" {
			err = cmp.Or(err, h.syncReadOnly(link))
		}
	}
	parent := filepath.Dir(h.folder)
	return cmp.Or(err, h.fsys.SyncDir(h.folder), h.fsys.SyncDir(parent), h.fsys.SyncDir(filepath.Dir(parent)))
}

func (h *hardLinks) syncReadOnly(path string) error {
	file, err := h.fsys.OpenToRead(path)
	if err != nil {
		return err
	}
	return cmp.Or(file.Sync(), file.Close())
}
