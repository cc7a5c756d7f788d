package publish

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/sheaf/sheaf/internal/storage"
)

// A Group is files of one folder, which are all complete before any gets its name.
type Group struct {
	targets, temporaries []string
	opts                 Options
}

// Files is [File] for several targets. fill must call [Group.Write] for each. They get
// their names in order. Whatever fails, all are the old files, unless the error says
// that the last is in place: then all are new. If old files are replaced, that holds
// through a crash too: see [exchange].
func Files(targets []string, opts Options, fill func(*Group) error) error {
	for _, target := range targets {
		if err := Check(opts.FS, target, opts.Replace); err != nil {
			return err
		}
	}
	g := &Group{targets, make([]string, len(targets)), opts}
	err := fill(g)
	if i := slices.Index(g.temporaries, ""); err == nil && i >= 0 {
		err = fmt.Errorf("%s was not written", targets[i])
	}
	if err != nil {
		return errors.Join(err, remove(opts.FS, slices.DeleteFunc(g.temporaries, func(name string) bool { return name == "" })...))
	}
	if opts.Replace && len(targets) > 1 && slices.ContainsFunc(targets, opts.FS.Exists) {
		if err := g.exchange(); !errors.Is(err, errNoLinks) {
			return err
		}
	}
	return g.commit()
}

// Write has write fill an empty temporary for the i-th target, in place. It stays
// under that name until fill returns. Several can be written at once.
func (g *Group) Write(ctx context.Context, i int, write func(temporary string) error) (err error) {
	g.temporaries[i], err = prepare(ctx, g.targets[i], g.opts, func(_ *storage.File, temporary string) error { return write(temporary) })
	return err
}

// commit serves where nothing is replaced, and file systems without links.
// It puts all old files but the last aside first, so that the one step that cannot
// be taken back is the last, and so that a crash leaves gaps rather than a mixture.
func (g *Group) commit() (err error) {
	last := len(g.targets) - 1
	var aside []string
	for i := 0; g.opts.Replace && i < last && err == nil; i++ {
		if err = Check(g.opts.FS, g.targets[i], true); err == nil {
			aside = append(aside, beside(g.targets[i]))
			err = move(g.opts.FS, g.targets[i], aside[i])
		}
	}
	installed := 0
	for err == nil && installed <= last {
		if err = install(g.opts.FS, g.temporaries[installed], g.targets[installed], g.opts.Replace); err == nil {
			installed++
		}
	}
	if err == nil {
		return settle(g.targets[last], g.opts, append(g.temporaries, aside...)...)
	}
	err = errors.Join(err, remove(g.opts.FS, g.targets[:installed]...))
	for i, old := range aside {
		err = errors.Join(err, move(g.opts.FS, old, g.targets[i]))
	}
	return errors.Join(err, remove(g.opts.FS, g.temporaries...))
}
