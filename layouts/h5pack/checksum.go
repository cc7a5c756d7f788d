package h5pack

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

// A Checksum is the SHA-256 of a file, in lowercase hexadecimal.
type Checksum struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
}

// onAllCores calls work for 0 to n-1, and returns the error of the lowest that fails.
func onAllCores(ctx context.Context, n int, work func(i int) error) error {
	return parallel.Ordered(ctx, n, parallel.Default(), func(_, i int) error { return work(i) }, nil)
}

// Checksums hashes files, several at a time, in constant memory.
func Checksums(ctx context.Context, files []string) ([]Checksum, error) {
	sums := make([]Checksum, len(files))
	err := onAllCores(ctx, len(files), func(i int) (err error) {
		sums[i].Path = files[i]
		sums[i].SHA256, err = hashFile(ctx, files[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	return sums, nil
}

// openRegular refuses a pipe or a device, which might never end.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	stat, err := storage.OS.Stat(path)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, errors.Unwrap(err))
	} else if !stat.Mode().IsRegular() {
		return nil, nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	return file, stat, err
}

func hashFile(ctx context.Context, path string) (string, error) {
	file, _, err := openRegular(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	d := digest{Hash: sha256.New(), file: file}
	if err := d.readTo(ctx, math.MaxInt64); err != nil {
		return "", err
	}
	return hex.EncodeToString(d.Sum(nil)), nil
}

// SaveChecksums writes a .sha256 file: lines of a name, a tab and a sum. Names start
// at its folder. Unless told to overwrite, it leaves an existing file alone.
func SaveChecksums(ctx context.Context, target string, sums []Checksum, overwrite bool) error {
	text, err := formatChecksums(target, sums)
	if err != nil {
		return err
	}
	victims := publish.VictimsOf(target)
	for _, sum := range sums {
		if err := victims.Spare(sum.Path); err != nil {
			return err
		}
	}
	return publish.File(ctx, target, publish.Options{Replace: overwrite}, func(temporary string) error { return os.WriteFile(temporary, text, 0o666) })
}

// formatChecksums returns the content of the .sha256 file at target. The files need not exist yet.
func formatChecksums(target string, sums []Checksum) (text []byte, _ error) {
	for _, sum := range sums {
		name, err := nameFrom(target, sum.Path, false)
		if err != nil {
			return nil, err
		} else if strings.ContainsAny(name, "\t\r\n") {
			return nil, fmt.Errorf("%q cannot be listed in %s: its name has a tab or a line break", name, target)
		}
		text = fmt.Appendf(text, "%s\t%s\n", name, sum.SHA256)
	}
	return text, nil
}

// nameFrom returns what the file at holder should call the one at path. Links among
// their folders are resolved, since ".." does not lead back through one.
func nameFrom(holder, path string, absolute bool) (string, error) {
	from, err := realFolder(holder)
	if err != nil {
		return "", err
	}
	to, err := realFolder(path)
	to = filepath.Join(to, filepath.Base(path))
	if err != nil || absolute {
		return to, err
	}
	return filepath.Rel(from, to)
}

func realFolder(path string) (string, error) { return paths.Resolve(storage.OS, folderOf(path)) }

// namedFrom is the path of what the file at holder calls name.
func namedFrom(holder, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	folder, _ := filepath.Split(holder) // Join would cancel ".." against a link
	return folder + name
}

// A Verdict compares a file with its line in a .sha256 file.
type Verdict struct {
	Checksum
	// Actual is the file's sum, or "" if it cannot be read, and then Err says why.
	Actual string `json:"actual,omitempty"`
	Err    error  `json:"-"`
}

// OK reports whether the file is as it was.
func (v Verdict) OK() bool { return v.Actual == v.SHA256 }

// Problem says what is wrong with the file, or is empty if nothing is.
func (v Verdict) Problem() string {
	switch {
	case v.Err != nil:
		return "unreadable: " + v.Err.Error()
	case !v.OK():
		return "mismatch: it is " + v.Actual + ", and was " + v.SHA256
	}
	return ""
}

// Verify checks every file that a .sha256 file lists. Its error is about the list itself.
func Verify(ctx context.Context, list string) ([]Verdict, error) {
	sums, err := loadChecksums(list)
	if err != nil {
		return nil, err
	}
	verdicts := make([]Verdict, len(sums))
	err = onAllCores(ctx, len(sums), func(i int) error {
		v := &verdicts[i]
		v.Checksum = sums[i]
		v.Actual, v.Err = hashFile(ctx, v.Path)
		return context.Cause(ctx)
	})
	return verdicts, err
}

// checksumLine matches h5pack's lines, and then those of sha256sum.
var checksumLine = regexp.MustCompile(`^(?:(.+)\t([[:xdigit:]]{64})\s*|([[:xdigit:]]{64}) [ *](.+))$`)

func loadChecksums(list string) (sums []Checksum, _ error) {
	file, _, err := openRegular(list)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	lines, number := bufio.NewScanner(file), 1
	for ; lines.Scan(); number++ {
		line := strings.TrimPrefix(lines.Text(), "\ufeff")
		if m := checksumLine.FindStringSubmatch(line); m != nil {
			sums = append(sums, Checksum{namedFrom(list, m[1]+m[4]), strings.ToLower(m[2] + m[3])})
		} else if strings.TrimSpace(line) != "" {
			return nil, fmt.Errorf("%s: line %d is not a name, a tab and 64 hexadecimal digits", list, number)
		}
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("%s: line %d: %w", list, number, err)
	} else if len(sums) == 0 {
		return nil, fmt.Errorf("%s lists no files", list)
	}
	return sums, nil
}

// listedSums returns the name of the .sha256 file beside a data set, and its sums by path.
func listedSums(whole string) (list string, listed map[string]string) {
	stem := strings.TrimSuffix(whole, filepath.Ext(whole))
	list, listed = stem+".sha256", map[string]string{}
	sums, err := loadChecksums(list)
	if errors.Is(err, fs.ErrNotExist) {
		// Packing to the name a.v2 gives a.v2.h5 and a.sha256, as in h5pack.
		list = strings.TrimSuffix(stem, filepath.Ext(stem)) + ".sha256"
		sums, _ = loadChecksums(list) // there need not be one
	}
	for _, sum := range sums {
		listed[sum.Path] = sum.SHA256
	}
	return list, listed
}
