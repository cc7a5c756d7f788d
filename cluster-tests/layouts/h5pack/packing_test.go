package h5pack_test

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig"
	"github.com/sheaf/sheaf/cluster-tests/rig/tools"
)

// contents is what contents.py says of a file.
type contents struct {
	Groups     []string
	Superblock int
	Attributes map[string]string
	Fields     map[string]*packedField
}

type packedField struct {
	Type, Storage string
	Attributes    map[string]string
	Rows          []string
}

const textAttribute = "text utf-8 vlen () "

var stampForms = map[string]*regexp.Regexp{
	"producer":      regexp.MustCompile(`^text utf-8 vlen \(\) h5pack 1\.\d\.0(\+[a-z0-9]+(\.[a-z0-9]+)*)?$`),
	"creation_date": regexp.MustCompile(`^text utf-8 vlen \(\) \d{4}-\d\d-\d\d \d\d:\d\d:\d\d$`),
}

// contentsOf checks the attributes that differ from run to run, and leaves them out.
func contentsOf(t *testing.T, python, dir string, files ...string) (all []contents) {
	t.Helper()
	script := filepath.Join(rig.Root(t), "cluster-tests/layouts/h5pack/contents.py")
	rig.Must(t, json.Unmarshal([]byte(rig.In(dir, append([]string{python, script}, files...)...).Output(t)), &all))
	for _, c := range all {
		for name, form := range stampForms {
			if !form.MatchString(c.Attributes[name]) {
				t.Errorf("%s is %q", name, c.Attributes[name])
			}
			delete(c.Attributes, name)
		}
	}
	return all
}

func sameContents(t *testing.T, what string, got, want contents) {
	t.Helper()
	for name, field := range want.Fields {
		if !reflect.DeepEqual(got.Fields[name], field) {
			t.Errorf("%s: %s is\n%.200v, want\n%.200v", what, name, got.Fields[name], field)
		}
	}
	if len(got.Fields) != len(want.Fields) || got.Superblock != want.Superblock || !slices.Equal(got.Groups, want.Groups) || !maps.Equal(got.Attributes, want.Attributes) {
		got.Fields, want.Fields = nil, nil
		t.Errorf("%s: it has other fields, or is %v and not %v", what, got, want)
	}
}

func sample(t *testing.T, name string) string {
	return filepath.Join(rig.Root(t), "layouts/h5pack/testdata", name)
}

// packArgs packs the data set that is named as its configuration's folder.
func packArgs(t *testing.T, folder string, args ...string) []string {
	return append([]string{rig.Sheaf(t), "h5pack", "pack", "-c", filepath.Join(folder, "h5pack.yaml"), "-d", filepath.Base(folder), "--no-sync"}, args...)
}

func checkSums(t *testing.T, dir, list string, files ...string) {
	t.Helper()
	var want strings.Builder
	for _, name := range files {
		data, err := os.ReadFile(filepath.Join(dir, name))
		rig.Must(t, err)
		fmt.Fprintf(&want, "%s\t%x\n", name, sha256.Sum256(data))
	}
	if got, err := os.ReadFile(filepath.Join(dir, list)); err != nil || string(got) != want.String() {
		t.Errorf("%s is %q, %v, want %q", list, got, err, &want)
	}
}

func TestPackEqualsTheRealTool(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flags, files []string }{
		"speech": {nil, []string{"speech.h5"}},
		"tones":  {[]string{"-p", "3", "--create-virtual", "--lossy"}, []string{"tones.pt0.h5", "tones.pt1.h5", "tones.pt2.h5", "tones.h5"}},
	} {
		dir := t.TempDir()
		rig.In(dir, packArgs(t, sample(t, name), append(c.flags, "-o", name+".h5", "-u")...)...).Output(t)
		checkSums(t, dir, name+".sha256", c.files...)
		got := contentsOf(t, tools.H5py(t), dir, c.files...)
		// Only a newer HDF5 opens the tool's virtual file.
		for i, want := range contentsOf(t, tools.ADIOS2(t, "python"), sample(t, name), c.files...) {
			if want.Attributes["is_virtual"] != "" {
				want.Superblock = 0 // ours is in the older format, on purpose
			}
			for _, field := range want.Fields {
				if field.Attributes["sample_rate"] != "" {
					field.Attributes["num_channels"] = "<i8 () 1" // new in 1.3
				}
			}
			sameContents(t, c.files[i], got[i], want)
		}
	}
}

func TestPackEqualsTheDescriptionOf13(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rig.In(dir, packArgs(t, sample(t, "modern"), "-o", "out")...).Output(t)
	both := contentsOf(t, tools.H5py(t), dir, "out.h5", sample(t, "modern/illustration.h5"))
	for _, c := range both {
		for _, row := range []int{0, 2} { // row 1 is a FLAC file, whose bytes must be the same
			var file []byte
			rig.Must(t, json.Unmarshal([]byte(c.Fields["packed"].Rows[row]), &file))
			rig.Must(t, os.WriteFile(filepath.Join(dir, "row.flac"), file, 0o666))
			wave := rig.In(dir, tools.Tool(t, "flac", "flac"), "--decode", "--silent", "--stdout", "row.flac").Output(t)
			c.Fields["packed"].Rows[row] = fmt.Sprintf("%x", wave)
		}
	}
	sameContents(t, "modern", both[0], both[1])
}

func writeFiles(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, text := range files {
		rig.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o777))
		rig.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666))
	}
	return dir
}

// waveOf returns a WAV file of integers or floats.
func waveOf[T int16 | int32 | float32](t *testing.T, samples []T, rate, channels int) string {
	width, size := binary.Size(T(0)), uint32(binary.Size(samples))
	format := uint16(1)
	if _, float := any(T(0)).(float32); float {
		format = 3
	}
	var file strings.Builder
	for _, field := range []any{
		[]byte("RIFF"), 36 + size, []byte("WAVEfmt "), uint32(16), format, uint16(channels), uint32(rate),
		uint32(rate * channels * width), uint16(channels * width), uint16(8 * width), []byte("data"), size, samples,
	} {
		rig.Must(t, binary.Write(&file, binary.LittleEndian, field))
	}
	return file.String()
}

// configOf takes fields as "NAME COLUMN PARSER", with the parser's as_ left out.
func configOf(fields ...string) string {
	text := "datasets:\n  set:\n    data:\n      file: dataset.csv\n      fields:\n"
	for _, field := range fields {
		words := strings.Fields(field)
		text += fmt.Sprintf("        %s: {column: %s, parser: as_%s}\n", words[0], words[1], words[2])
	}
	return text
}

// manyParts makes a data set whose CSV file and audio both come in several parts. Only
// its last row has a list of another length, and a sound in another folder.
func manyParts(t *testing.T) string {
	const rows = 500
	files, csv := map[string]string{}, "same,varied,label,speaker,tokens,note\n"
	for i := range 7 {
		samples := make([]int16, 3000)
		for k := range samples {
			samples[k] = int16(k * (i + 1))
		}
		files[fmt.Sprintf("a/b/%d.wav", i)] = waveOf(t, samples[:600], 8000, 2)
		files[fmt.Sprintf("a/c/%d.WAV", i)] = waveOf(t, samples[:i*100], 8000, 1)
	}
	files["a/last.wav"] = files["a/b/0.wav"]
	for i := range rows - 1 {
		csv += fmt.Sprintf("a/b/%d.wav,a/c/%d.WAV,é%d,%d,\"[%d, 1]\",%s\n", i%7, i%5, i%300, 20-i/20, i, strings.Repeat("x", 1+i))
	}
	files["dataset.csv"] = csv + "a/last.wav,a/c/6.WAV,007,100,[],=end\n"
	files["h5pack.yaml"] = configOf("same same audiofloat64", "varied varied audioint16", "label label categorical",
		"speaker speaker categorical", "tokens tokens listint16", "note note utf8str")
	return writeFiles(t, filepath.Join(t.TempDir(), "set"), files)
}

func TestPackIsTheSameByEveryRoute(t *testing.T) {
	t.Parallel()
	set, dir, sheaf := manyParts(t), t.TempDir(), rig.Sheaf(t)
	names := []string{"out.pt0.h5", "out.pt1.h5", "out.pt2.h5", "out.h5"}
	var files []string
	ranks := []string{sheaf, "run", "-n", "3", "--"}
	for i, route := range []struct {
		launcher []string
		flags    string
	}{{nil, "-o out -w 1"}, {nil, "-o out -w 7"}, {ranks, "-o out"}, {nil, "-o out.bp"}, {ranks, "-o out.bp"}} {
		folder := filepath.Join(dir, fmt.Sprint(i))
		rig.Must(t, os.Mkdir(folder, 0o777))
		rig.In(folder, slices.Concat(route.launcher, packArgs(t, set, strings.Fields(route.flags+" -f 201 --create-virtual")...))...).Output(t)
		if strings.HasSuffix(route.flags, ".bp") {
			rig.In(folder, sheaf, "export", "out.bp", "out.h5", "--layout", "h5pack", "--no-sync").Output(t)
		}
		checkSums(t, folder, "out.sha256", names...)
		for _, name := range names {
			files = append(files, filepath.Join(folder, name))
		}
	}
	all := contentsOf(t, tools.H5py(t), dir, files...)
	for i, got := range all {
		sameContents(t, files[i], got, all[i%len(names)])
	}

	first, whole := all[0].Fields, all[3].Fields
	for _, c := range [][2]string{
		{first["tokens"].Type, "vlen <i2 (201,)"}, {all[2].Fields["same"].Type, "<f8 (98, 2, 300)"}, {first["label"].Type, "<u2 (201,)"},
		{first["same__filepath"].Rows[8], "b/1.wav"}, {whole["same__filepath"].Rows[499], "last.wav"}, {whole["varied__filepath"].Rows[1], "1.WAV"},
		{whole["tokens"].Rows[402], "[402, 1]"}, {whole["varied"].Rows[5], "[]"}, {whole["varied"].Rows[403][:10], "[0, 4, 8, "},
		{first["speaker"].Attributes["categories"][:31], textAttribute + "[-4, -3, -2,"}, {whole["speaker"].Rows[499], "25"}, {whole["label"].Rows[499], "0"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestPackUnpackPackIsExact(t *testing.T) {
	t.Parallel()
	for _, set := range []string{sample(t, "speech"), sample(t, "tones"), sample(t, "modern"), manyParts(t)} {
		dir := t.TempDir()
		rig.In(dir, packArgs(t, set, "-o", "first", "--lossy")...).Output(t)
		rig.In(dir, rig.Sheaf(t), "h5pack", "unpack", "first.h5", "-o", "again").Output(t)
		rig.In(dir, packArgs(t, filepath.Join(dir, "again"), "-o", "second")...).Output(t)
		both := contentsOf(t, tools.H5py(t), dir, "first.h5", "second.h5")
		if paths := both[0].Fields["packed__filepath"]; paths != nil {
			for i, path := range paths.Rows { // a FLAC field is unpacked as .flac files
				paths.Rows[i] = strings.Replace(path, ".wav", ".flac", 1)
			}
		}
		sameContents(t, filepath.Base(set), both[1], both[0])
	}
}

func TestPackCompresses(t *testing.T) {
	t.Parallel()
	set, dir := manyParts(t), t.TempDir()
	for _, flags := range []string{"-o none", "-o gzip --compression gzip --compression-level 6", "-o lzf --compression lzf"} {
		rig.In(dir, packArgs(t, set, strings.Fields(flags)...)...).Output(t)
		name := strings.Fields(flags)[1]
		checkSums(t, dir, name+".sha256", name+".h5")
	}
	all := contentsOf(t, tools.H5py(t), dir, "none.h5", "gzip.h5", "lzf.h5")
	for i, filter := range []string{" True gzip 6", " True lzf None"} {
		all[0].Fields["same"].Storage = "(1, 2, 300)" + filter
		all[0].Fields["label"].Storage, all[0].Fields["speaker"].Storage = "(500,)"+filter, "(500,)"+filter
		sameContents(t, filter, all[1+i], all[0])
	}
}
