package export

import (
	"context"
	"errors"

	"github.com/sheaf/sheaf/export/internal/vtkhdf"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/rounding"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

// checkVTKHDF refuses the options that make no sense for a VTKHDF file.
func (o *Options) checkVTKHDF(target string) error {
	switch {
	case publish.FormatOf(target) != publish.VTKHDF:
	case o.Link:
		return errors.New("a VTKHDF file has its own copy of the arrays, so it cannot be a link: link an .h5 file with XDMF instead")
	case o.XDMF:
		return errors.New("a VTKHDF file needs no XDMF file: ParaView opens it as it is")
	}
	return nil
}

// A meshSink writes the meshes of a plan as a VTKHDF file.
type meshSink struct {
	*sink
	layout *vtkhdf.Layout
}

// build is a [builder]. It leaves the large arrays that are plain copies to all ranks.
func (s *meshSink) build(ctx context.Context, path string, opts *Options) (unfilled []extent, err error) {
	s.layout, err = vtkhdf.LayOut(ctx, s.Plan, len(opts.Variables) > 0)
	if err == nil && opts.Gzip == 0 {
		err = storage.CheckRoom(path, s.layout.Bytes())
	}
	if err != nil {
		return nil, err
	}
	s.progress.start(s.layout.Bytes())
	roundings, stated := map[string]*rounding.Rule{}, map[string]float64{}
	for _, source := range s.Source.Variables() { // a mesh also has variables that were not chosen
		v := s.Describe(source)
		roundings[v.Name()] = v.Rounding
		for key, value := range v.UnpackedError().Attributes() {
			stated[v.Name()+"/"+key] = value
		}
	}
	err = s.layout.Write(ctx, path, vtkhdf.Options{
		FS: opts.FS, Gzip: opts.Gzip, Workers: parallel.Default(), Done: s.progress.add, Roundings: roundings, Errors: stated,
		Copy: func(a *plan.Array, offset int64) { unfilled = append(unfilled, extent{Array: a, Offset: offset}) },
	})
	return unfilled, err
}

func (s *meshSink) remarks() []string { return s.layout.Remarks }
