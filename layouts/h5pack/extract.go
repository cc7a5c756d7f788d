package h5pack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"unicode"
	"unicode/utf8"

	"github.com/sheaf/sheaf/internal/parallel"
	"github.com/sheaf/sheaf/layouts/h5pack/internal/audio"
)

// An extractor turns the rows of an audio field into files of one folder.
type extractor struct {
	*Reader
	field   FieldInfo
	folder  *os.Root // which no name, and no link, can lead out of
	buffers []bytes.Buffer

	made string // the latest folder that is known to exist
	// renamed counts the files whose stored path could not be used, and example is the first.
	renamed int
	example string
}

// newExtractor makes the folder, under root.
func newExtractor(r *Reader, field FieldInfo, root *os.Root, folder string) (*extractor, error) {
	if err := root.MkdirAll(folder, 0o777); err != nil {
		return nil, err
	}
	inner, err := root.OpenRoot(folder)
	return &extractor{Reader: r, field: field, folder: inner, made: ".", buffers: make([]bytes.Buffer, parallel.Default())}, err
}

// extract writes count rows from first, and returns their files' names.
func (e *extractor) extract(ctx context.Context, first, count int) ([]string, error) {
	storedPaths, names := make([]string, count), make([]string, count)
	if e.field.paths != "" {
		values, err := e.values(e.field.paths, first, count)
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			storedPaths[i] = value.(string)
		}
	}
	// Rows are encoded in parallel but saved in order, so that clashes of names always end the same way.
	err := parallel.Ordered(ctx, count, len(e.buffers), func(worker, i int) (err error) {
		row := first + i
		names[i], err = e.encode(&e.buffers[worker], row, cmp.Or(localPath(storedPaths[i]), e.numbered(row)))
		return err
	}, func(worker, i int) (err error) {
		names[i], err = e.save(names[i], first+i, e.buffers[worker].Bytes())
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		if was := storedPaths[i]; was != "" && name != was && (!e.field.flac || name != withExtension(was, ".flac")) {
			e.renamed++
			e.example = cmp.Or(e.example, fmt.Sprintf("row %d, %.200q, is %q", first+i, was, name))
		}
	}
	return names, nil
}

func (e *extractor) numbered(row int) string {
	return fmt.Sprintf("%0*d", len(strconv.Itoa(e.rows)), row)
}

// localPath returns a stored path if that stays inside a folder, else its base name if that does, else "".
func localPath(stored string) string {
	const longest = 1024
	if len(stored) > longest || !utf8.ValidString(stored) || strings.ContainsFunc(stored, unicode.IsControl) {
		return ""
	}
	for _, name := range []string{path.Clean(stored), path.Base(stored)} {
		if filepath.IsLocal(name) && name != "." {
			return name
		}
	}
	return ""
}

// withExtension replaces an audio extension, unless it is the one wanted in another case.
func withExtension(name, extension string) string {
	if strings.EqualFold(path.Ext(name), extension) {
		return name
	} else if audio.HasExtension(name) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return name + extension
}

// encode fills file with a row, and returns the name with an extension to match.
func (e *extractor) encode(file *bytes.Buffer, row int, name string) (string, error) {
	_, value, err := e.storedValue(e.field.Name, row)
	if err != nil {
		return "", err
	}
	file.Reset()
	switch value := value.(type) {
	case []int16:
		name, err = encodeSound(file, value, e.field, name)
	case []float32:
		name, err = encodeSound(file, value, e.field, name)
	case []float64:
		name, err = encodeSound(file, value, e.field, name)
	default:
		if flac, _ := value.([]byte); e.field.flac && len(flac) > 0 {
			file.Write(flac)
			return withExtension(name, ".flac"), nil
		}
		err = errors.New("it holds no audio")
	}
	return name, e.inRow(e.field.Name, row, err)
}

// encodeSound uses the format that the name has if that keeps every sample, and otherwise WAV.
func encodeSound[T audio.Sample](file *bytes.Buffer, samples []T, f FieldInfo, name string) (string, error) {
	encoding := audio.Narrowest(samples)
	switch strings.ToLower(path.Ext(name)) {
	case ".flac":
		if encoding.Bits <= 24 && f.Channels <= audio.MaxFLACChannels {
			flac, err := audio.AppendFLAC(file.AvailableBuffer(), samples, f.SampleRate, f.Channels, encoding.Bits)
			file.Write(flac)
			return name, err
		}
	case ".aif", ".aiff":
		return name, audio.WriteAIFF(file, samples, f.SampleRate, f.Channels, encoding)
	case ".wave":
		return name, audio.WriteWAV(file, samples, f.SampleRate, f.Channels, encoding)
	}
	return withExtension(name, ".wav"), audio.WriteWAV(file, samples, f.SampleRate, f.Channels, encoding)
}

// save never overwrites. Rows with the same name and content share a file, as they did
// when they were packed. Otherwise the row's number goes into the name.
func (e *extractor) save(wanted string, row int, content []byte) (string, error) {
	extension := path.Ext(wanted)
	names := []string{wanted, strings.TrimSuffix(wanted, extension) + "~" + e.numbered(row) + extension}
	for try := 0; ; try++ {
		if try == len(names) {
			names = append(names, fmt.Sprint(e.numbered(row), "~", try-1, extension))
		}
		err := e.create(names[try], content)
		if err == nil {
			return names[try], nil
		}
		// These are the name's fault: it is taken, passes through a file, or does not suit the file system.
		faults := []error{fs.ErrExist, syscall.ENOTDIR, syscall.EISDIR, syscall.ENAMETOOLONG, syscall.EINVAL, syscall.EILSEQ}
		if try > e.rows+2 || !slices.ContainsFunc(faults, func(fault error) bool { return errors.Is(err, fault) }) {
			return "", e.inRow(e.field.Name, row, err)
		}
		if other, err := e.folder.ReadFile(names[try]); err == nil && bytes.Equal(other, content) {
			return names[try], nil
		}
	}
}

func (e *extractor) create(name string, content []byte) error {
	if folder := path.Dir(name); folder != e.made {
		if err := e.folder.MkdirAll(folder, 0o777); err != nil {
			return err
		}
		e.made = folder
	}
	file, err := e.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = cmp.Or(err, file.Close()); err != nil {
		_ = e.folder.Remove(name)
	}
	return err
}

// fieldFolder names the folder for a field's files. HDF5 allows a member called "..".
func fieldFolder(name string) string {
	if localPath(name) != name {
		return fmt.Sprintf("field-%.32x", name)
	}
	return name
}

// SaveAudio writes a row of an audio field under folder/FIELD, as [Unpack] would, and
// returns the file's path. It replaces nothing: a name that is taken gets the row's number.
func (r *Reader) SaveAudio(ctx context.Context, field string, row int, folder string) (string, error) {
	f, row, err := r.locate(field, row)
	if err != nil {
		return "", err
	} else if f.SampleRate == 0 {
		return "", fmt.Errorf("%s: field %s is not audio", r.top.path, field)
	} else if err := os.MkdirAll(folder, 0o777); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return "", err
	}
	defer root.Close()
	e, err := newExtractor(r, f, root, fieldFolder(field))
	if err != nil {
		return "", err
	}
	defer e.folder.Close()
	names, err := e.extract(ctx, row, 1)
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, fieldFolder(field), names[0]), nil
}
