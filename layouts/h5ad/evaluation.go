package h5ad

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/publish"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/layouts/internal/anndata"
	"github.com/sheaf/sheaf/layouts/table"
)

const (
	evaluationPath   = "/uns/vibframe_evaluation"
	evaluationFormat = "vibframe-evaluation-bytes/1"
)

// An EvaluationFile is a file of a source that is kept byte for byte.
type EvaluationFile struct {
	// Key is the name of its array in uns/vibframe_evaluation/files.
	Key string `json:"key"`
	// Path has slashes, and starts at the root of the source.
	Path   string `json:"path"`
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
	Source string `json:"source"`
}

func (e *EvaluationFile) array() string { return evaluationPath + "/files/" + e.Key }

// An archiver writes uns/vibframe_evaluation.
type archiver struct {
	w        *anndata.Writer
	manifest []EvaluationFile
}

func newArchiver(w *anndata.Writer) *archiver {
	w.Dict(evaluationPath)
	w.Dict(evaluationPath + "/files")
	w.Text(evaluationPath+"/format", evaluationFormat)
	return &archiver{w, []EvaluationFile{}}
}

func (a *archiver) add(source, path string, data []byte) {
	e := EvaluationFile{fmt.Sprintf("f%06d", len(a.manifest)), path, fmt.Sprintf("%x", sha256.Sum256(data)), int64(len(data)), source}
	anndata.Put(a.w, e.array(), data)
	a.manifest = append(a.manifest, e)
}

func (a *archiver) finish() { writeJSON(a.w, evaluationPath+"/manifest_json", a.manifest) }

// EvaluationFiles lists the files that were kept with the ground truth, if any were.
func (f *File) EvaluationFiles() (files []EvaluationFile, _ error) {
	if !f.hdf.Has(evaluationPath) {
		return nil, nil
	}
	format, err := anndata.ReadText(f.hdf, evaluationPath+"/format")
	if err == nil && format != evaluationFormat {
		err = fmt.Errorf("its evaluation files are stored as %.60q, and only %s is read", format, evaluationFormat)
	}
	if err = cmp.Or(err, readJSON(f.hdf, evaluationPath+"/manifest_json", &files)); err != nil {
		return nil, f.broken(err)
	}
	seen := map[[2]string]bool{}
	for _, e := range files {
		if !fs.ValidPath(e.Path) || e.Path == "." || strings.ContainsAny(e.Path, "\\\x00") {
			return nil, f.broken(fmt.Errorf("the path %q of an evaluation file is unsafe", e.Path))
		} else if seen[[2]string{e.Source, e.Path}] {
			return nil, f.broken(fmt.Errorf("the evaluation file %s is listed twice", e.Path))
		}
		seen[[2]string{e.Source, e.Path}] = true
	}
	return files, nil
}

// ReadEvaluationFile returns the bytes of one, if they still have their hash. The source
// may be left empty where only one has that path.
func (f *File) ReadEvaluationFile(source, path string) ([]byte, error) {
	files, err := f.EvaluationFiles()
	if err != nil {
		return nil, err
	}
	var paths, sources []string
	var found *EvaluationFile
	for i, e := range files {
		if source != "" && e.Source != source {
			continue
		}
		paths = append(paths, e.Path)
		if e.Path == path {
			found, sources = &files[i], append(sources, e.Source)
		}
	}
	switch {
	case len(sources) > 1:
		return nil, errorf(ErrConfiguration, "%s has %s from several sources, so name one: %s", f.path, path, strings.Join(sources, ", "))
	case paths == nil && source != "":
		return nil, errorf(ErrConfiguration, "%s has no evaluation files of a source %q", f.path, source)
	case found == nil:
		return nil, errorf(ErrConfiguration, "%s has no evaluation file %q%s", f.path, path, text.Nearest(path, paths))
	}
	return f.evaluationBytes(found)
}

func (f *File) evaluationBytes(e *EvaluationFile) ([]byte, error) {
	a, err := anndata.OpenArray(f.hdf, e.array(), 1)
	if err != nil {
		return nil, f.broken(err)
	}
	defer a.Close()
	data, err := anndata.ReadRows[uint8](a, 0, a.Rows(), nil)
	if err == nil && (int64(len(data)) != e.Size || fmt.Sprintf("%x", sha256.Sum256(data)) != e.SHA256) {
		err = fmt.Errorf("the evaluation file %s is damaged: it no longer has its size and SHA-256", e.Path)
	}
	if err != nil {
		return nil, f.broken(err)
	}
	return data, nil
}

// ExportEvaluationFiles writes them all below a folder, with a subfolder for each source if
// there are several. If any has lost its hash, or the folder has an entry of the same name
// as one that would be made in it, nothing is written. Of the options only NoSync counts.
func (f *File) ExportEvaluationFiles(ctx context.Context, folder string, opts table.Options) error {
	if _, err := storage.OS.Stat(folder); err != nil && publish.FormatOf(folder) != "" {
		return errorf(ErrConfiguration, "the name %s stands for %s, and this writes a folder", folder, publish.FormatOf(folder))
	}
	files, err := f.EvaluationFiles()
	if err != nil {
		return err
	} else if len(files) == 0 {
		return errorf(ErrConfiguration, "%s has no evaluation files", f.path)
	}
	several := slices.ContainsFunc(files, func(e EvaluationFile) bool { return e.Source != files[0].Source })
	paths, tops := make([]string, len(files)), make([]string, len(files))
	for i, e := range files {
		paths[i] = e.Path
		if several {
			paths[i] = folderName(e.Source) + "/" + e.Path
		}
		tops[i], _, _ = strings.Cut(paths[i], "/")
	}
	slices.Sort(tops)
	return withKind(ErrSerialization, publish.Folder(ctx, folder, slices.Compact(tops), publish.Options{NoSync: opts.NoSync}, func(temporary string) error {
		for i := range files {
			data, err := f.evaluationBytes(&files[i])
			if err = cmp.Or(err, context.Cause(ctx)); err != nil {
				return err
			}
			folder, name := filepath.Split(temporary + string(filepath.Separator) + filepath.FromSlash(paths[i]))
			if err := cmp.Or(os.MkdirAll(folder, 0o777), storage.OS.WriteNew(folder+name, data, 0o666, false)); err != nil {
				return err
			}
		}
		return nil
	}))
}

// folderName escapes what would keep the name of a source from being that of one folder.
func folderName(source string) string {
	if strings.Trim(source, ".") == "" {
		return "%" + source
	} else if strings.ContainsAny(source, "/\\%\x00") {
		return url.PathEscape(source)
	}
	return source
}

// checkTruth checks that the labels are those of the rows, and that the evaluation files
// have their sizes. It decodes neither.
func (f *File) checkTruth(ctx context.Context) error {
	for _, frame := range []string{snapshotTruthPath, waveformTruthPath} {
		if !f.hdf.Has(frame) {
			continue
		} else if err := cmp.Or(anndata.Expect(f.hdf, frame, "dataframe"), f.checkAligned(ctx, frame)); err != nil {
			return f.broken(err)
		}
	}
	files, err := f.EvaluationFiles()
	for _, e := range files {
		err = cmp.Or(err, f.broken(f.checkRows(e.array(), int(e.Size))))
	}
	return err
}
