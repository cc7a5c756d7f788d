package export

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/sheaf/sheaf/export/internal/xdmf"
	"github.com/sheaf/sheaf/export/plan"
	"github.com/sheaf/sheaf/internal/storage/paths"
	"github.com/sheaf/sheaf/internal/storage/publish"
)

// publishWithXDMF is [publish.File] for a target that gets an XDMF file beside it.
func publishWithXDMF(ctx context.Context, p *plan.Plan, source, target string, how publish.Options, remark func(string), write func(string) error) error {
	name := strings.TrimSuffix(target, filepath.Ext(target)) + ".xdmf"
	_, file := filepath.Split(target)
	if err := xdmf.CheckName(file); err != nil {
		return fmt.Errorf("an XDMF file cannot refer to %q: %w", file, err)
	}
	if paths.PartOf(how.FS, source, name) {
		return fmt.Errorf("%s is part of the source %s: export to another name", name, source)
	}
	series, remarks, err := xdmf.LayOut(ctx, p)
	if err != nil {
		return err
	}
	err = publish.Pair(ctx, target, name, how, write, func(w io.Writer) error { return xdmf.Write(w, file, series) })
	if err != nil || remark == nil {
		return err
	}
	for _, text := range remarks {
		remark(text)
	}
	return nil
}
