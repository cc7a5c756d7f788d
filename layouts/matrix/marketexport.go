package matrix

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/table"
)

func isGzipped(path string) bool { return strings.EqualFold(filepath.Ext(path), ".gz") }

// exportedLabelFile returns where an export puts an axis's labels: m_rows.txt for m.mtx. It adds no .gz.
func exportedLabelFile(market string, axis int) string {
	for _, extension := range []string{".gz", ".mtx"} {
		if strings.EqualFold(filepath.Ext(market), extension) {
			market = market[:len(market)-len(extension)]
		}
	}
	return market + "_" + axisNames[axis] + "s.txt"
}

// needsLabelFiles reports whether Matrix Market's own numbers differ from the labels.
func (m *Matrix[T]) needsLabelFiles() bool {
	return !m.Rows().labels.areNumbers() || !m.Cols().labels.areNumbers()
}

func (l *labels) areNumbers() bool {
	for id := range l.len() {
		if string(l.at(id)) != strconv.Itoa(id+1) {
			return false
		}
	}
	return true
}

// saveMarket writes a Matrix Market file and the files of its labels, which appear together.
func (m *Matrix[T]) saveMarket(ctx context.Context, target string, opts table.Options) error {
	how := publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}
	entries := func(w io.Writer) error { return m.writeText(ctx, w, "mtx", opts) }
	targets := []string{exportedLabelFile(target, byRow), exportedLabelFile(target, byCol)}
	// The label files of an earlier export would be taken for this one's, so they are replaced too.
	stale := slices.ContainsFunc(targets, func(path string) bool { return isRegular(path) || isRegular(path+".gz") })
	if !stale && !m.needsLabelFiles() {
		return publish.Stream(ctx, target, how, entries)
	} else if err := cmp.Or(m.Rows().labels.checkLines(), m.Cols().labels.checkLines()); err != nil {
		return fmt.Errorf("%s: %w, which a label file cannot hold: export to .h5ad, or without labels to - with --format mtx", m.path, err)
	} else if isGzipped(target) {
		targets[byRow], targets[byCol] = targets[byRow]+".gz", targets[byCol]+".gz"
	}
	targets = append(targets, target)
	if err := publish.VictimsOf(targets...).Spare(m.path); err != nil {
		return err
	}
	err := publish.Files(targets, how, func(g *publish.Group) error {
		for i, write := range []func(io.Writer) error{m.Rows().labels.writeLines, m.Cols().labels.writeLines, entries} {
			if err := g.Stream(ctx, i, write); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		opts.Remarkf("the labels are in %s and %s", targets[byRow], targets[byCol])
	}
	return err
}

// checkLines reports labels that would not come back from a label file as they are.
func (l *labels) checkLines() error {
	for id := range l.len() {
		if label := l.at(id); bytes.ContainsAny(label, "\t\r\n") || len(bytes.Trim(label, " ")) == 0 {
			return fmt.Errorf("the label %.40q is blank, or has a tab or a line break", label)
		}
	}
	if len(l.unquoted().text) != len(l.text) {
		return errors.New("all labels of an axis have quotes around them")
	}
	return nil
}

func (l *labels) writeLines(w io.Writer) error {
	out := bufio.NewWriter(w)
	for id := range l.len() {
		_, _ = out.Write(l.at(id)) // Flush returns the first error
		_ = out.WriteByte('\n')
	}
	return out.Flush()
}
