package vibframe

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/layouts/internal/parquet"
)

// A Part is one Parquet file of a machine's table: the whole table, or one file in a folder of parts.
type Part struct {
	// Survey must be set, from [Part.Examine], before any rows are read.
	*Survey

	source *Source
	family Family
	// name is the file's path in the tree, and table is that of its table.
	name, table string
}

// Parts lists the files of the i-th machine's table of a family. An absent table is one part with no rows.
func (s *Source) Parts(machine int, family Family) (parts []*Part, _ error) {
	table := s.Machines[machine].folder + "/" + schemas[family].file
	names := s.tree.under(table)
	if len(names) == 0 {
		return []*Part{{source: s, family: family, name: table, table: table}}, nil
	}
	slices.SortFunc(names, parquet.CompareNames)
	for _, name := range names {
		steps := strings.Split(strings.TrimPrefix(name, table+"/"), "/")
		for _, step := range steps {
			if why := parquet.Unreadable[step]; why != "" {
				return nil, fmt.Errorf("%s: %s has %s, so it is %s", s.Path, table, step, why)
			}
		}
		if !slices.ContainsFunc(steps, parquet.IsHidden) && !slices.ContainsFunc(steps, unfinished) {
			parts = append(parts, &Part{source: s, family: family, name: name, table: table})
		}
	}
	if parts == nil {
		return nil, fmt.Errorf("%s: %s is a folder that has no parts, only such files as %s", s.Path, table, path.Base(names[0]))
	}
	return parts, nil
}

func (p *Part) with(use func(*file) error) (err error) {
	defer p.source.wrapError(p.name, &err)
	f, err := p.source.tree.open(p.name)
	if err != nil {
		return err
	}
	defer f.close() //nolint:errcheck // it has only been read
	return use(f)
}

// Others lists, by path, the files that are neither documents, nor among the parts or sidecars given.
func (s *Source) Others(parts []*Part, sidecars []Sidecar) []string {
	others, folders := map[string]bool{}, []string{"."}
	read := []string{datasetFile}
	for _, m := range s.Machines {
		folders = append(folders, m.folder)
		read = append(read, m.folder+"/"+machineFile, m.folder+"/"+catalogFile)
	}
	for _, p := range parts {
		folders, read = append(folders, p.table), append(read, p.name)
	}
	for _, f := range sidecars {
		read = append(read, f.Path)
	}
	// A machine or a table may be a link, which the listing of the root does not follow.
	for _, folder := range slices.Compact(folders) {
		if folder != "." && !others[folder] {
			continue
		}
		delete(others, folder)
		for _, name := range s.tree.under(folder) {
			others[name] = true
		}
	}
	for _, name := range read {
		delete(others, name)
	}
	return slices.Sorted(maps.Keys(others))
}
