package parts

import (
	"errors"
	"io"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/internal/bp/journal"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Old indexes may take this much of a single file, or this share of it if that is more.
const (
	slackBytes = 256 << 10
	slackShare = 8
)

// ShouldReuse reports whether an append to a finished single file should write where its
// index is. That is better left alone, since ADIOS reads the file until something follows
// the footer. But each append leaves a longer index behind, so their sum grows as a square.
func ShouldReuse(index *native.Index, allocated journal.AllocatedSpace) bool {
	base, offset := index.Base()
	// Before format version 3 a deposed leader could write the same index there once more.
	if !index.Finished() || index.Setup().Subfiles || index.Identity().Salt == 0 || allocated.HighWater != offset+base.Size() {
		return false
	}
	earlierJobs := int64(index.Identity().Generation - index.Origin(0).Generation)
	return earlierJobs*base.Size() > max(slackBytes, offset/slackShare)
}

// SaveBase copies the private index that index continues from the main file to the journal.
func (h *Held) SaveBase(index *native.Index) error {
	base, offset := index.Base()
	if base == nil {
		return nil
	}
	name := "base-" + uuid.NewString() // a try that failed may have left its file
	file, err := h.Access().Create(h.Scratch(name))
	if err != nil {
		return err
	}
	_, err = io.CopyBuffer(io.NewOffsetWriter(file, 0), base, make([]byte, min(base.Size(), 1<<20)))
	if err := h.syncAndClose(file, err); err != nil {
		return err
	}
	if err := h.Install(name, h.SavedIndex(offset)); err != nil {
		return err
	}
	if err := h.SyncDirs(h.Dir()); err != nil {
		return err
	}
	return index.Rebase(h.SavedIndex(offset))
}

// Truncate cuts a single file off where its saved index began. No fence can stop a leader that
// is paused just before that, so a successor that finds it undone goes on in a copy of the file.
func (h *Held) Truncate(offset int64) error {
	file, err := h.FS.Open(h.Output)
	if err != nil {
		return err
	}
	if err = h.Check(); err == nil {
		err = file.Truncate(offset)
	}
	return h.syncAndClose(file, err)
}

// awaitsTruncation reports whether a job has saved the index of a single file and not yet cut it off.
func (h *Held) awaitsTruncation(index *native.Index) bool {
	if !index.BaseIsSaved() {
		return false
	}
	main, err := native.OpenMain(h.FS, h.Output)
	if err == nil {
		_ = main.Close() // it was only read
	}
	return err == nil
}

// Reclaim gives back the space of the steps that were rewound, once the index that lacks
// them is in the main file at offset. It makes no hole in a file that has another name.
func (h *Held) Reclaim(index *native.Index, offset int64) error {
	gaps, err := index.Gaps()
	for number, inFile := range gaps {
		if path := index.DataPath(number); inFile[0].Offset > 0 {
			err = errors.Join(err, punch(h.FS, index, number, inFile, offset))
		} else if hasLabel(h.FS, path, index.Identity().Output) {
			err = errors.Join(err, h.discardSubfile(paths.Subfile{Path: path, Number: number, Standard: true}))
		}
	}
	return err
}

func punch(fsys storage.FS, index *native.Index, number uint32, gaps []native.Gap, indexOffset int64) error {
	file, err := fsys.Open(index.DataPath(number))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil || storage.Links(info) > 1 {
		return err
	}
	end := indexOffset
	if index.Setup().Subfiles {
		end = info.Size()
	}
	err = index.CheckDataFile(file, number)
	for i := 0; err == nil && i < len(gaps); i++ {
		if length := min(gaps[i].End, end) - gaps[i].Offset; length > 0 {
			err = file.Punch(gaps[i].Offset, length)
		}
	}
	return err
}
