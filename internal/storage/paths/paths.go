// Package paths names the files of an output:
//
//	NAME.bp                          the main file
//	NAME.bp.dir/NAME.bp.N            subfile N
//	NAME.bp~XXXXXXX                  a single file that is about to replace NAME.bp
//	NAME.bp~copy-XXXXXXXX            an output of its own, which sheaf copy will move to NAME.bp
//	NAME.bp.journal/G/               generation G, while its job holds it
//	NAME.bp.journal/G.ended/         generation G, given up or taken over
//	NAME.bp.journal/G*/TERM.seg      the journal segment of one leader
//	NAME.bp.journal/G*/OFFSET.index  the end of the main file that the job found
package paths

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/sheaf/sheaf/internal/storage"
)

const (
	endedSuffix   = ".ended"
	segmentSuffix = ".seg"
	indexSuffix   = ".index"
	maxLinks      = 40
)

// Resolve returns the one name by which every process knows a file that may not
// exist yet: absolute, and free of links. An output's other files lie beside it.
func Resolve(fsys storage.FS, path string) (string, error) {
	if path == "" {
		return "", errors.New("the path is empty")
	}
	fsys.RevalidateWay(path)
	full := path
	if !filepath.IsAbs(path) {
		dir, err := os.Getwd()
		if err != nil {
			return "", err
		}
		full = dir + string(filepath.Separator) + path // Join would cancel ".." against a link
	}
	for range maxLinks {
		fsys.Revalidate(full)
		if resolved, err := fsys.EvalSymlinks(full); err == nil {
			return resolved, nil
		}
		dir, name := filepath.Split(full)
		dir, err := fsys.EvalSymlinks(dir)
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			return "", fmt.Errorf("%s: folder %s: %w", path, pathErr.Path, pathErr.Err)
		} else if err != nil {
			return "", fmt.Errorf("%s: %w", path, err)
		}
		// An unfinished output in subfiles has no main file for a link to lead to.
		target, err := fsys.Readlink(filepath.Join(dir, name))
		if err != nil {
			return filepath.Join(dir, name), nil
		}
		full = target
		if !filepath.IsAbs(target) {
			full = dir + string(filepath.Separator) + target
		}
	}
	return "", fmt.Errorf("%s: %w", path, syscall.ELOOP)
}

// FS returns the file system for work on an output: see [storage.FS.For].
func FS(fsys storage.FS, output string) storage.FS {
	return fsys.For(output, Journal(output), SubfileDir(output))
}

// Within reports whether path is dir or lies under it. Both must be resolved.
func Within(path, dir string) bool {
	rel, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rel)
}

// Staged returns the name that a job's single file has until it replaces an output.
// It is in the same folder, since not every file system can move an open file.
func Staged(output string, salt uint32) string { return fmt.Sprintf("%s~%07x", output, salt>>4) }

// Trash returns the name that a file of the output has for a moment, as it is deleted.
func Trash(output string) string { return output + "~trash" }

// Copying returns the name that a copy has until it is whole. The tag tells it from other copies.
func Copying(output, tag string) string { return output + "~copy-" + tag }

// Kept returns the name of the output that was replaced so many times ago, as in c.2.bp.
func Kept(output string, age int) string { return withTag(output, "."+strconv.Itoa(age)) }

// Outgoing returns the name that the oldest kept output has until a new one is in place.
func Outgoing(output string) string { return withTag(output, "~oldest") }

func withTag(output, tag string) string {
	extension := filepath.Ext(output)
	if strings.Trim(extension, ".0123456789") == "" { // as in t0.5
		extension = ""
	}
	return strings.TrimSuffix(output, extension) + tag + extension
}

// Journal returns the directory that holds an unfinished output's generations.
func Journal(output string) string { return output + ".journal" }

// A Generation is one job's directory in a journal.
type Generation struct {
	Output string
	Number uint32
	Ended  bool
}

// Dir returns the generation's directory.
func (g Generation) Dir() string {
	dir := filepath.Join(Journal(g.Output), decimal(g.Number))
	if g.Ended {
		dir += endedSuffix
	}
	return dir
}

// Segment returns the segment of the leader elected in term.
func (g Generation) Segment(term uint64) string {
	return filepath.Join(g.Dir(), decimal(term)+segmentSuffix)
}

// Terms lists the terms that have a segment, oldest first.
func (g Generation) Terms(fsys storage.FS) ([]uint64, error) {
	entries, err := fsys.ReadDir(g.Dir())
	var terms []uint64
	for _, entry := range entries {
		if name, ok := strings.CutSuffix(entry.Name(), segmentSuffix); ok {
			if term, ok := parse(name, 64); ok {
				terms = append(terms, term)
			}
		}
	}
	slices.Sort(terms)
	return terms, err
}

// SavedIndex returns the copy of a main file's bytes from offset on.
func (g Generation) SavedIndex(offset int64) string {
	return filepath.Join(g.Dir(), decimal(uint64(offset))+indexSuffix)
}

// SavedOffset returns the offset of the generation's SavedIndex, if it has one.
func (g Generation) SavedOffset(fsys storage.FS) (offset int64, found bool, err error) {
	entries, err := fsys.ReadDir(g.Dir())
	for _, entry := range entries {
		name, isIndex := strings.CutSuffix(entry.Name(), indexSuffix)
		if offset, ok := parse(name, 62); isIndex && ok {
			return int64(offset), true, nil
		}
	}
	return 0, false, err
}

// Generations lists an output's generations, oldest first. An output with no
// journal has none.
func Generations(fsys storage.FS, output string) ([]Generation, error) {
	entries, err := fsys.ReadDir(Journal(output))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var found []Generation
	for _, entry := range entries {
		name, ended := strings.CutSuffix(entry.Name(), endedSuffix)
		if number, ok := parse(name, 32); ok {
			found = append(found, Generation{output, uint32(number), ended})
		}
	}
	slices.SortStableFunc(found, func(a, b Generation) int { return cmp.Compare(a.Number, b.Number) })
	return found, nil
}

func decimal[T uint32 | uint64](n T) string { return strconv.FormatUint(uint64(n), 10) }

func parse(name string, bits int) (uint64, bool) {
	n, err := strconv.ParseUint(name, 10, bits)
	return n, err == nil && decimal(n) == name
}
