package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/export/internal/xdmf"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/storage/stamp"
	"github.com/sheaf/sheaf/reader"
	_ "github.com/sheaf/sheaf/reader/zfp" // for the blocks that ADIOS2 has compressed with zfp
)

// Options adjust an export. The zero value is ready to use.
type Options struct {
	// Variables are names or shell patterns. The default is all.
	Variables []string
	// Steps is an index or a range in NumPy's notation, such as "-1" or "0:100:10".
	Steps string
	// Box has one of those for each axis, such as "10:20,:,::2". It applies to the
	// global arrays that have as many axes.
	Box string

	// Gzip, from 1 to 9, has arrays shuffled and deflated at that level.
	Gzip int
	// Bounds let some arrays of floats be rounded before that. If several take an array, the last holds.
	Bounds []plan.Bound
	// Link makes a read-only view whose arrays are the bytes in the source's data files.
	// It reads them through hard links in the folder SOURCE.links, so it keeps its values
	// whatever Sheaf, rm or mv do to the source. Reading through it checks no checksum.
	Link bool
	// XDMF also writes the target's name with the extension .xdmf, through which
	// ParaView and VisIt read real global arrays of 2 or 3 axes as time series.
	XDMF bool

	// Replace lets the export take the place of an existing file.
	Replace bool
	// Update lets it take the place only of an earlier export of the same output.
	Update bool
	// NoSync returns without waiting for storage, so a power loss soon after
	// may damage the target.
	NoSync bool
	// Progress, if set, is told how many bytes of arrays are done: first none,
	// and last all. The total may be zero. Calls never overlap.
	Progress func(done, total int64)
	// Remark, if set, is told at the end what the export leaves out, guesses or ignores, what an XDMF
	// or VTKHDF file leaves out or does without, and why a link had to be a copy.
	Remark func(string)
	// Opened, if set, is shown the source before anything is written, so that the caller can
	// look at the very steps that are exported. It must not close the file or keep it.
	Opened func(*reader.File)
	// Team, if set, shares the work among the ranks of a job. With Gzip or Link
	// rank 0 does it alone.
	Team Team
	// FS is for Sheaf's own tests, which put faults between it and the files.
	FS storage.FS
}

// Check reports options that can be wrong whatever the source.
func (o *Options) Check() error {
	switch {
	case o.Gzip < 0 || o.Gzip > 9:
		return fmt.Errorf("the level of gzip is from 1 to 9, not %d", o.Gzip)
	case o.Gzip > 0 && o.Link:
		return errors.New("a link copies nothing, so it cannot be compressed")
	case o.Gzip == 0 && len(o.Bounds) > 0:
		return errors.New("an error bound needs a level of gzip, since rounding alone saves nothing")
	}
	return cmp.Or(plan.CheckBounds(o.Bounds), o.choice("").Check())
}

func (o *Options) choice(target string) plan.Options {
	return plan.Options{Variables: o.Variables, Steps: o.Steps, Box: o.Box, NetCDF: publish.FormatOf(target) == publish.NetCDF, Unpadded: o.XDMF}
}

// Available returns nil if this build can write HDF5, and otherwise an error
// that says how to get one that can.
func Available() error { return hdf5.Available() }

// HDF5 converts the BP output source to the HDF5 file target, which is netCDF-4 if
// its name ends in .nc or .nc4, and VTKHDF, which has the output's meshes for ParaView, if it
// ends in .vtkhdf. A name that stands for another format is refused. Of an
// output that is unfinished it takes the steps that are acknowledged so far.
//
// The target appears all at once: a failed or cancelled export leaves no
// partial file, and an old target whole. Without Replace, an existing target
// gives an error that matches [io/fs.ErrExist]. A target that is part of the
// source is always refused.
func HDF5(ctx context.Context, source, target string, opts Options) error {
	g := &rankGroup{fsys: opts.FS, progress: &progress{ctx: ctx, report: opts.Progress}}
	if opts.Team != nil && opts.Team.Size() > 1 {
		g.Team = opts.Team
	}
	// Nothing is written before all ranks reach this barrier, so that each learns of any failure.
	if _, _, err := g.barrier(ctx, "", nil, nil); err != nil {
		return err
	}
	if rank, _ := g.rankAndSize(); rank > 0 {
		g.progress.report = nil
		return g.assist(ctx)
	}
	_, _, err := g.barrier(ctx, "", nil, g.lead(ctx, source, target, &opts))
	return err
}

func (g *rankGroup) lead(ctx context.Context, source, target string, opts *Options) error {
	if err := cmp.Or(Available(), opts.Check()); err != nil {
		return err
	}
	if paths.PartOf(g.fsys, source, target) {
		return fmt.Errorf("%s is part of the source %s: export to another name", target, source)
	}
	if err := cmp.Or(publish.CheckFormat(target, publish.HDF5, publish.NetCDF, publish.VTKHDF), opts.checkVTKHDF(target)); err != nil {
		return err
	}
	in, err := reader.OpenIn(g.fsys, source)
	if err != nil {
		return err
	}
	defer in.Close()
	if opts.Opened != nil {
		opts.Opened(in)
	}
	s := &sink{progress: g.progress}
	if s.Plan, err = plan.New(in, opts.choice(target)); err != nil {
		return err
	}
	if err := s.FindCoordinates(ctx); err != nil {
		return err
	}
	if err := s.ApplyBounds(opts.Bounds); err != nil {
		return err
	}
	how := publish.Options{FS: opts.FS, Replace: opts.Replace, NoSync: opts.NoSync}
	if opts.Update && !opts.Replace && g.fsys.Exists(target) {
		if err := checkEarlier(ctx, g.fsys, in, source, target, s.NetCDF); err != nil {
			return err
		}
		how.Replace = true
	}
	if opts.Link {
		s.hardLinks = &hardLinks{fsys: opts.FS, in: in, source: source, target: target, noSync: opts.NoSync, byFile: map[string]string{}}
	}
	build, remarks := s.build, s.Report
	if publish.FormatOf(target) == publish.VTKHDF {
		meshes := &meshSink{sink: s}
		build, remarks = meshes.build, meshes.remarks
	}
	write := func(temporary string) error {
		if err := g.convert(ctx, s, build, source, temporary, opts); err != nil {
			return fmt.Errorf("export to %s: %w", target, err)
		}
		return nil
	}
	old, _ := stamp.Read(g.fsys, target)
	if opts.XDMF {
		err = publishWithXDMF(ctx, s.Plan, source, target, how, opts, write)
	} else {
		err = publish.File(ctx, target, how, write)
	}
	old.DropLinks(g.fsys, target)
	stamp.Stamp{Links: s.hardLinks.dir()}.DropLinks(g.fsys, target) // if the export has failed
	if err == nil && opts.Remark != nil {
		for _, text := range remarks() {
			opts.Remark(text)
		}
	}
	if err == nil && opts.Link && s.hardLinks.linkErr != nil && opts.Remark != nil {
		opts.Remark(fmt.Sprintf("the arrays were copied, not linked: %v", s.hardLinks.linkErr))
	}
	return err
}

// A builder writes a whole file through libhdf5, except for the cells of the extents that it returns.
type builder func(ctx context.Context, path string, opts *Options) (unfilled []extent, err error)

// convert has rank 0 write the file's structure through libhdf5, and then has all ranks fill in
// the large arrays. From then on, each rank writes only to the pages of its own share.
func (g *rankGroup) convert(ctx context.Context, s *sink, build builder, source, path string, opts *Options) (err error) {
	o := &fillTask{Snapshot: s.Source.Snapshot(), NoSync: opts.NoSync}
	err = g.phase(ctx, func(ctx context.Context) (err error) {
		if o.Source, err = paths.Resolve(g.fsys, source); err == nil {
			o.Target, err = paths.Resolve(g.fsys, path)
		}
		if err == nil {
			o.Extents, err = build(ctx, path, opts)
		}
		// The stamp lies in the file's last page, which is about to become another rank's.
		if err == nil && s.Source.OutputID() != uuid.Nil {
			origin := stamp.Of(g.fsys, source, s.Source.OutputID())
			origin.Links = s.hardLinks.dir()
			err = origin.Append(g.fsys, path)
		}
		return err
	})
	if err == nil {
		err = g.distribute(ctx, s.Source, o)
	}
	if err == nil && opts.Link {
		err = s.hardLinks.commit()
	}
	if err != nil || !opts.Link {
		return err
	}
	// Writing through a link would change the source.
	info, err := g.fsys.Stat(path)
	if err != nil {
		return err
	}
	return g.fsys.Chmod(path, info.Mode()&^0o222)
}

// AtClose is [HDF5] in the form that a coordinator calls when a job closes. It is
// the value for worker.Options.Exporter and coordinator.Config.Exporter. Without
// replace it takes the place only of an earlier export of source: see [Options.Update].
func AtClose(ctx context.Context, source, target string, replace bool) error {
	return HDF5(ctx, source, target, Options{Replace: replace, Update: true})
}

// publishWithXDMF is [publish.File] for a target that gets an XDMF file beside it.
func publishWithXDMF(ctx context.Context, p *plan.Plan, source, target string, how publish.Options, opts *Options, write func(string) error) error {
	name := strings.TrimSuffix(target, filepath.Ext(target)) + ".xdmf"
	_, file := filepath.Split(target)
	if err := xdmf.CheckName(file); err != nil {
		return fmt.Errorf("an XDMF file cannot refer to %q: %w", file, err)
	}
	if paths.PartOf(how.FS, source, name) {
		return fmt.Errorf("%s is part of the source %s: export to another name", name, source)
	}
	series, remarks, err := xdmf.LayOut(ctx, p, len(opts.Variables) > 0)
	if err != nil {
		return err
	}
	err = publish.Pair(ctx, target, name, how, write, func(w io.Writer) error { return xdmf.Write(w, file, series) })
	if err != nil || opts.Remark == nil {
		return err
	}
	for _, text := range remarks {
		opts.Remark(text)
	}
	return nil
}
