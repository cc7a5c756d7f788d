package parts

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// contents is the files of an output that has no journal.
type contents struct {
	// id is the zero value for an output that is damaged, or is not Sheaf's.
	id       bpindex.Identity
	subfiles map[uint32]paths.Subfile
}

// contentsOf lists an output's files. A job that is about to replace it has its own in
// the same directory, which carry the UUID newcomer.
func contentsOf(fsys storage.FS, output string, newcomer uuid.UUID) (contents, error) {
	c := contents{subfiles: map[uint32]paths.Subfile{}}
	dataPath := func(uint32) string { return "" }
	// A loss of power may have taken the label of a newcomer's subfile.
	mayBeUsed := func(uint32) bool { return true }
	if index, err := bp.OpenMain(fsys, output); err == nil {
		defer index.Close()
		c.id, dataPath = index.Identity(), index.DataPath
		if c.id.Output != uuid.Nil && newcomer != uuid.Nil {
			used := sync.OnceValues(func() (map[uint32]int, error) { return bpindex.DataFiles(context.Background(), index) })
			mayBeUsed = func(number uint32) bool {
				firstSteps, err := used()
				_, found := firstSteps[number]
				return found || err != nil
			}
		}
	}
	subfiles, err := listSubfiles(fsys, output)
	for _, s := range subfiles {
		var belongs bool
		switch owner := s.creator.Output; {
		case owner == uuid.Nil:
			belongs = s.Standard && mayBeUsed(s.Number)
		case c.id.Output == uuid.Nil:
			belongs = s.Standard && owner != newcomer
		default:
			belongs = owner == c.id.Output
		}
		// Of several with one number, the one that the index uses counts.
		if _, taken := c.subfiles[s.Number]; belongs && (!taken || s.Path == dataPath(s.Number)) {
			c.subfiles[s.Number] = s.Subfile
		}
	}
	return c, err
}

func (c contents) numbers() []uint32 { return slices.Sorted(maps.Keys(c.subfiles)) }

// A transfer gives a settled output another name, in place of any output that has it.
//
// The subfiles are linked first, and then one rename of the main file makes the
// switch. Until then the old output is whole under the target's name, and afterwards
// the new one is. The source stays whole until the switch.
type transfer struct {
	from, to *Held
	// keepSource leaves the output under its first name too.
	keepSource bool

	incoming, replaced contents
	linked             map[uint32]string // the names that the incoming subfiles have at the switch
}

func (t *transfer) run(newcomer uuid.UUID) (err error) {
	if t.incoming, err = contentsOf(t.to.FS, t.from.Output, newcomer); err != nil {
		return err
	}
	if t.replaced, err = contentsOf(t.to.FS, t.to.Output, uuid.Nil); err != nil {
		return err
	}
	for _, stage := range []func() error{t.checkAliases, t.syncSource, t.makeRoom, t.linkSubfiles, t.switchMain, t.tidyTarget, t.tidySource} {
		if err := stage(); err != nil {
			return err
		}
	}
	return t.to.AddAliases(t.incoming.numbers()...) // the source may have had their names
}

// checkAliases refuses a target whose subfiles ADIOS2 would look for where those of
// another output are. That happens to two names that differ only by ".bp".
func (t *transfer) checkAliases() error {
	stem := paths.WithoutBP(t.to.Output)
	other := stem
	if stem == t.to.Output {
		other += ".bp"
	}
	for _, number := range t.incoming.numbers() {
		name, _ := paths.Alias(stem, number)
		isOthers := paths.IsAlias(t.to.FS, stem, number) == (other == stem)
		if _, err := t.to.FS.Stat(name); err == nil && isOthers && other != t.from.Output {
			return fmt.Errorf("ADIOS2 would take the subfiles of %s for those of %s: choose another name", other, t.to.Output)
		}
	}
	return nil
}

// syncSource puts on the disk what is about to take the place of another output.
func (t *transfer) syncSource() error {
	if !t.to.Sync || !t.to.FS.Exists(t.to.Output) {
		return nil
	}
	err := t.to.FS.SyncFile(t.from.Output)
	for _, s := range t.incoming.subfiles {
		err = errors.Join(err, t.to.FS.SyncFile(s.Path))
	}
	return err
}

// makeRoom takes the target's subfiles out of the sight of ADIOS, which would otherwise
// read them by the new index. Sheaf still finds them by their labels.
func (t *transfer) makeRoom() (err error) {
	for _, number := range t.replaced.numbers() {
		s := t.replaced.subfiles[number]
		if !t.to.FS.Exists(t.to.Output) {
			err = t.to.discardSubfile(s)
			delete(t.replaced.subfiles, number)
		} else if aside := paths.Temporary(t.to.Output, t.replaced.id.Salt, number); t.replaced.id.Output != uuid.Nil && s.Path != aside {
			if err = t.to.renameOrLink(s.Path, aside); err == nil {
				err = t.to.discardLink(s.Path, aside)
			}
			t.replaced.subfiles[number] = paths.Subfile{Path: aside, Number: number, Temporary: true}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *transfer) linkSubfiles() error {
	if len(t.incoming.subfiles) == 0 {
		return nil
	}
	dir := paths.SubfileDir(t.to.Output)
	if err := t.to.FS.AccessOf(paths.SubfileDir(t.from.Output)).EnsureDir(dir); err != nil {
		return err
	}
	// Two outputs of an old format both have the salt 0, and must not share these names.
	salt := t.incoming.id.Salt
	if salt == t.replaced.id.Salt {
		salt++
	}
	t.linked = map[uint32]string{}
	for _, number := range t.incoming.numbers() {
		name := paths.Data(t.to.Output, true, number)
		if len(t.replaced.subfiles) > 0 {
			name = paths.Temporary(t.to.Output, salt, number)
		}
		if err := t.to.linkFile(t.incoming.subfiles[number].Path, name); err != nil {
			return err
		}
		t.linked[number] = name
	}
	if err := t.to.SyncDirs(dir, t.to.Folder()); err != nil {
		return err
	}
	return t.to.AddAliases(t.incoming.numbers()...)
}

func (t *transfer) switchMain() error {
	err := t.from.Check()
	if err == nil && !t.keepSource {
		err = t.to.renameOrLink(t.from.Output, t.to.Output)
	}
	if err == nil && t.keepSource || storage.IsPinned(err) {
		err = t.to.linkFile(t.from.Output, t.to.Output)
	}
	if err != nil {
		return err
	}
	return t.to.SyncDirs(t.to.Folder())
}

func (t *transfer) tidyTarget() error {
	for _, number := range t.replaced.numbers() {
		s := t.replaced.subfiles[number]
		// Its alias goes with it, unless an incoming subfile needs that.
		s.Standard = t.linked[number] == ""
		if err := t.to.discardSubfile(s); err != nil {
			return err
		}
	}
	// An earlier move that was cut short may have left more.
	err := t.to.discardSubfiles(func(s subfile) bool { return (s.Temporary || s.Standard) && s.Path != t.linked[s.Number] })
	if len(t.linked) == 0 {
		t.to.RemoveEmptyDirs()
	}
	if err != nil || len(t.replaced.subfiles) == 0 {
		return err
	}
	for _, number := range t.incoming.numbers() {
		if err := t.to.Rename(t.linked[number], paths.Data(t.to.Output, true, number)); err != nil {
			return err
		}
	}
	return t.to.SyncDirs(paths.SubfileDir(t.to.Output))
}

func (t *transfer) tidySource() error {
	if t.keepSource {
		return nil
	}
	return t.from.discardContents(t.incoming)
}
