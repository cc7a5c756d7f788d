package h5ad

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/layouts/h5ad/internal/vibframe"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

// earlyTimesDetail, in the history of an import, says that times in 1970 are meant, although their numbers
// look like another unit: they were timestamps, or their unit was stated.
const earlyTimesDetail = "early_times"

// snapshotTimes returns those of count rows from first, in microseconds. If obs has no snap_t they come from
// the ids, and are [table.Missing] where those do not end in one.
func (f *File) snapshotTimes(first, count int) ([]int64, error) {
	if f.hdf.Has("/obs/snap_t") {
		c, err := anndata.ReadColumn(f.hdf, "/obs/snap_t", first, count)
		if times, ok := c.Values.([]int64); err != nil || ok && !slices.Contains(c.Missing, true) {
			return times, err
		}
	}
	ids, err := f.texts("/obs", first, count)
	times := make([]int64, len(ids))
	for i, id := range ids {
		slash := strings.LastIndexByte(id, '/')
		times[i] = table.Missing
		if t, err := strconv.ParseInt(id[slash+1:], 10, 64); slash >= 0 && err == nil {
			times[i] = t
		}
	}
	return times, err
}

// eachSnapshotTime visits the times of all snapshots, in blocks.
func (f *File) eachSnapshotTime(ctx context.Context, visit func(first int, times []int64) error) error {
	for first := 0; first < f.Rows; first += validateCells {
		times, err := f.snapshotTimes(first, min(validateCells, f.Rows-first))
		if err == nil {
			err = cmp.Or(visit(first, times), context.Cause(ctx))
		}
		if err != nil {
			return f.broken(err)
		}
	}
	return nil
}

// checkTimeBlock reports the first time that is plainly not in microseconds, among rows of so many times each.
func (f *File) checkTimeBlock(at string, first, width int, times []int64) error {
	trusted := len(f.History) > 0 && f.History[0].Details[earlyTimesDetail] == true
	for i, t := range times {
		if vibframe.Recent(t) || t == table.Missing {
			continue
		} else if err := vibframe.CheckStored(t, trusted); err != nil {
			return fmt.Errorf("row %d of %s has %w", first+i/width, at, err)
		}
	}
	return nil
}

func (f *File) checkSnapshotTimes(ctx context.Context) error {
	return f.eachSnapshotTime(ctx, func(first int, times []int64) error { return f.checkTimeBlock("/obs", first, 1, times) })
}

// checkTimes checks those of the snapshots and of the captures.
func (f *File) checkTimes(ctx context.Context) error {
	if err := f.checkSnapshotTimes(ctx); err != nil {
		return err
	}
	var times []int64
	for _, family := range families {
		s := f.raw[family]
		if s == nil || s.times == nil {
			continue
		}
		err := s.eachBlock(ctx, func(first, count int) (err error) {
			if times, err = anndata.ReadRows(s.times, first, count, times); err != nil {
				return err
			}
			return f.checkTimeBlock(family.path()+"_capture_t", first, len(s.channels), times)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// eachBlock visits blocks of snapshots that have about validateCells captures.
func (s *rawStore) eachBlock(ctx context.Context, visit func(first, count int) error) error {
	step := max(1, validateCells/max(1, len(s.channels)))
	for first := 0; first < s.file.Rows; first += step {
		if err := cmp.Or(context.Cause(ctx), visit(first, min(step, s.file.Rows-first))); err != nil {
			return s.file.broken(err)
		}
	}
	return nil
}

// noteTime is given each time of an import that is not recent. Tables in a BP file of an older release
// have not had their unit checked.
func (im *importer) noteTime(t int64) error {
	if t == table.Missing || vibframe.CheckStored(t, false) == nil {
		return nil
	} else if err := vibframe.CheckStored(t, im.set.Meta[timesCheckedKey] != ""); err != nil {
		return errorf(ErrContract, "the tables have %w", err)
	}
	im.earlyTimes = true
	return nil
}
