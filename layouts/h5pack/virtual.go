package h5pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

// VirtualOptions adjust [Virtual]. The zero value works.
type VirtualOptions struct {
	// Attributes are added to those of the first partition's root.
	Attributes map[string]string
	// Absolute names the partitions by their whole paths, not from the virtual file's folder.
	Absolute  bool
	Overwrite bool
	NoSync    bool
}

// Virtual writes a file that shows the partitions' rows, in order, as one data set.
// They must have the same fields, types, sample rates, channels and categories.
func Virtual(ctx context.Context, target string, parts []string, opts VirtualOptions) error {
	if publish.VictimsOf(target).Spare(parts...) != nil {
		return fmt.Errorf("%s is one of the files to join: give the output another name", target)
	}
	if err := publish.CheckFormat(target, publish.HDF5); err != nil {
		return err
	}
	return publish.File(ctx, target, publish.Options{Replace: opts.Overwrite, NoSync: opts.NoSync}, func(temporary string) error {
		return fillVirtual(ctx, temporary, parts, parts, opts)
	})
}

// fillVirtual writes a virtual file at path, which must be in the folder where it will
// stay. The partitions are complete, are now at current, and will be at final.
func fillVirtual(ctx context.Context, path string, current, final []string, opts VirtualOptions) error {
	if len(current) == 0 {
		return errors.New("there are no files to join")
	}
	shards, err := inspectPartitions(ctx, current)
	if err != nil {
		return err
	}
	root := maps.Clone(shards[0].attributes)
	for name, value := range opts.Attributes {
		if name == "" || slices.Contains(reservedAttributes, name) {
			return fmt.Errorf("the attribute %q cannot be set: %s are reserved, and a name is needed", name, strings.Join(reservedAttributes, ", "))
		}
		root[name] = value
	}
	var seals strings.Builder
	names, bases := make([]string, len(final)), make([]string, len(final))
	for i, s := range shards {
		if names[i], err = nameFrom(path, final[i], opts.Absolute); err != nil {
			return err
		}
		bases[i] = filepath.Base(final[i])
		seal, err := s.fingerprint()
		if err != nil {
			return err
		}
		if s.rows() > 0 {
			seals.WriteString(seal[:min(16, hdf5.MaxComment/len(shards))])
		}
	}
	maps.Copy(root, producerAttributes())
	root["source"], root["is_virtual"] = strings.Join(bases, ", "), true

	f, err := hdf5.Create(path, hdf5.Style{Earliest: true, Virtual: true})
	if err != nil {
		return err
	}
	err = cmp.Or(f.SetAttributes("/", root), f.CreateGroup("/data"))
	if err == nil && seals.Len() > 0 {
		err = f.SetComment("/data", seals.String())
	}
	for _, name := range shards[0].names() {
		if err == nil {
			err = stackMember(f, name, shards, names)
		}
	}
	return cmp.Or(err, f.Close())
}

// inspectPartitions describes files that can be joined, or fails.
func inspectPartitions(ctx context.Context, paths []string) ([]*shard, error) {
	shards := make([]*shard, len(paths))
	for i, path := range paths {
		s, err := inspectShard(path)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return nil, err
		} else if s.virtual() {
			return nil, fmt.Errorf("%s is itself a virtual file: join its partitions instead", path)
		} else if len(s.members) == 0 {
			return nil, fmt.Errorf("%s has no fields", path)
		}
		for _, name := range s.names() {
			if m := s.members[name]; len(m.Shape) == 0 || m.Rows() != s.rows() {
				// The rows of every later partition would be out of step.
				return nil, fmt.Errorf("%s cannot be joined: %s has the shape %v, and other fields have %d rows", path, name, m.Shape, s.rows())
			}
		}
		shards[i] = s
		if err := shards[0].checkCompatible(s); err != nil {
			return nil, err
		}
	}
	return shards, nil
}

func stackMember(f *hdf5.File, name string, shards []*shard, files []string) error {
	first, path := shards[0].members[name], "/data/"+name
	if first.Type.Class == hdf5.Other {
		return fmt.Errorf("%s: %s has %v", shards[0].path, name, first.Type)
	}
	plan, attributes := hdf5.Plan{Type: first.Type, Shape: slices.Clone(first.Shape)}, maps.Clone(first.attributes)
	plan.Shape[0] = 0
	for i, s := range shards {
		m := s.members[name]
		plan.Shape[0] += m.Rows()
		plan.Stack = append(plan.Stack, hdf5.Layer{File: files[i], Path: path[1:], Rows: m.Rows()})
		if m.text("flac_subtype") == "PCM_24" {
			attributes["flac_subtype"] = "PCM_24"
		}
	}
	a, err := f.NewArray(path, plan)
	if err != nil {
		return err
	}
	return cmp.Or(a.Close(), f.SetAttributes(path, attributes))
}
