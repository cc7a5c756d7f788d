package h5pack

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sheaf/sheaf/internal/words"
	"github.com/sheaf/sheaf/internal/yamlfile"
	"github.com/sheaf/sheaf/layouts/table"
)

// configFile is h5pack.yaml.
type configFile struct {
	Datasets yamlfile.Map[datasetConfig] `yaml:"datasets,required"`
}

type datasetConfig struct {
	Attrs yamlfile.Map[yamlfile.Scalar] `yaml:"attrs"`
	Data  struct {
		yamlfile.Place
		File   string                    `yaml:"file,required"`
		Fields yamlfile.Map[fieldConfig] `yaml:"fields,required"`
	} `yaml:"data,required"`

	path string // of the YAML file
}

type fieldConfig struct {
	Column     yamlfile.Scalar               `yaml:"column,required"`
	Parser     yamlfile.Scalar               `yaml:"parser,required"`
	ParserArgs yamlfile.Map[yamlfile.Scalar] `yaml:"parser_args"`
}

// readConfig returns one data set of a configuration, checked as far as can be without its CSV file.
func readConfig(path, dataset string) (*datasetConfig, error) {
	var file configFile
	if err := yamlfile.Read(path, &file); err != nil {
		return nil, err
	}
	for _, d := range file.Datasets {
		if d.Key != dataset {
			continue
		} else if err := d.Value.check(); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		d.Value.path = path
		return &d.Value, nil
	}
	return nil, fmt.Errorf("%s has no dataset %q%s", path, dataset, words.Nearest(dataset, file.Datasets.Keys()))
}

func (d *datasetConfig) check() error {
	for _, a := range d.Attrs {
		if a.Value.Kind != "str" {
			return a.Errorf("an attribute must be text: write %.60q, with the quotes", a.Value.Text)
		} else if a.Key == "" || strings.ContainsRune(a.Key+a.Value.Text, 0) {
			return a.Errorf("an attribute needs a name, and cannot hold a NUL")
		}
	}
	if len(d.Data.Fields) == 0 {
		return d.Data.Errorf("there must be at least one field")
	}
	for _, f := range d.Data.Fields {
		name := f.Value.Parser
		if err := checkFieldName(f.Key); err != nil {
			return f.Errorf("%w", err)
		} else if _, known := parserNamed(name.Text); !known {
			return name.Errorf("there is no parser %.60q%s", name.Text, words.Nearest(name.Text, parserNames()))
		} else if len(f.Value.ParserArgs) > 0 {
			return f.Value.ParserArgs[0].Errorf("%s takes no arguments", name.Text)
		}
	}
	return nil
}

func checkFieldName(name string) error {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
		return errors.New("a field's name cannot be empty, . or .., or hold a / or a NUL")
	} else if strings.HasSuffix(name, "__filepath") || strings.HasSuffix(name, "_filepaths") {
		return errors.New("a field's name cannot end in __filepath or _filepaths, since readers hide those")
	}
	return nil
}

// formatConfig returns an h5pack.yaml with one data set.
func formatConfig(dataset, csv string, attributes yamlfile.Pairs, fields []GuessedField) ([]byte, error) {
	var all, listed yamlfile.Pairs
	for _, f := range fields {
		listed = append(listed, f.Name, yamlfile.Pairs{"column", f.Column, "parser", f.Parser})
	}
	if len(attributes) > 0 {
		all = yamlfile.Pairs{"attrs", attributes}
	}
	all = append(all, "data", yamlfile.Pairs{"file", csv, "fields", listed})
	return yamlfile.Format(yamlfile.Pairs{"datasets", yamlfile.Pairs{dataset, all}})
}

// remarkOnSize tells of a configuration that cannot be used before it is cut down.
func remarkOnSize(config []byte, opts *table.Options) {
	if len(config) > yamlfile.MaxBytes {
		opts.Remarkf("the configuration is larger than the %d MiB that pack reads: take fields or attributes out of it", yamlfile.MaxBytes>>20)
	}
}

// folderOf is where the relative paths of a configuration start. It is not cleaned: see [under].
func folderOf(config string) string {
	folder, _ := filepath.Split(config)
	return folder + "."
}
