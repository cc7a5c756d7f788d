package export

import (
	"context"
	"errors"

	"github.com/sheaf/sheaf/export/internal/vtkhdf"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/storage"
)

// checkVTKHDF refuses the options that make no sense for a VTKHDF file.
func (o *Options) checkVTKHDF() error {
	switch {
	case o.Link:
		return errors.New("a VTKHDF file has its own copy of the arrays, so it cannot be a link: link an .h5 file with XDMF instead")
	case o.XDMF:
		return errors.New("a VTKHDF file needs no XDMF file: ParaView opens it as it is")
	}
	return nil
}

// buildVTKHDF is [sink.build] for a VTKHDF file. It also returns what is left out or ignored.
func (s *sink) buildVTKHDF(ctx context.Context, path string, opts *Options) (unfilled []extent, remarks []string, err error) {
	layout, err := vtkhdf.LayOut(ctx, s.Plan, len(opts.Variables) > 0)
	if err == nil && opts.Gzip == 0 {
		err = storage.CheckRoom(path, layout.Bytes())
	}
	if err != nil {
		return nil, nil, err
	}
	s.progress.start(layout.Bytes())
	err = layout.Write(ctx, path, vtkhdf.Options{
		FS: opts.FS, Gzip: opts.Gzip, Workers: workers(), Done: s.progress.add,
		Copy: func(a *plan.Array, offset int64) { unfilled = append(unfilled, extent{Array: a, Offset: offset}) },
	})
	return unfilled, layout.Remarks, err
}
