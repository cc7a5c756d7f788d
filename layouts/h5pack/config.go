package h5pack

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/config"
	"github.com/sheaf/sheaf/layouts/table"
)

// configFile is h5pack.yaml.
type configFile struct {
	Datasets config.Map[datasetConfig] `yaml:"datasets"`
}

type datasetConfig struct {
	Attrs config.Map[config.Scalar] `yaml:"attrs"`
	Data  dataConfig                `yaml:"data"`

	path string // of the YAML file
}

type dataConfig struct {
	File   string                  `yaml:"file"`
	CSV    dialect                 `yaml:"csv"`
	Fields config.Map[fieldConfig] `yaml:"fields"`
}

type fieldConfig struct {
	Column     string         `yaml:"column"`
	Parser     string         `yaml:"parser"`
	ParserArgs map[string]any `yaml:"parser_args"`
}

// readConfig returns one data set of a configuration, checked as far as can be without its CSV file.
func readConfig(path, dataset string) (*datasetConfig, error) {
	var file configFile
	if err := config.Read(path, &file); err != nil {
		return nil, err
	}
	for _, d := range file.Datasets {
		if d.Key != dataset {
			continue
		}
		if err := checkDataset(d); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		d.Value.path = path
		return &d.Value, nil
	}
	return nil, fmt.Errorf("%s has no dataset %q%s", path, dataset, text.Nearest(dataset, file.Datasets.Keys()))
}

func checkDataset(d config.Entry[datasetConfig]) error {
	for _, a := range d.Value.Attrs {
		if !a.Value.IsString {
			return a.Errorf("an attribute must be text: write %.60q, with the quotes", a.Value.Text)
		} else if a.Key == "" || strings.ContainsRune(a.Key+a.Value.Text, 0) {
			return a.Errorf("an attribute needs a name, and cannot hold a NUL")
		}
	}
	if d.Value.Data.File == "" {
		return d.Errorf("data.file must name a CSV file")
	} else if len(d.Value.Data.Fields) == 0 {
		return d.Errorf("data.fields must have at least one field")
	} else if err := d.Value.Data.CSV.check(); err != nil {
		return d.Errorf("%w", err)
	}
	for _, f := range d.Value.Data.Fields {
		if err := checkField(f.Key, f.Value); err != nil {
			return f.Errorf("%w", err)
		}
	}
	return nil
}

func checkField(name string, f fieldConfig) error {
	_, known := parserNamed(f.Parser)
	switch {
	case f.Column == "" || f.Parser == "":
		return errors.New("a field needs a column and a parser")
	case !known:
		return fmt.Errorf("there is no parser %.60q%s", f.Parser, text.Nearest(f.Parser, parserNames()))
	case len(f.ParserArgs) > 0:
		return fmt.Errorf("%s takes no arguments", f.Parser)
	}
	return checkFieldName(name)
}

func checkFieldName(name string) error {
	if name == "" || name == "." || name == ".." || strings.ContainsAny(name, "/\x00") {
		return errors.New("a field's name cannot be empty, . or .., or hold a / or a NUL")
	} else if strings.HasSuffix(name, "__filepath") || strings.HasSuffix(name, "_filepaths") {
		return errors.New("a field's name cannot end in __filepath or _filepaths, since readers hide those")
	}
	return nil
}

// formatConfig returns an h5pack.yaml with one data set. It remarks on one that is too large to be read.
func formatConfig(dataset, csv string, d dialect, attributes config.Pairs, fields []GuessedField, opts *table.Options) ([]byte, error) {
	var listed config.Pairs
	for _, f := range fields {
		listed = append(listed, f.Name, config.Pairs{"column", f.Column, "parser", f.Parser})
	}
	data := config.Pairs{"file", csv}
	if !reflect.ValueOf(d).IsZero() {
		data = append(data, "csv", d)
	}
	// The h5pack tool 1.1.0 fails without attrs, so they are written even if there are none.
	all := config.Pairs{"attrs", attributes, "data", append(data, "fields", listed)}
	yaml, err := config.Format(config.Pairs{"datasets", config.Pairs{dataset, all}})
	if err == nil && len(yaml) > config.MaxBytes {
		opts.Remarkf("the configuration is larger than the %d MiB that pack reads: take fields or attributes out of it", config.MaxBytes>>20)
	}
	return yaml, err
}

// folderOf is where the relative paths of a configuration start. It is not cleaned: see [under].
func folderOf(config string) string {
	folder, _ := filepath.Split(config)
	return folder + "."
}
