package h5pack

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Rows returns the rows that a text names: an index, which counts from the end if it is
// negative, or a slice as in Python, such as 10:20 or -5:. Commas separate several.
func (r *Reader) Rows(text string) (rows []int, _ error) {
	for item := range strings.SplitSeq(text, ",") {
		from, to, slice := strings.Cut(item, ":")
		bounds := [2]int{0, r.rows}
		for i, bound := range []string{from, to} {
			bound = strings.TrimSpace(bound)
			if bound == "" && (slice || i == 1) {
				continue
			}
			n, err := strconv.Atoi(bound)
			if err != nil {
				return nil, fmt.Errorf("%q names no rows: write 0, -1 or 10:20", item)
			} else if !slice {
				if n, err = r.index(n); err != nil {
					return nil, err
				}
				bounds[1] = n + 1
			} else if n < 0 {
				n += r.rows
			}
			bounds[i] = min(max(n, 0), r.rows)
		}
		if bounds[0] >= bounds[1] {
			return nil, fmt.Errorf("%s has no rows in %s: there are %d, counted from 0", r.top.path, item, r.rows)
		}
		for row := bounds[0]; row < bounds[1]; row++ {
			rows = append(rows, row)
		}
	}
	return rows, nil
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
