package publish

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/sheaf/sheaf/internal/storage"
)

// An exchange replaces several files of one folder in a single rename. It works in a
// hidden folder beside them:
//
//	old/NAME   a second name for each old file
//	new/NAME   the same for each new one
//	current    a symbolic link to old, and then to new
//
// First each target becomes a symbolic link to current/NAME, which changes no content.
// Then current is turned. Last, each target becomes its new file. So a crash at any point
// leaves all the old files or all the new ones under their names, perhaps by way of links.
type exchange struct {
	*Group
	dir string
}

var errNoLinks = errors.New("the file system has no links")

// exchange returns errNoLinks, with nothing changed, if the file system does not allow it.
func (g *Group) exchange() error {
	x := exchange{g, beside(g.targets[0])}
	if err := x.prepare(); err != nil {
		_ = g.opts.FS.RemoveAll(x.dir) // nothing leads into it yet
		if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM) {
			return errNoLinks
		}
		return errors.Join(err, remove(g.opts.FS, g.temporaries...))
	}
	// A target that is a symbolic link is itself replaced, and so must be put back as one.
	before := make([]string, len(g.targets))
	var err error
	diverted := 0
	for err == nil && diverted < len(g.targets) {
		target := g.targets[diverted]
		before[diverted], _ = g.opts.FS.Readlink(target)
		if err = x.point(target, filepath.Base(x.dir)+"/current/"+filepath.Base(target)); err == nil {
			diverted++
		}
	}
	if err == nil {
		err = x.sync(folderOf(x.dir))
	}
	if err == nil {
		err = x.point(x.dir+"/current", "new")
	}
	if err != nil {
		return errors.Join(err, x.undo(before[:diverted]), remove(g.opts.FS, g.temporaries...))
	}
	if err := x.finish(before); err != nil {
		return fmt.Errorf("%s is in place, but: %w", g.targets[len(g.targets)-1], errors.Join(err, remove(g.opts.FS, g.temporaries...)))
	}
	return nil
}

func (x exchange) in(side, target string) string {
	return x.dir + "/" + side + "/" + filepath.Base(target)
}

func (x exchange) prepare() error {
	for _, dir := range []string{x.dir, x.dir + "/old", x.dir + "/new"} {
		if err := x.opts.FS.Mkdir(dir); err != nil {
			return err
		}
	}
	for i, target := range x.targets {
		if err := cmp.Or(Check(x.opts.FS, target, true), x.opts.FS.Link(x.temporaries[i], x.in("new", target)), x.keep(target)); err != nil {
			return err
		}
	}
	if err := x.opts.FS.Symlink("old", x.dir+"/current"); err != nil {
		return err
	}
	return x.sync(x.dir+"/old", x.dir+"/new", x.dir, folderOf(x.dir))
}

// keep gives an old file its name in old.
func (x exchange) keep(target string) error {
	content, err := x.opts.FS.Readlink(target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return x.opts.FS.Link(target, x.in("old", target))
	case !filepath.IsAbs(content):
		content = "../../" + content
	}
	return x.opts.FS.Symlink(content, x.in("old", target))
}

// point makes path a symbolic link, in place of whatever it is.
func (x exchange) point(path, content string) error {
	next := x.dir + "/next"
	if err := remove(x.opts.FS, next); err != nil {
		return err
	}
	if err := x.opts.FS.Symlink(content, next); err != nil {
		return err
	}
	return x.opts.FS.Rename(next, path)
}

// undo puts back the first targets, given what they were links to.
func (x exchange) undo(before []string) (err error) {
	for i, content := range before {
		switch target := x.targets[i]; {
		case content != "":
			err = errors.Join(err, x.point(target, content))
		case x.opts.FS.Exists(x.in("old", target)):
			err = errors.Join(err, x.restore(target))
		default:
			err = errors.Join(err, remove(x.opts.FS, target))
		}
	}
	if err = cmp.Or(err, x.sync(folderOf(x.dir))); err != nil {
		return err // a target may still lead through the folder
	}
	return x.opts.FS.RemoveAll(x.dir)
}

// restore gives an old file its name back. A reader may have it open, and BeeGFS then
// renames it only within its folder, so it first gets another name there.
func (x exchange) restore(target string) error {
	nearby := beside(target)
	if err := x.opts.FS.Link(x.in("old", target), nearby); err != nil {
		return err
	}
	if err := x.opts.FS.Rename(nearby, target); err != nil {
		return errors.Join(err, remove(x.opts.FS, nearby))
	}
	return nil
}

// finish also removes the folder of an exchange that crashed, once nothing leads into it.
func (x exchange) finish(before []string) error {
	if err := x.sync(x.dir); err != nil {
		return err
	}
	for i, target := range x.targets {
		if err := x.opts.FS.Rename(x.temporaries[i], target); err != nil {
			return err
		}
	}
	if err := x.sync(folderOf(x.dir)); err != nil {
		return err
	}
	prefix, _ := filepath.Split(x.dir)
	seen := map[string]bool{}
	for _, content := range before {
		name, _, through := strings.Cut(content, "/current/")
		if ours, _ := filepath.Match(".sheaf-*.tmp", name); through && ours && !seen[name] && !leadsInto(x.opts.FS, prefix, name) {
			_ = x.opts.FS.RemoveAll(prefix + name) // it may be another user's
		}
		seen[name] = true
	}
	return x.opts.FS.RemoveAll(x.dir)
}

// leadsInto reports whether any symbolic link in a folder may lead into its subfolder name.
func leadsInto(fsys storage.FS, prefix, name string) bool {
	entries, err := fsys.ReadDir(cmp.Or(prefix, "."))
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			continue
		}
		if content, _ := fsys.Readlink(prefix + entry.Name()); strings.HasPrefix(content, name+"/") {
			return true
		}
	}
	return err != nil
}

func (x exchange) sync(dirs ...string) error {
	for i := 0; i < len(dirs) && !x.opts.NoSync; i++ {
		if err := x.opts.FS.SyncDir(dirs[i]); err != nil {
			return err
		}
	}
	return nil
}
