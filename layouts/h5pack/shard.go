package h5pack

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/hdf5"
)

// A memberInfo is what a file says about a member of /data.
type memberInfo struct {
	hdf5.Plan
	attributes map[string]any
}

func (s *memberInfo) text(name string) string {
	if value := s.attributes[name]; value != nil {
		return fmt.Sprint(value)
	}
	return ""
}

// channels is 0 if the attribute is no number.
func (s *memberInfo) channels() int {
	n, _ := strconv.Atoi(cmp.Or(s.text("num_channels"), "1"))
	return n
}

// A shard is one HDF5 file: a whole data set, a partition or a virtual file.
type shard struct {
	path       string
	stat       fs.FileInfo
	attributes map[string]any
	members    map[string]*memberInfo
	// opaque is the error that kept a virtual file's members from being listed.
	opaque error
	// fingerprints are those of a virtual file's partitions, end to end, if Sheaf made it.
	fingerprints string

	// While it is open for reading rows:
	file   *hdf5.File
	arrays map[string]*hdf5.Array
	users  int
}

func (s *shard) virtual() bool {
	flag := s.attributes["is_virtual"]
	return flag == true || slices.ContainsFunc(s.names(), func(name string) bool { return s.members[name].Stack != nil })
}

func (s *shard) names() []string { return slices.Sorted(maps.Keys(s.members)) }

// rows is the length of the longest member.
func (s *shard) rows() (n int) {
	for _, m := range s.members {
		n = max(n, m.Rows())
	}
	return n
}

// inspectShard describes a file, and leaves it closed.
func inspectShard(path string) (*shard, error) {
	probe, stat, err := openRegular(path)
	if err != nil {
		return nil, err
	}
	_ = probe.Close()
	s := &shard{path: path, stat: stat, members: map[string]*memberInfo{}}
	f, err := hdf5.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	if !f.Has("/data") {
		return nil, fmt.Errorf("%s is not in h5pack's layout: it has no group /data", path)
	}
	if s.attributes, err = f.Attributes("/"); err != nil && s.salvageRoot(f) {
		s.opaque, s.members = err, nil
		return s, nil
	} else if err == nil {
		s.fingerprints, err = f.Comment("/data")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if err := s.list(f); err != nil && s.attributes["is_virtual"] == true {
		// HDF5 1.10 cannot open the virtual datasets that later versions write.
		s.opaque, s.members = err, nil
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// salvageRoot reports whether f is a virtual file written by an HDF5 newer than 1.10. HDF5 1.10 cannot
// read is_virtual in those, and so cannot list the root's attributes. They are taken from the first
// partition instead.
func (s *shard) salvageRoot(f *hdf5.File) bool {
	source, _ := f.AttributeNamed("/", "source")
	names, _ := source.(string)
	if !strings.HasSuffix(names, ".h5") {
		return false
	}
	s.attributes = map[string]any{}
	first, _, _ := strings.Cut(names+", ", ".h5, ")
	if part, err := hdf5.Open(s.findPartition(first + ".h5")); err == nil { // if not, that is reported with the links
		s.attributes, _ = part.Attributes("/")
		_ = part.Close()
	}
	for _, name := range append(slices.Collect(maps.Keys(s.attributes)), reservedAttributes...) {
		if value, err := f.AttributeNamed("/", name); err == nil {
			s.attributes[name] = value
		}
	}
	s.attributes["is_virtual"] = true
	return true
}

func (s *shard) list(f *hdf5.File) error {
	entries, err := f.List("/data")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.Array {
			continue
		}
		a, err := f.OpenArray("/data/" + entry.Name)
		if err != nil {
			return err
		}
		m := &memberInfo{Plan: a.Plan}
		m.attributes, err = f.Attributes("/data/" + entry.Name)
		if err = cmp.Or(err, a.Close()); err != nil {
			return err
		}
		s.members[entry.Name] = m
	}
	return nil
}

// fingerprint hashes a file's size and samples of its bytes. That detects a partition that was packed
// again or from other data, and is cheap enough to do on every open.
func (s *shard) fingerprint() (string, error) {
	file, err := os.Open(s.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	const samples, sample = 16, 16 << 10
	hash, size, buffer := sha256.New(), s.stat.Size(), make([]byte, sample)
	fmt.Fprintln(hash, size)
	for i := range int64(samples) {
		at := max(size-sample, 0) * i / (samples - 1)
		if _, err := io.CopyBuffer(hash, io.NewSectionReader(file, at, sample), buffer); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

// checkCompatible fails unless other has the same fields as s, so that its rows can follow those of s.
func (s *shard) checkCompatible(other *shard) error {
	differ := func(what string, mine, theirs any) error {
		return fmt.Errorf("%s and %s cannot be joined: %s: %.200s in the first, %.200s in the second",
			s.path, other.path, what, fmt.Sprint(mine), fmt.Sprint(theirs))
	}
	if !slices.Equal(s.names(), other.names()) {
		return differ("the fields differ", s.names(), other.names())
	}
	for _, name := range s.names() {
		if what, mine, theirs := s.members[name].difference(other.members[name]); what != "" {
			return differ(fmt.Sprintf("the %s of %s differs", what, name), mine, theirs)
		}
	}
	return nil
}

// difference names the first thing that gives the rows of two members another meaning.
func (s *memberInfo) difference(other *memberInfo) (what string, mine, theirs any) {
	// FLAC's depth may differ: each row states its own.
	for _, name := range []string{"parser", "sample_rate", "codec"} {
		if s.text(name) != other.text(name) {
			return name, cmp.Or(s.text(name), "none"), cmp.Or(other.text(name), "none")
		}
	}
	if a, b := s.text("categories"), other.text("categories"); a != b {
		// Two writers may space the same list differently.
		first, err1 := parseCategories(a)
		second, err2 := parseCategories(b)
		if err1 != nil || err2 != nil || !reflect.DeepEqual(first, second) {
			return "list of categories", a, b
		}
	}
	if s.channels() != other.channels() {
		return "num_channels", s.channels(), other.channels()
	}
	if s.rowType() != other.rowType() {
		return "row type", s.rowType(), other.rowType()
	}
	return "", nil, nil
}

// rowType is like "int16[2][800]".
func (s *memberInfo) rowType() string {
	name := s.Type.String()
	for i := 1; i < len(s.Shape); i++ {
		name += fmt.Sprintf("[%d]", s.Shape[i])
	}
	return name
}
