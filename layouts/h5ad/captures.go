package h5ad

import (
	"fmt"
	"path"
	"slices"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
)

// A rawStore is one family's captures and their companions. It is safe for concurrent use.
type rawStore struct {
	*anndata.Ragged
	file     *File
	family   Family
	channels []Channel

	lengths, positions, speeds *hdf5.Array
	times, known               *hdf5.Array        // nil in the bare layout
	tacho                      [2]*anndata.Ragged // rising and falling, or nil
}

func openRaw(f *File, family Family, channels []Channel) (s *rawStore, err error) {
	s = &rawStore{file: f, family: family, channels: channels}
	s.Ragged, err = anndata.OpenRagged(f.hdf, family.path(), f.Rows)
	companion := func(suffix string, classes ...hdf5.Class) (a *hdf5.Array) {
		if err != nil {
			return nil
		} else if a, err = anndata.OpenArray(f.hdf, family.path()+suffix, 2); err != nil {
			return nil
		} else if !slices.Equal(a.Shape, []int{f.Rows, len(channels)}) {
			err = fmt.Errorf("%s%s has the shape %v, for %d snapshots and %d channels", family.path(), suffix, a.Shape, f.Rows, len(channels))
		} else if !slices.Contains(classes, a.Type.Class) {
			err = fmt.Errorf("%s%s has the wrong type, %v", family.path(), suffix, a.Type)
		}
		return a
	}
	s.lengths, s.positions, s.speeds = companion("_lengths", hdf5.Signed), companion("_positions", hdf5.Signed), companion("_speed_hz", hdf5.Float)
	if f.AdapterContract == adapterContract || f.hdf.Has(family.path()+"_capture_t") {
		s.times, s.known = companion("_capture_t", hdf5.Signed), companion("_capture_t_known", hdf5.Bool, hdf5.Signed)
	}
	for i, suffix := range tachoTables {
		if err == nil && f.hdf.Has(family.path()+suffix) {
			s.tacho[i], err = anndata.OpenRagged(f.hdf, family.path()+suffix, f.Rows)
		}
	}
	return s, err
}

// offsets are those of some rows of a ragged array. lists begins with the first row's first list.
type offsets struct{ rows, lists []int64 }

func (o *offsets) read(r *anndata.Ragged, first, count int) (err error) {
	rising := func(values []int64, most int) error {
		if values[0] < 0 || values[len(values)-1] > int64(most) || !slices.IsSorted(values) {
			return fmt.Errorf("the offsets of %s fall, or lead outside it, in rows %d to %d", path.Dir(r.DataPath), first, first+count-1)
		}
		return nil
	}
	if o.rows, err = anndata.ReadRows(r.Rows, first, count+1, o.rows); err != nil {
		return err
	} else if err = rising(o.rows, r.Lists.Rows()-1); err != nil {
		return err
	} else if o.lists, err = anndata.ReadRows(r.Lists, int(o.rows[0]), int(o.rows[count]-o.rows[0])+1, o.lists); err != nil {
		return err
	}
	return rising(o.lists, r.Data.Rows())
}

// A rawIndex says where the captures of a block of snapshots are. Its rows count from the block's first.
type rawIndex struct {
	offsets
	channels  int
	positions []int32
	speeds    []float64
}

// index fills x, whose memory it uses again, for count snapshots from first. Every span is then inside the samples.
func (s *rawStore) index(first, count int, x *rawIndex) (err error) {
	x.channels = len(s.channels)
	if err = x.read(s.Ragged, first, count); err == nil {
		x.positions, err = anndata.ReadRows(s.positions, first, count, x.positions)
	}
	if err == nil {
		x.speeds, err = anndata.ReadRows(s.speeds, first, count, x.speeds)
	}
	for row := 0; row < count && err == nil; row++ {
		captures := x.rows[row+1] - x.rows[row]
		for _, position := range x.positions[row*x.channels:][:x.channels] {
			if position < -1 || int64(position) >= captures {
				err = fmt.Errorf("%s_positions has %d in row %d, which has %d captures", s.family.path(), position, first+row, captures)
			}
		}
	}
	return s.file.broken(err)
}

// span returns where among the samples a capture is, if there is one.
func (x *rawIndex) span(row, channel int) (start, end int64, present bool) {
	position := x.positions[row*x.channels+channel]
	if position < 0 {
		return 0, 0, false
	}
	k := x.rows[row] - x.rows[0] + int64(position)
	return x.lists[k], x.lists[k+1], true
}

// speed returns a capture's shaft speed in Hz, or NaN.
func (x *rawIndex) speed(row, channel int) float64 { return x.speeds[row*x.channels+channel] }

// samples are those of one capture, in the type that the file has: the other is nil.
type samples struct {
	f32 []float32
	f64 []float64
}

// A captureReader reads a family's captures, a block of snapshots at a time. Each goroutine needs its own.
type captureReader struct {
	rawIndex
	store  *rawStore
	data   *hdf5.Array // not shared, because an Array caches its last chunk
	wanted []wantedCapture
	buffer samples
}

type wantedCapture struct {
	row, channel int
	start, end   int64
}

const (
	// runSamples is the most that one read takes, unless a capture is longer. It stays in the processor's cache.
	runSamples = 64 << 10
	// gapSamples cost less to read and drop than another system call does.
	gapSamples = 1 << 10
)

// newReader returns one that is closed with the file.
func (s *rawStore) newReader() (*captureReader, error) {
	data, err := s.file.hdf.OpenArray(s.DataPath)
	return &captureReader{store: s, data: data}, s.file.broken(err)
}

// load moves to the block of count snapshots from first.
func (r *captureReader) load(first, count int) error { return r.store.index(first, count, &r.rawIndex) }

// each visits the block's captures of some channels, given by rising number, row by row. It
// reads neighbours together, and each sample once. The samples are valid until visit returns.
func (r *captureReader) each(channels []int, visit func(row, channel int, s samples) error) (err error) {
	r.wanted = r.wanted[:0]
	for row := range len(r.rows) - 1 {
		for _, channel := range channels {
			if start, end, present := r.span(row, channel); present {
				r.wanted = append(r.wanted, wantedCapture{row, channel, start, end})
			}
		}
	}
	for rest := r.wanted; len(rest) > 0 && err == nil; {
		start, end, n := rest[0].start, rest[0].end, 1
		for ; n < len(rest) && rest[n].start >= end && rest[n].start-end <= gapSamples && rest[n].end-start <= runSamples; n++ {
			end = rest[n].end
		}
		narrow := r.data.Type.Size == 4
		if narrow {
			r.buffer.f32, err = anndata.ReadRows(r.data, int(start), int(end-start), r.buffer.f32)
		} else {
			r.buffer.f64, err = anndata.ReadRows(r.data, int(start), int(end-start), r.buffer.f64)
		}
		err = r.store.file.broken(err)
		for _, c := range rest[:n] {
			if from, to := c.start-start, c.end-start; err == nil && narrow {
				err = visit(c.row, c.channel, samples{f32: r.buffer.f32[from:to:to]})
			} else if err == nil {
				err = visit(c.row, c.channel, samples{f64: r.buffer.f64[from:to:to]})
			}
		}
		rest = rest[n:]
	}
	return err
}
