package h5ad

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

// tightSize is an attribute of the root: the size of the file, less X, when it last had
// no unused space. anndata drops it, and rightly, since it saves a tight file.
const tightSize = "sheaf-tight-size"

// A transaction is one edit of a file.
type transaction struct {
	// old is the file as it was. It can be read throughout.
	old *File

	revision *publish.Revision
	out      *anndata.Writer
}

// edit calls change, which reads tx.old, must call tx.begin, and writes to the copy. The copy is then
// validated and published as output, or in place of the file if output is "".
func edit(ctx context.Context, file, output string, opts table.Options, change func(tx *transaction) error) error {
	if _, err := storage.OS.Stat(file); err != nil {
		return withKind(ErrSourceAccess, err)
	}
	if err := publish.CheckFormat(output, publish.AnnData, publish.HDF5); err != nil {
		return withKind(ErrConfiguration, err)
	}
	return withKind(ErrSerialization, publish.Revise(ctx, file, output, publish.Options{Replace: opts.Replace, NoSync: opts.NoSync}, func(r *publish.Revision) error {
		old, err := Open(file)
		if err != nil {
			return err
		}
		defer old.Close()
		tx := &transaction{old: old, revision: r}
		err = change(tx)
		if tx.out != nil {
			err = cmp.Or(err, tx.out.Err, tx.out.File.Close())
		}
		if err != nil {
			return err
		}
		return validateAs(ctx, r.Temporary, cmp.Or(output, file))
	}))
}

// begin copies the file, without the elements at the given paths, and returns the writer of
// the copy. It may be called once. The writer's error fails the transaction.
//
// HDF5 forgets free space when a file is closed. So once a fifth of the file is unused, the
// copy is made element by element instead of byte by byte.
func (tx *transaction) begin(ctx context.Context, without ...string) (*anndata.Writer, error) {
	size := tx.revision.Size
	if x := tx.old.x; x != nil && x.Chunk == 0 {
		size -= int64(x.Rows()) * int64(x.RowSize())
	}
	value, _ := tx.old.hdf.AttributeNamed("/", tightSize)
	tight, known := value.(int64)
	var out *hdf5.File
	var err error
	repack := known && size-tight > max(tight/4, 256<<10)
	if repack {
		// libhdf5 copies strings without checking them, and damaged ones can crash it.
		if err = tx.old.checkStructure(ctx); err == nil {
			out, err = hdf5.Create(tx.revision.Temporary, hdf5.Style{})
		}
	} else if err = tx.revision.Copy(ctx); err == nil {
		out, err = hdf5.Edit(tx.revision.Temporary)
	}
	if err != nil {
		return nil, err
	}
	tx.out = anndata.NewWriter(out)
	if repack {
		tx.out.Err = cmp.Or(tx.copyGroup(ctx, "/", without), out.DeleteAttribute("/", tightSize))
	} else if !known {
		tx.out.Attribute("/", tightSize, size)
	}
	for _, path := range without {
		tx.out.Remove(path)
	}
	return tx.out, tx.out.Err
}

func (tx *transaction) copyGroup(ctx context.Context, group string, without []string) error {
	from, to := tx.old.hdf, tx.out.File
	entries, err := from.List(group)
	err = cmp.Or(err, to.CopyAttributes(from, group))
	for _, e := range entries {
		member := path.Join(group, e.Name)
		err = cmp.Or(err, context.Cause(ctx))
		switch {
		case err != nil, slices.Contains(without, member):
		case e.Group && slices.ContainsFunc(without, func(p string) bool { return strings.HasPrefix(p, member+"/") }):
			if err = to.CreateGroup(member); err == nil {
				err = tx.copyGroup(ctx, member, without)
			}
		case e.Group || e.Array:
			err = to.Copy(from, member)
		default:
			err = &fs.PathError{Op: "copy", Path: member, Err: errorf(ErrContract, "it is a link or a named type, which AnnData does not have")}
		}
	}
	return err
}

// record writes the history, with one more event. It comes after begin.
func (tx *transaction) record(event Event) {
	tx.out.Remove(historyPath)
	writeJSON(tx.out, historyPath, append(slices.Clone(tx.old.History), event))
}
