package h5pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
)

// ErrPartition means that a virtual file's partition is missing, or is not the one that was joined.
var ErrPartition = errors.New("a partition is missing or has changed")

// A link is a virtual file's reference to a partition.
type link struct {
	name  string // as it is stored
	rows  int    // or -1 if that is not known
	shard *shard
	err   error
}

// inspectWhole describes a file, and finds and checks its partitions. There are none if its rows are its own.
//
// They are read directly, since the library would give zeros for one that it cannot find.
func inspectWhole(path string) (s *shard, links []link, err error) {
	if s, err = inspectShard(path); err == nil {
		links, err = s.listLinks()
	}
	var first *shard
	for i := range links {
		l, width := &links[i], len(s.fingerprints)/len(links)
		if l.shard, l.err = inspectShard(s.findPartition(l.name)); l.err == nil {
			l.err = s.checkPartition(l, s.fingerprints[i*width:][:width])
		}
		if l.err == nil {
			first = cmp.Or(first, l.shard)
			l.err = first.checkCompatible(l.shard)
		}
	}
	return s, links, err
}

func (s *shard) listLinks() (links []link, _ error) {
	if s.opaque != nil {
		names, _ := s.attributes["source"].(string)
		if names == "" {
			return nil, fmt.Errorf("%s: %w", s.path, s.opaque)
		}
		// A name may itself hold the separator.
		for name := range strings.SplitAfterSeq(names, ".h5, ") {
			links = append(links, link{name: strings.TrimSuffix(name, ", "), rows: -1})
		}
		return links, nil
	}
	// Rows with no elements, as of empty lists, come from no partition.
	names := slices.DeleteFunc(s.names(), func(name string) bool { return s.members[name].RowSize() == 0 })
	for i, name := range names {
		var own []link
		for _, layer := range s.members[name].Stack {
			if strings.TrimPrefix(layer.Path, "/") != "data/"+name {
				return nil, fmt.Errorf("%s: %s is made of %s, not of the partitions' fields of that name", s.path, name, layer.Path)
			}
			own = append(own, link{name: layer.File, rows: layer.Rows})
		}
		if i == 0 {
			links = own
		} else if !slices.Equal(links, own) {
			return nil, fmt.Errorf("%s: %s and %s are not made of the same rows of the same partitions", s.path, names[0], name)
		}
	}
	return links, nil
}

// findPartition also looks beside the virtual file, because h5pack 1.1 stored names
// that start at the folder where it ran. It never looks in the working directory.
func (s *shard) findPartition(name string) string {
	holders := []string{s.path}
	if target, err := filepath.EvalSymlinks(s.path); err == nil {
		holders = append(holders, target)
	}
	for _, name := range []string{name, filepath.Base(name)} {
		for _, holder := range holders {
			if _, err := storage.OS.Stat(namedFrom(holder, name)); !errors.Is(err, fs.ErrNotExist) {
				return namedFrom(holder, name)
			}
		}
	}
	return namedFrom(s.path, name)
}

func (s *shard) checkPartition(l *link, seal string) error {
	part := l.shard
	if part.virtual() {
		return fmt.Errorf("%s is itself a virtual file", part.path)
	}
	for _, name := range s.names() {
		if part.members[name] == nil {
			return fmt.Errorf("%s has no field %s", part.path, name)
		} else if what, joined, found := s.members[name].difference(part.members[name]); what != "" {
			return fmt.Errorf("%s: the %s of %s is %.200s, and the virtual file says %.200s", part.path, what, name, fmt.Sprint(found), fmt.Sprint(joined))
		}
	}
	if l.rows < 0 {
		l.rows = part.rows()
	}
	for _, name := range part.names() {
		if rows := part.members[name].Rows(); rows != l.rows {
			return fmt.Errorf("%s: %s has %d rows, not %d", part.path, name, rows, l.rows)
		}
	}
	if seal == "" {
		return nil
	}
	found, err := part.fingerprint()
	if err == nil && !strings.HasPrefix(found, seal) {
		err = fmt.Errorf("%s is not the file that was joined: if that is meant, make the virtual file again", part.path)
	}
	return err
}

// stacked returns the members of the data set that the partitions make up together. No link may have an
// error.
func (s *shard) stacked(links []link) (map[string]*memberInfo, error) {
	rows := 0
	for _, l := range links {
		rows += l.rows
	}
	if s.opaque == nil {
		for name, m := range s.members {
			if m.Rows() != rows {
				return nil, fmt.Errorf("%s: %s has %d rows, and its partitions have %d", s.path, name, m.Rows(), rows)
			}
		}
		return s.members, nil
	}
	members := map[string]*memberInfo{}
	for name, m := range links[0].shard.members {
		if len(m.Shape) > 0 {
			members[name] = &memberInfo{hdf5.Plan{Type: m.Type, Shape: append([]int{rows}, m.Shape[1:]...)}, m.attributes}
		}
	}
	return members, nil
}

// verifyPartitions compares the partitions of a virtual file with the .sha256 file beside it. A list that
// lacks the virtual file's own checksum is from another pack, and is ignored.
func (r *Reader) verifyPartitions(ctx context.Context) error {
	if r.shards[0] == r.top {
		return nil
	}
	list, listed := listedSums(r.top.path)
	if own, err := hashFile(ctx, r.top.path); err != nil || own != listed[r.top.path] {
		return err
	}
	return onAllCores(ctx, len(r.shards), func(i int) error {
		path := r.shards[i].path
		if listed[path] == "" {
			return nil
		}
		sum, err := hashFile(ctx, path)
		if err == nil && sum != listed[path] {
			err = fmt.Errorf("%s: %w: %s does not match %s", r.top.path, ErrPartition, path, list)
		}
		return err
	})
}
