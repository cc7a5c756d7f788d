package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/layouts/internal/csv"
	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
	"github.com/sheaf/sheaf/layouts/table"
)

// A File is a table in one Parquet file, or in a folder of parts. It holds no descriptor
// between reads, and is safe for concurrent use.
type File struct {
	// Name is the path, and Files are those that are read.
	Name  string
	Files []string
	// Columns are the names: of pandas' index, of the stored columns, and of KEY=VALUE folders.
	Columns []string
	// RowNumbers is how many of the first Columns are an index to which pandas gave no name.
	RowNumbers int

	opts    table.CSV
	members []*member
	groups  []group
	// staleIndex names an index of pandas whose values the files have lost.
	staleIndex string
}

// A member is one file.
type member struct {
	path   string
	info   fs.FileInfo
	fields []field // in the order of the table's columns
}

// A group is a row group that has rows.
type group struct {
	*member
	first, rows int          // in the member
	chunks      []page.Chunk // by leaf
}

// Open reads the footer of a file, or those of a folder's parts. The options about the
// meaning of cells count, and those about a text's structure do not.
func Open(path string, opts table.CSV) (*File, error) {
	f := &File{Name: path, Files: []string{path}, opts: opts}
	info, err := storage.OS.Stat(path)
	if err == nil && info.IsDir() {
		f.Files, err = Parts(path)
	}
	if err != nil {
		return nil, err
	} else if len(f.Files) == 0 {
		return nil, fmt.Errorf("%s has no Parquet file", path)
	}
	for _, name := range f.Files {
		m := &member{path: name}
		if m.info, err = storage.OS.Stat(name); err != nil {
			return nil, err
		} else if !m.info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file, and Parquet is read from its end: save it first", name)
		} else if err := m.with(func(r *storage.File) error { return f.add(m, r) }); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// BeginsWithNumbers reports whether the first column has numbers, and is not pandas' index.
func (f *File) BeginsWithNumbers() bool {
	fields := f.members[0].fields
	return len(fields) > 0 && fields[0].Kind == table.Number && !fields[0].inIndex
}

// with opens the file for use, and puts its name before an error. A decoder's panic on damaged data is one.
func (m *member) with(use func(*storage.File) error) (err error) {
	r, err := storage.OS.OpenToRead(m.path)
	if err != nil {
		return err
	}
	defer r.Close()
	defer func() {
		if cause := recover(); cause != nil {
			err = page.Damagedf("%v", cause)
		}
		if storage.OS.Changed(m.path, m.info) {
			err = errors.New("it changed while it was being read")
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", m.path, err)
		}
	}()
	return use(r)
}

func (f *File) add(m *member, r *storage.File) error {
	footer, err := page.ReadFooter(r, m.info.Size())
	if err != nil {
		return err
	}
	fields, stale := fieldsOf(footer)
	m.fields, f.staleIndex = fields, cmp.Or(f.staleIndex, stale)
	for _, key := range PartitionKeys(f.Name, m.path) {
		if find(m.fields, key[0]) < 0 { // polars stores the column as well
			m.fields = append(m.fields, field{name: key[0], leaf: -1, Kind: table.Text, form: constant, value: key[1], category: true})
		}
	}
	if err := f.align(m); err != nil {
		return err
	}
	f.members = append(f.members, m)
	first := 0
	for i, stored := range footer.RowGroups {
		if stored.NumRows == 0 {
			continue
		}
		g := group{m, first, int(stored.NumRows), make([]page.Chunk, len(footer.Leaves))}
		for leaf := range g.chunks {
			if stored.Columns[leaf].FilePath != "" {
				return errors.New("it only describes other files: give their folder")
			} else if g.chunks[leaf], err = footer.Chunk(i, leaf); err != nil {
				return err
			}
		}
		f.groups, first = append(f.groups, g), first+g.rows
	}
	return nil
}

// align puts a member's fields in the order of the first member's, which are the table's columns.
func (f *File) align(m *member) error {
	own := map[string]field{}
	for _, c := range m.fields {
		if _, twice := own[c.name]; twice {
			return fmt.Errorf("two columns are called %q", c.name)
		}
		own[c.name] = c
		if len(f.members) == 0 {
			f.Columns = append(f.Columns, c.name)
		}
		if len(f.members) == 0 && c.rowNumber {
			f.RowNumbers++
		}
	}
	if len(own) > len(f.Columns) {
		i := slices.IndexFunc(m.fields, func(c field) bool { return !slices.Contains(f.Columns, c.name) })
		return fmt.Errorf("it has a column %s, which %s lacks: the parts of a table must have the same columns", m.fields[i].name, f.Files[0])
	}
	m.fields = m.fields[:0]
	for _, name := range f.Columns {
		c, has := own[name]
		if !has {
			return fmt.Errorf("it lacks the column %s, which %s has: the parts of a table must have the same columns", name, f.Files[0])
		}
		m.fields = append(m.fields, c)
	}
	return nil
}

// Header returns the table's names as those of a CSV file, to choose hints by. It cannot be read.
func (f *File) Header() *csv.File { return &csv.File{Name: f.Name, Columns: f.Columns} }

// Options returns those of the file, which may be changed until the survey.
func (f *File) Options() *table.CSV { return &f.opts }

// Hints returns one for each column, which takes it as it is stored.
func (f *File) Hints() []csv.Hint { return f.Header().Hints() }

// Find returns the position of a column, as [csv.File.Find] does.
func (f *File) Find(name string) (int, error) { return f.Header().Find(name) }
