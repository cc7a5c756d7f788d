package h5pack

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/table"
)

// Write is the [table.Layout]. It adds .h5 to a target that lacks it, and refuses one whose name
// stands for another format. No file gets its name before all are complete.
//
// Each column of each table becomes a field, so the tables must have equally many rows.
// Any kind of column will do, and Meta is optional:
//
//	of the set    attrs/NAME   an attribute of the root
//	              storage      a [Storage], as JSON
//	of a column   parser       such as as_audioint16 for a List of int16
//	              sample_rate, num_channels, flac_subtype
//	              paths_of     marks the Text column FIELD__filepath, and names FIELD
func Write(ctx context.Context, set *table.Set, target string, opts table.Options) error {
	if err := publish.CheckFormat(target, publish.HDF5); err != nil {
		return err
	}
	w, err := newPackWriter(ctx, set, target, opts)
	if err != nil {
		return err
	}
	return w.run(ctx)
}

// A packWriter writes the files of one data set. Its plan is complete before the first file is created.
type packWriter struct {
	Storage
	*outputs
	opts       table.Options
	groups     []*fieldGroup
	last       *fieldGroup // the group that is written after libhdf5 has closed the file, if any
	attributes map[string]any

	concurrentPartitions, workersEach int            // partitions at a time, and goroutines for each
	advance                           func(rows int) // each group counts its own
}

func newPackWriter(ctx context.Context, set *table.Set, target string, opts table.Options) (w *packWriter, err error) {
	w = &packWriter{opts: opts, attributes: producerAttributes()}
	if w.Storage, err = storageOf(set.Meta); err != nil {
		return nil, err
	} else if w.groups, err = fieldGroupsOf(ctx, set, opts); err != nil {
		return nil, err
	} else if w.outputs, err = w.Storage.outputs(target, w.rows()); err != nil {
		return nil, err
	}
	if err := publish.VictimsOf(w.all...).Spare(set.Inputs...); err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(set.Meta)) {
		if name, ok := strings.CutPrefix(key, metaAttribute); ok && slices.Contains(reservedAttributes, name) {
			opts.Remarkf("the attribute %s is h5pack's own, so the given one is left out", name)
		} else if ok {
			w.attributes[name] = set.Meta[key]
		}
	}

	largest := 0
	for _, s := range w.groups {
		if plan := s.members[0].plan(1, w.Storage); len(s.members) == 1 && !s.members[0].inHeap() && plan.Chunk == 0 && plan.RowSize() > largest {
			w.last, largest = s, plan.RowSize()
		}
	}
	w.advance = opts.Counter(len(w.groups) * w.rows())
	workers := cmp.Or(max(opts.Workers, 0), parallel.Default())
	w.concurrentPartitions = min(workers, len(w.partitions))
	w.workersEach = (workers + w.concurrentPartitions - 1) / w.concurrentPartitions
	return w, nil
}

func (w *packWriter) rows() int { return w.groups[0].Rows() }

// leastBytes is what the lists take, or 0 if that is not known.
func (w *packWriter) leastBytes() (bytes int64) {
	for _, s := range w.groups {
		for i, c := range s.Columns {
			if m := &s.members[i]; c.Kind == table.List && (m.inHeap() || !w.compressed()) && m.attributes[metaParser] != flacParser {
				bytes += c.Total * int64(c.Type.Size())
			}
		}
	}
	return bytes
}

func (w *packWriter) run(ctx context.Context) error {
	if err := cmp.Or(hdf5.Available(), storage.CheckRoom(filepath.Dir(w.whole), w.leastBytes())); err != nil {
		return err
	}
	err := publish.Files(w.all, publish.Options{Replace: w.opts.Replace, NoSync: w.opts.NoSync}, func(g *publish.Group) error {
		return w.writeAll(ctx, g)
	})
	if err != nil {
		return err
	}
	if w.Virtual && len(w.partitions) == 1 {
		w.opts.Remarkf("there is one partition, so no virtual file is needed")
	}
	w.remarkOnLeftovers()
	return nil
}

func (w *packWriter) writeAll(ctx context.Context, g *publish.Group) error {
	sums, temporaries := make([]Checksum, len(w.all)), make([]string, len(w.partitions))
	err := parallel.Ordered(ctx, len(w.partitions), w.concurrentPartitions, func(_, i int) error {
		return g.Write(ctx, i, func(temporary string) (err error) {
			temporaries[i] = temporary
			sums[i].SHA256, err = (&partition{w, temporary, w.bounds[i], w.bounds[i+1]}).write(ctx)
			return err
		})
	}, nil)
	if err != nil {
		return err
	}
	for i, name := range w.all {
		sums[i].Path = name
	}
	if i := slices.Index(w.all, w.whole); i > 0 {
		err = g.Write(ctx, i, func(temporary string) error {
			err := fillVirtual(ctx, temporary, temporaries, w.partitions, VirtualOptions{})
			if err == nil {
				sums[i].SHA256, err = hashFile(ctx, temporary)
			}
			return err
		})
	}
	if err != nil || w.SkipChecksum {
		return err
	}
	last := len(w.all) - 1
	text, err := formatChecksums(w.sums, sums[:last])
	if err != nil {
		return err
	}
	return g.Write(ctx, last, func(temporary string) error { return os.WriteFile(temporary, text, 0o666) })
}

// reservedAttributes are those of the root that a user cannot set.
var reservedAttributes = []string{"producer", "creation_date", "source", "is_virtual"}

// producerAttributes returns the attributes that say what made a file, and when.
func producerAttributes() map[string]any {
	version := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == "github.com/sheaf/sheaf" {
				version = strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	// h5pack parses this as a Python version, in which only words and dots may follow the plus.
	local := regexp.MustCompile(`[[:alnum:]]+`).FindAllString("sheaf "+version, -1)
	return map[string]any{
		"producer":      "h5pack 1.3.0+" + strings.Join(local, "."),
		"creation_date": time.Now().Format(time.DateTime),
	}
}
