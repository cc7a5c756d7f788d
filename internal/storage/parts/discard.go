package parts

import (
	"slices"

	"github.com/google/uuid"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp"
	"github.com/sheaf/sheaf/internal/bp/label"
	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// discardSubfiles deletes the subfiles that match, with their aliases.
func (h *Held) discardSubfiles(match func(subfile) bool) error {
	subfiles, err := listSubfiles(h.FS, h.Output)
	for i := 0; err == nil && i < len(subfiles); i++ {
		if match(subfiles[i]) {
			err = h.discardSubfile(subfiles[i].Subfile)
		}
	}
	return err
}

func (h *Held) discardSubfile(s paths.Subfile) error {
	if s.Standard && paths.IsAlias(h.FS, h.Output, s.Number) {
		link, _ := paths.Alias(h.Output, s.Number)
		if err := h.Discard(link); err != nil {
			return err
		}
	}
	return h.Discard(s.Path)
}

// RemoveEmptyDirs removes the directories of an output that has no subfiles. One that
// will be used again should stay, since it keeps its Lustre striping.
func (h *Held) RemoveEmptyDirs() {
	h.FS.RemoveIfEmpty(paths.SubfileDir(h.Output))
	h.FS.RemoveIfEmpty(paths.AliasDir(h.Output))
}

// DiscardReplaced deletes the subfiles of the outputs that had the name before the current one.
func (h *Held) DiscardReplaced(current uuid.UUID) error {
	return h.discardSubfiles(func(s subfile) bool { return (s.Standard || s.Temporary) && s.creator.Output != current })
}

// DiscardAbandoned deletes the data files of the journal's jobs that hold no acknowledged
// step: those of a job that recorded none, and a single file that never got its name.
func (h *Held) DiscardAbandoned() error {
	if !hasSegment(h.FS, h.Output) {
		return nil
	}
	// The journal may be older than the rest, as in a copy that was brought up to date. So
	// an index has the last word, and a main file that cannot be read leaves the doubt.
	var indexes []bpindex.Source
	for _, open := range []func(storage.FS, string) (bpindex.Source, error){bp.Open, bp.OpenMain} {
		if index, err := open(h.FS, h.Output); err == nil {
			defer index.Close()
			indexes = append(indexes, index)
		}
	}
	doubt := indexes == nil && h.FS.Exists(h.Output)
	return h.discardJobs(func(job bpindex.Identity, trace native.Trace) bool {
		return trace.Idle && !doubt && !slices.ContainsFunc(indexes, func(x bpindex.Source) bool { return x.Wrote(job) })
	})
}

// DiscardOwn deletes the data files of this generation, which must have committed no step.
func (h *Held) DiscardOwn() error {
	return h.discardJobs(func(job bpindex.Identity, _ native.Trace) bool { return job.Generation == h.Number })
}

func (h *Held) discardJobs(match func(bpindex.Identity, native.Trace) bool) error {
	traces, err := native.Traces(h.FS, h.Output)
	if err != nil || len(traces) == 0 {
		return err
	}
	matched := map[bpindex.Identity]bool{}
	for job, trace := range traces {
		matched[job] = match(job, trace)
		if staged := paths.Staged(h.Output, job.Salt); h.FS.Exists(staged) {
			if err := h.Discard(staged); err != nil {
				return err
			}
		}
	}
	// The single file is this generation's own only if it has just been created.
	if creator, _, _ := native.Creator(h.FS, h.Output); creator.Generation == h.Number && matched[creator] && isEmpty(h.FS, h.Output) {
		if err := h.Discard(h.Output); err != nil {
			return err
		}
	}
	return h.discardSubfiles(func(s subfile) bool {
		neverLabelled := s.creator == bpindex.Identity{} && isEmpty(h.FS, s.Path)
		return s.Standard && (matched[s.creator] || neverLabelled)
	})
}

// isEmpty reports whether a file has room for no more than a label.
func isEmpty(fsys storage.FS, path string) bool {
	info, err := fsys.Stat(path)
	return err == nil && info.Size() <= label.Size
}

// discardContents deletes an output that has no journal. It is gone once its main file is.
func (h *Held) discardContents(c contents) error {
	if h.FS.Exists(h.Output) {
		if err := h.Discard(h.Output); err != nil {
			return err
		}
	}
	if err := h.SyncDirs(h.Folder()); err != nil {
		return err
	}
	for _, number := range c.numbers() {
		if err := h.discardSubfile(c.subfiles[number]); err != nil {
			return err
		}
	}
	h.RemoveEmptyDirs()
	return nil
}

// discardSegments deletes a journal that nothing needs. The newest segment goes last,
// since the next job counts on from its generation.
func (h *Held) discardSegments() error {
	if err := h.DiscardOlder(); err != nil {
		return err
	}
	if err := h.SyncDirs(paths.Journal(h.Output)); err != nil {
		return err
	}
	if err := h.Discard(h.Segment(h.Term())); err != nil {
		return err
	}
	return h.SyncDirs(h.Dir())
}
