package h5pack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/h5pack/internal/audio"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	// probeRows is how many sounds a goroutine checks at a time.
	probeRows = 64
	// soundPartBytes keeps a part in the processor's cache from reading to hashing.
	soundPartBytes = 512 << 10
	// rowOverhead stands for the cost of a file, so that short sounds are shared out too.
	rowOverhead = 1 << 10
)

// A soundField is an audio field, and what its first pass has found.
type soundField struct {
	parser
	field  string
	column int
	folder string // where relative paths start

	rows  *csvRows
	first audio.Info
	soundFacts
}

type soundFacts struct {
	Rows, Narrow, Rounded    int // all; of 16 bits or fewer; that lose bits
	Shortest, Longest, Total int64
	Common                   string // the folder that holds all
	Runs                     []soundRun
}

// A soundRun is consecutive rows, and about how large they are when decoded.
type soundRun struct {
	First, Rows int
	Bytes       int64
}

func (f *soundFacts) merge(other *soundFacts) {
	if f.Rows == 0 || other.Rows > 0 && other.Shortest < f.Shortest {
		f.Shortest = other.Shortest
	}
	f.Rows, f.Narrow, f.Rounded = f.Rows+other.Rows, f.Narrow+other.Narrow, f.Rounded+other.Rounded
	f.Longest, f.Total = max(f.Longest, other.Longest), f.Total+other.Total
	f.Common, f.Runs = commonFolder(f.Common, other.Common), append(f.Runs, other.Runs...)
}

// joinRun adds a run to the last, if it follows that and there is room.
func joinRun(runs []soundRun, next soundRun) []soundRun {
	if n := len(runs); n > 0 && runs[n-1].First+runs[n-1].Rows == next.First && runs[n-1].Bytes+next.Bytes <= soundPartBytes {
		runs[n-1].Rows, runs[n-1].Bytes = runs[n-1].Rows+next.Rows, runs[n-1].Bytes+next.Bytes
		return runs
	}
	return append(runs, next)
}

func (s *soundField) probe(cell string) (string, audio.Info, error) {
	if strings.TrimSpace(cell) == "" {
		return "", audio.Info{}, errors.New("the cell is empty")
	}
	path := locate(s.folder, cell)
	info, err := probe(path)
	return path, info, err
}

func (s *soundField) agrees(path string, info audio.Info) error {
	if info.Rate != s.first.Rate {
		return fmt.Errorf("%s has a sample rate of %d Hz, and the first row's is %d Hz", path, info.Rate, s.first.Rate)
	} else if info.Channels != s.first.Channels {
		return fmt.Errorf("%s has %s, and the first row has %d", path, text.Counted(info.Channels, "channel"), s.first.Channels)
	}
	return nil
}

func (s *soundField) survey(ctx context.Context, crew *table.Crew, rows *csvRows, victims publish.Victims, lossy bool) (err error) {
	s.rows = rows
	err = rows.each(ctx, s.column, 0, 1, func(cell string) (err error) {
		_, s.first, err = s.probe(cell)
		return err
	})
	if err != nil {
		return err
	}
	total := rows.Rows()
	s.soundFacts, err = table.Fold(ctx, crew, (total+probeRows-1)/probeRows, func(sum *soundFacts, part int) error {
		row := part * probeRows
		return rows.each(ctx, s.column, row, min(row+probeRows, total), func(cell string) error {
			path, info, err := s.probe(cell)
			if err != nil {
				return err
			} else if err := errors.Join(victims.Spare(path), s.agrees(path, info), s.checkSound(path, info, lossy)); err != nil {
				return err
			}
			one := soundFacts{Rows: 1, Shortest: info.Samples(), Longest: info.Samples(), Total: info.Samples()}
			one.Common, _ = filepath.Split(path)
			if info.FitsBits(16) {
				one.Narrow = 1
			} else if !s.keeps(info) {
				one.Rounded = 1
			}
			sum.merge(&one)
			sum.Runs = joinRun(sum.Runs, soundRun{row, 1, rowOverhead + info.Samples()*int64(max(2, s.element.Size()))})
			row++
			return nil
		})
	}, (*soundFacts).merge)
	if err != nil {
		return err
	}
	slices.SortFunc(s.Runs, func(a, b soundRun) int { return a.First - b.First })
	if s.Rounded > 0 {
		crew.Remarkf("field %s: %s rounds or clips the samples of %s, which as_audiofloat64 would keep", s.field, s.name, text.Counted(s.Rounded, "file"))
	} else if s.float() && s.Narrow == s.Rows {
		crew.Remarkf("field %s: the audio has 16 bits, so %s takes %d times the room of as_audioint16", s.field, s.name, s.element.Size()/2)
	}
	return nil
}

func (s *soundField) paths() *table.Table {
	column := table.Column{Name: s.field + "__filepath", Kind: table.Text, Meta: map[string]string{metaPathsOf: s.field}}
	return &table.Table{
		Name: "paths of " + s.field, Columns: []table.Column{column}, Parts: s.rows.Parts,
		Read: func(ctx context.Context, part int, into []table.Values) error {
			return s.rows.each(ctx, s.column, s.rows.firsts[part], s.rows.firsts[part+1], func(cell string) error {
				into[0].Data = append(into[0].Data, strings.TrimPrefix(locate(s.folder, cell), s.Common)...)
				into[0].EndRow()
				return nil
			})
		},
	}
}

func (s *soundField) samples() *table.Table {
	column := table.Column{
		Name: s.field, Kind: table.List, Type: s.element, Shortest: s.Shortest, Longest: s.Longest, Total: s.Total,
		Meta: map[string]string{metaParser: s.name, metaRate: strconv.Itoa(s.first.Rate), metaChannels: strconv.Itoa(s.first.Channels)},
	}
	bits := 16
	if s.Narrow < s.Rows {
		bits = 24
	}
	if s.element == bpindex.Uint8 {
		column.Meta[metaSubtype] = fmt.Sprint("PCM_", bits)
	}
	t := &table.Table{Name: "audio of " + s.field, Columns: []table.Column{column}}
	for _, run := range s.Runs {
		t.Parts = append(t.Parts, run.Rows)
	}
	t.Read = func(ctx context.Context, part int, into []table.Values) error {
		run, v := s.Runs[part], &into[0]
		return s.rows.each(ctx, s.column, run.First, run.First+run.Rows, func(cell string) error {
			path := locate(s.folder, cell)
			data, info, err := s.appendSound(v.Data, path, bits)
			if err != nil {
				return err
			} else if info.Samples() < s.Shortest || info.Samples() > s.Longest {
				return fmt.Errorf("%s has changed since it was checked", path)
			}
			v.Data = data
			v.EndRow()
			return s.agrees(path, info)
		})
	}
	return t
}

// locate returns the path that a cell names, which if relative starts at folder.
func locate(folder, cell string) string {
	path := under(folder, strings.TrimSpace(cell))
	// A list that was made on Windows has backslashes, which a name here can have too.
	if strings.Contains(cell, `\`) {
		if _, err := os.Stat(path); err != nil {
			return under(folder, strings.ReplaceAll(strings.TrimSpace(cell), `\`, "/"))
		}
	}
	return path
}

func under(folder, path string) string {
	if !filepath.IsAbs(path) {
		path = folder + "/" + path
	}
	// Cleaning would cancel ".." against a link, which leads to another file or to none.
	if i := strings.LastIndex(path, "/../"); i >= 0 {
		above, rest := path[:i+len("/../")], path[i+len("/../"):]
		meant, err := os.Stat(above)
		if cleaned, _ := os.Stat(filepath.Clean(above)); err == nil && !os.SameFile(meant, cleaned) {
			if resolved, err := filepath.EvalSymlinks(above); err == nil {
				return filepath.Join(resolved, rest)
			}
		}
	}
	return filepath.Clean(path)
}

// commonFolder returns the deepest folder that contains both a and b, with a trailing slash. An empty
// argument is ignored.
func commonFolder(a, b string) string {
	if a == "" || b == "" {
		return a + b
	}
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:strings.LastIndexByte(a[:n], '/')+1]
}

func probe(path string) (audio.Info, error) {
	if !audio.HasExtension(path) {
		return audio.Info{}, fmt.Errorf("%.200q does not end in one of %s", filepath.Base(path), strings.Join(audio.Extensions, " "))
	}
	info, err := audio.Probe(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("there is no file %s (a relative path starts at the YAML file's folder)", path)
	}
	return info, err
}

// keeps reports whether an audio parser stores this kind of sound without loss. MP3 and Ogg decode to
// floats, which may lie beyond ±1, so integers would clip them as well as round them.
func (p parser) keeps(info audio.Info) bool {
	switch {
	case p.element == bpindex.Float64:
		return true
	case p.name == flacParser:
		return info.Format == audio.FLAC || info.FitsBits(24)
	case p.element == bpindex.Int16:
		return audio.Holds[int16](info)
	}
	return audio.Holds[float32](info)
}

// checkSound refuses a sound that a parser cannot take, or only with a loss that was not allowed.
func (p parser) checkSound(path string, info audio.Info, lossy bool) error {
	if p.name == flacParser && info.Channels > audio.MaxFLACChannels {
		return fmt.Errorf("%s has %d channels, and FLAC holds %d", path, info.Channels, audio.MaxFLACChannels)
	} else if p.name == flacParser && info.Format != audio.FLAC && audio.Library() != nil {
		return audio.Library()
	}
	if lossy || p.keeps(info) {
		return nil
	}
	samples := "integers"
	if info.Float {
		samples = "floats"
	}
	return fmt.Errorf("%s has %d-bit %s, which %s cannot hold: use as_audio%v, or allow the loss with --lossy", path, info.Bits, samples, p.name, sampleType(info))
}

// sampleType returns the narrowest type that keeps the samples of this kind of sound.
func sampleType(info audio.Info) bpindex.Type {
	switch {
	case audio.Holds[int16](info):
		return bpindex.Int16
	case audio.Holds[float32](info):
		return bpindex.Float32
	}
	return bpindex.Float64
}

// appendSound appends a row of an audio field. bits is what FLAC is encoded with.
func (p parser) appendSound(data []byte, path string, bits int) ([]byte, audio.Info, error) {
	switch p.element {
	case bpindex.Int16:
		return appendSamples[int16](data, path)
	case bpindex.Float32:
		return appendSamples[float32](data, path)
	case bpindex.Float64:
		return appendSamples[float64](data, path)
	}
	info, err := audio.Probe(path)
	if err != nil {
		return nil, info, err
	} else if info.Format != audio.FLAC {
		return audio.EncodeFLAC(data, path, bits)
	}
	file, err := os.ReadFile(path)
	return append(data, file...), info, err
}

func appendSamples[T audio.Sample](data []byte, path string) ([]byte, audio.Info, error) {
	samples, info, err := audio.Decode(mem.View[T](data[:cap(data)])[:len(mem.View[T](data))], path)
	return mem.Bytes(samples[:cap(samples)])[:len(mem.Bytes(samples))], info, err
}
