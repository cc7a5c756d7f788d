package storage

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/worker"
)

// This file judges the stories that move, remove or keep whole outputs.

// source is the output that a story moves to out.bp.
const source = "src.bp"

// shift moves or removes an output, as the job's mode says.
func (j job) shift(ctx context.Context, fsys storage.FS, dir string) error {
	opts := worker.Options{FS: fsys, Replace: true, Logger: slog.New(slog.DiscardHandler)}
	if j.mode == removing {
		return worker.Remove(ctx, filepath.Join(dir, output), opts)
	}
	return worker.Move(ctx, filepath.Join(dir, source), filepath.Join(dir, output), opts)
}

// stepsOf returns the steps of an output, or nil if it is not there.
func stepsOf(dir, name string) (history, error) {
	got, err := read(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) && got.history == nil {
		return nil, nil
	}
	return got.history, err
}

// judgeShift accepts the state before a move or removal, or after it. Then it has the
// same call complete the work, which must leave nothing over.
func (s story) judgeShift(dir string, p progress) error {
	moved, old := s.historyOf(source), s.old()
	atSource, sourceErr := stepsOf(dir, source)
	atTarget, targetErr := stepsOf(dir, output)
	done := targetErr == nil && slices.Equal(atTarget, moved)
	switch {
	case targetErr != nil || sourceErr != nil && !done:
		return errors.Join(sourceErr, targetErr)
	case done && atSource != nil && (p.closed || sourceErr != nil || !slices.Equal(atSource, moved)):
		return fmt.Errorf("the source is left with the steps %v: %v", atSource, sourceErr)
	case !done && (p.closed || !slices.Equal(atTarget, old) || !slices.Equal(atSource, moved)):
		return fmt.Errorf("the source has the steps %v of %v, and the target %v of %v", atSource, moved, atTarget, old)
	}

	if err := expireLeases(dir); err != nil {
		return err
	}
	if err := s.play(dir, new(witness), nil); err != nil && (!done || !errors.Is(err, fs.ErrNotExist)) {
		return fmt.Errorf("the second try: %w", err)
	}
	if s.mode == removing {
		return wantOnly(dir)
	}
	return errors.Join(expect(filepath.Join(dir, output), moved, true), wantOnly(dir, output))
}

// wantOnly reports any data in dir but that of these finished outputs, under the names
// that ADIOS looks for.
func wantOnly(dir string, outputs ...string) error {
	wanted := map[string]bool{}
	for _, name := range outputs {
		path := filepath.Join(dir, name)
		used, err := subfilesOf(path)
		if err != nil {
			return err
		}
		for _, file := range append(used, path) {
			if _, err := os.Stat(file); err != nil {
				return err
			}
			wanted[file] = true
		}
	}
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || wanted[path] || strings.HasSuffix(path, ".lease") {
			return err
		}
		return fmt.Errorf("%s is left over", path)
	})
}

// keptNames returns the names that a rotation uses, from the newest output to the oldest.
func (s story) keptNames() []string {
	names := []string{output}
	for age := 1; age < s.last; age++ {
		names = append(names, paths.Kept(output, age))
	}
	return append(names, paths.Outgoing(output))
}

// judgeKept wants the last outputs whole and in order, given the steps h of the newest.
// Then a further job must leave just the last ones, under their proper names.
func (s story) judgeKept(dir string, h history, p progress) error {
	var want []history
	if !slices.Equal(h, s.old()) {
		want = append(want, h)
	}
	for _, j := range slices.Backward(s.before) {
		want = append(want, history{}.plus(j.run, j.steps))
	}
	want = want[:min(s.last, len(want))]

	var found []history
	for age, name := range s.keptNames() {
		steps, err := stepsOf(dir, name)
		switch {
		case err != nil && age < s.last:
			return err
		case p.acked > 0 && age < len(want) && !slices.Equal(steps, want[age]):
			return fmt.Errorf("%s has the steps %v, want %v", name, steps, want[age])
		case err == nil && steps != nil:
			found = append(found, steps)
		}
	}
	found = slices.CompactFunc(found, slices.Equal)
	if len(found) < len(want) || !slices.EqualFunc(found[:len(want)], want, slices.Equal) {
		return fmt.Errorf("the outputs have the steps %v, want %v", found, want)
	}

	next := job{mode: replace, last: s.last, run: 9, steps: 1, ranks: 1, files: s.files}
	if err := errors.Join(expireLeases(dir), next.play(dir, new(witness), nil)); err != nil {
		return fmt.Errorf("the next job: %w", err)
	}
	want = slices.Insert(want, 0, history{9})
	names := s.keptNames()[:min(s.last, len(want))]
	for age, name := range names {
		if err := expect(filepath.Join(dir, name), want[age], true); err != nil {
			return fmt.Errorf("after the next job, %s: %w", name, err)
		}
	}
	return wantOnly(dir, names...)
}
