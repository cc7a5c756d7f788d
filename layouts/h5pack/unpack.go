package h5pack

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/config"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/table"
)

// What unpacking makes. The configuration comes last, as the sign that the rest is there.
const (
	unpackedAudio  = "data"
	unpackedTable  = "dataset.csv"
	unpackedConfig = "h5pack.yaml"
)

// Unpacked says what [Unpack] wrote.
type Unpacked struct {
	Folder  string `json:"folder"`
	Dataset string `json:"dataset"`
	Rows    int    `json:"rows"`
	Fields  int    `json:"fields"`
	// Renamed counts the audio files that could not have their stored path.
	Renamed int `json:"renamed"`
}

// Unpack writes a data set's audio files, a CSV file and a configuration that packs the
// same values again. It writes nothing outside folder, and a new one appears all at once.
// Of the options it uses Replace, NoSync, NoGuard, Progress and Remark.
func Unpack(ctx context.Context, file, folder string, opts table.Options) (Unpacked, error) {
	r, err := Open(file)
	if err != nil {
		return Unpacked{}, err
	}
	defer r.Close()
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return Unpacked{}, err
	}
	u := &unpacker{Reader: r, opts: opts, Unpacked: Unpacked{Folder: folder, Dataset: filepath.Base(absolute), Rows: r.rows}}
	if err := cmp.Or(u.chooseFields(), u.checkReplaced()); err != nil {
		return Unpacked{}, err
	}
	names := []string{unpackedAudio, unpackedTable, unpackedConfig}
	victims := publish.VictimsOf(folder+"/"+unpackedAudio, folder+"/"+unpackedTable, folder+"/"+unpackedConfig)
	for _, s := range append([]*shard{r.top}, r.shards...) {
		if err := victims.Spare(s.path); err != nil {
			return Unpacked{}, err
		}
	}
	err = publish.Folder(ctx, folder, names, publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}, func(temporary string) error {
		if err := r.verifyPartitions(ctx); err != nil {
			return err
		}
		root, err := os.OpenRoot(temporary)
		if err != nil {
			return err
		}
		defer root.Close()
		if err := u.writeRows(ctx, root); err != nil {
			return err
		}
		return u.writeConfig(root)
	})
	return u.Unpacked, err
}

type unpacker struct {
	*Reader
	Unpacked
	opts   table.Options
	chosen []FieldInfo
	blank  bool // an empty text has been remarked on

	// guarded counts the cells that got an apostrophe, and firstGuarded is the text of the first.
	guarded      int
	firstGuarded string
}

func (u *unpacker) chooseFields() error {
	for _, f := range u.fields {
		if f.Parser == "" {
			u.opts.Remarkf("%s has no parser, and is left out", f.Name)
		} else if rows := u.members[f.Name].Rows(); rows != u.rows {
			return fmt.Errorf("%s: %s has %s, and another field only %d", u.top.path, f.Name, text.Counted(rows, "row"), u.rows)
		} else {
			u.chosen = append(u.chosen, f)
		}
	}
	u.Unpacked.Fields = len(u.chosen)
	if len(u.chosen) == 0 {
		return fmt.Errorf("%s has no field with a parser, so h5pack did not make it", u.top.path)
	}
	return nil
}

// checkReplaced keeps Replace from deleting a folder that only happens to be called data.
func (u *unpacker) checkReplaced() error {
	old := u.Folder + "/" + unpackedAudio
	if stat, err := storage.OS.Lstat(old); err != nil || !u.opts.Replace || !stat.IsDir() {
		return nil
	}
	for _, name := range []string{unpackedTable, unpackedConfig} {
		if _, err := storage.OS.Lstat(u.Folder + "/" + name); err != nil {
			return fmt.Errorf("%s is not replaced: with no %s beside it, it is not from an earlier unpack", old, name)
		}
	}
	resolved, err := paths.Resolve(storage.OS, old)
	for _, s := range append([]*shard{u.top}, u.shards...) {
		if input, _ := paths.Resolve(storage.OS, s.path); err == nil && paths.Within(input, resolved) {
			return fmt.Errorf("%s is not replaced: it holds %s", old, s.path)
		}
	}
	return cmp.Or(err, onlyUnpacked(old, u.Folder+"/"+unpackedTable))
}

// onlyUnpacked fails unless a folder has only audio fields of an unpacked CSV file.
// The sources of a data set often have the same three names as its unpacking.
func onlyUnpacked(folder, csvPath string) error {
	entries, err := storage.OS.ReadDir(folder)
	if err != nil {
		return err
	}
	known := map[string]bool{".DS_Store": true}
	if file, err := csv.Open(context.Background(), csvPath, table.CSV{Delimiter: ',', HeaderLine: 1, FooterRows: new(0)}); err == nil { // an unreadable file accounts for no field
		defer file.Close()
		for _, column := range file.Columns {
			if field, ok := strings.CutSuffix(column, pathSuffixes[0]); ok {
				known[fieldFolder(field)] = true
			}
		}
	}
	for _, entry := range entries {
		if !known[entry.Name()] {
			return fmt.Errorf("%s is not replaced: %s in it is not from an earlier unpack", folder, entry.Name())
		}
	}
	return nil
}

// column is a field's heading in the CSV file.
func (f FieldInfo) column() string {
	if f.SampleRate > 0 {
		return f.Name + pathSuffixes[0]
	}
	return f.Name
}

func (u *unpacker) writeRows(ctx context.Context, root *os.Root) error {
	file, err := root.Create(unpackedTable)
	if err != nil {
		return err
	}
	defer file.Close()
	var lines []byte
	extractors := make([]*extractor, len(u.chosen))
	for i, f := range u.chosen {
		if f.SampleRate > 0 {
			if extractors[i], err = newExtractor(u.Reader, f, root, path.Join(unpackedAudio, fieldFolder(f.Name))); err != nil {
				return err
			}
			defer extractors[i].folder.Close()
		}
		lines = u.appendText(lines, f.column())
	}
	if _, err := file.Write(csv.EndRow(lines, 0)); err != nil {
		return err
	}

	const batch = 64 // rows, which may be long lists
	columns, advance := make([][]any, len(u.chosen)), u.opts.Counter(u.rows)
	for first := 0; first < u.rows; first += batch {
		count := min(batch, u.rows-first)
		for i, f := range u.chosen {
			if columns[i], err = u.cells(ctx, f, extractors[i], first, count); err != nil {
				return err
			}
		}
		lines = lines[:0]
		for row := range count {
			start := len(lines)
			for _, column := range columns {
				lines = u.appendValue(lines, reflect.ValueOf(column[row]))
			}
			lines = csv.EndRow(lines, start)
		}
		if _, err := file.Write(lines); err != nil {
			return err
		}
		advance(count)
	}
	for _, e := range extractors {
		if e != nil && e.renamed > 0 {
			u.Renamed += e.renamed
			u.opts.Remarkf("field %s: %s could not keep a stored path that is unsafe, taken or of a lossy format: %s",
				e.field.Name, text.Counted(e.renamed, "file"), e.example)
		}
	}
	if u.guarded > 0 {
		u.opts.Remarkf("%s has an apostrophe added to %s, first to %.60q, so that no spreadsheet runs it. "+
			"Sheaf takes that off again, and the h5pack tool does not: --no-guard adds none", unpackedTable, text.Counted(u.guarded, "cell"), u.firstGuarded)
	}
	return file.Close()
}

// appendText appends a cell of the CSV file. The h5pack tool packs the guard's apostrophe as part of
// the text, so only a formula that could call something gets one.
func (u *unpacker) appendText(row []byte, cell string) []byte {
	guard := text.GuardCalls.Unless(u.opts.NoGuard)
	if guard.Changes(cell) {
		u.guarded++
		u.firstGuarded = cmp.Or(u.firstGuarded, cell)
	}
	return csv.AppendCell(row, cell, guard)
}

// appendValue appends a cell of the CSV file.
func (u *unpacker) appendValue(row []byte, v reflect.Value) []byte {
	switch {
	case v.CanInt():
		return csv.AppendInt(row, v.Int())
	case v.CanUint():
		return csv.AppendUint(row, v.Uint())
	case v.CanFloat():
		return csv.AppendFloat(row, v.Float(), v.Type().Bits())
	case v.Kind() == reflect.Bool:
		return csv.AppendBool(row, v.Bool())
	case v.Kind() == reflect.String:
		return u.appendText(row, v.String())
	}
	list := []byte{'['}
	for i := range v.Len() {
		list = append(u.appendValue(list, v.Index(i)), ' ')
	}
	return csv.AppendCell(row, append(bytes.TrimSuffix(list, []byte(", ")), ']'), text.GuardNothing)
}

// cells returns what the CSV file has for rows of a field. For audio, it writes the files.
func (u *unpacker) cells(ctx context.Context, f FieldInfo, e *extractor, first, count int) (values []any, err error) {
	if e != nil {
		names, err := e.extract(ctx, first, count)
		for _, name := range names {
			values = append(values, path.Join(unpackedAudio, fieldFolder(f.Name), name))
		}
		return values, err
	}
	values, err = u.values(f.Name, first, count)
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = f.decode(values[i])
		err = u.inRow(f.Name, first+i, err)
		if values[i] == "" && !u.blank {
			u.blank = true
			u.opts.Remarkf("field %s, row %d, is the first empty text: pack refuses those, so fill them in", f.Name, first+i)
		}
	}
	return values, cmp.Or(err, context.Cause(ctx))
}

func (u *unpacker) writeConfig(root *os.Root) error {
	var attributes config.Pairs
	for _, name := range slices.Sorted(maps.Keys(u.top.attributes)) {
		if slices.Contains(reservedAttributes, name) {
			continue
		}
		text, ok := u.top.attributes[name].(string)
		if !ok || !utf8.ValidString(text) {
			text = strings.ToValidUTF8(fmt.Sprint(u.top.attributes[name]), "\ufffd")
			u.opts.Remarkf("the attribute %s is not text, and becomes %q", name, text)
		}
		attributes = append(attributes, name, text)
	}
	fields := make([]GuessedField, len(u.chosen))
	for i, f := range u.chosen {
		fields[i] = GuessedField{f.Name, f.column(), f.Parser}
	}
	// Nothing is left to detect, so no name or text can be taken for data, units or a total.
	written := dialect{Delimiter: ",", Decimal: ".", HeaderLine: 1, FooterRows: new(0), KeepApostrophes: u.opts.NoGuard}
	text, err := formatConfig(u.Dataset, unpackedTable, written, attributes, fields, &u.opts)
	if err != nil {
		return err
	}
	return root.WriteFile(unpackedConfig, text, 0o666)
}
